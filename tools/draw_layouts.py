"""Prints the tutorial's picture as SVG: where each element of a small batch lies in memory, in three layouts."""

import itertools
from xml.etree import ElementTree

EXTENTS = {"N": 2, "H": 2, "W": 2, "C": 3}
COLOURS = ["#f4a6a0", "#a8dba8", "#a6c8f4"]
LAYOUTS = {
    "NHWC": "the channels of a pixel lie together",
    "NCHW": "each channel is a plane. Julia's x[w,h,c,n] lies so",
    "WHCN": "the samples alternate. Julia's x[n,c,h,w] lies so",
}
CELL, ROW, MARGIN = 30, 76, 10


def picture() -> str:
    def indices(order: str) -> list[dict[str, int]]:
        places = itertools.product(*(range(EXTENTS[axis]) for axis in order))
        return [dict(zip(order, place, strict=True)) for place in places]

    def add(tag: str, text: str = "", **attributes: object) -> None:
        named = {key.replace("_", "-"): str(value) for key, value in attributes.items()}
        ElementTree.SubElement(svg, tag, named).text = text

    values = indices("NHWC")
    width, height = CELL * len(values) + 2 * MARGIN, ROW * len(LAYOUTS)
    style = "font: 14px sans-serif"
    svg = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}", style=style)
    add("rect", width=width, height=height, fill="white")
    for row, (order, remark) in enumerate(LAYOUTS.items()):
        top = row * ROW + 32
        add("text", f"{order}: {remark}", x=MARGIN, y=top - 8)
        for place, index in enumerate(indices(order)):
            left, weight = MARGIN + place * CELL, "bold" if index["N"] else "normal"
            add("rect", x=left, y=top, width=CELL, height=CELL, fill=COLOURS[index["C"]], stroke="white")
            add(
                "text",
                str(values.index(index)),
                x=left + CELL // 2,
                y=top + 20,
                text_anchor="middle",
                font_weight=weight,
            )
    return ElementTree.tostring(svg, "unicode")


if __name__ == "__main__":
    print(picture())
