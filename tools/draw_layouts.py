"""Draws the tutorial's pictures of a small batch, as SVG files in docs/."""

import itertools
from pathlib import Path
from xml.etree import ElementTree

EXTENTS = {"N": 2, "H": 2, "W": 2, "C": 3}
CHANNELS = {"red": "#f4a6a0", "green": "#a8dba8", "blue": "#a6c8f4"}
LAYOUTS = {
    "NHWC": "the channels of a pixel lie together, as in image files",
    "NCHW": "each channel is a plane, as in PyTorch",
    "WHCN": "the two images alternate, as in Julia's x[n,c,h,w]",
}
CELL, ROW, MARGIN = 30, 76, 10
WIDTH = 24 * CELL + 2 * MARGIN

Index = dict[str, int]


def indices(order: str) -> list[Index]:
    """Every element's index, as they follow each other in memory."""
    places = itertools.product(*(range(EXTENTS[axis]) for axis in order))
    return [dict(zip(order, place, strict=True)) for place in places]


class Drawing:
    def __init__(self, height: int) -> None:
        size = {"width": str(WIDTH), "viewBox": f"0 0 {WIDTH} {height}", "style": "font: 14px sans-serif"}
        self.svg = ElementTree.Element("svg", size, xmlns="http://www.w3.org/2000/svg")
        self.add("rect", width=WIDTH, height=height, fill="white")

    def add(self, tag: str, text: str = "", **attributes: object) -> None:
        named = {key.replace("_", "-"): str(value) for key, value in attributes.items()}
        ElementTree.SubElement(self.svg, tag, named).text = text

    def element(self, index: Index, left: int, top: int) -> None:
        colour, weight = list(CHANNELS.values())[index["C"]], "bold" if index["N"] else "normal"
        self.add("rect", x=left, y=top, width=CELL, height=CELL, fill=colour, stroke="white")
        value = str(indices("NHWC").index(index))
        self.add("text", value, x=left + CELL // 2, y=top + 20, text_anchor="middle", font_weight=weight)

    def memory(self, order: str, caption: str, top: int) -> None:
        self.add("text", caption, x=MARGIN, y=top - 8)
        for place, index in enumerate(indices(order)):
            self.element(index, MARGIN + place * CELL, top)

    def point_at(self, index: Index, order: str, top: int, label: str) -> None:
        left = MARGIN + indices(order).index(index) * CELL
        self.add("rect", x=left, y=top, width=CELL, height=CELL, fill="none", stroke="black", stroke_width=2)
        self.add("path", d=f"M{left + CELL // 2} {top + CELL}v20h-12", fill="none", stroke="black")
        self.add("text", label, x=left - 2, y=top + CELL + 25, text_anchor="end")

    def __str__(self) -> str:
        return ElementTree.tostring(self.svg, "unicode")


def batch() -> str:
    """The images as one thinks of them: a plane for each channel."""

    def left(n: int, c: int) -> int:
        return MARGIN + n * 13 * CELL + c * 3 * CELL

    drawing = Drawing(116)
    for n in range(EXTENTS["N"]):
        drawing.add("text", f"image {n}: H runs down, and W across", x=left(n, 0), y=20)
        for c, name in enumerate(CHANNELS):
            drawing.add("text", name, x=left(n, c) + CELL, y=108, text_anchor="middle")
    for index in indices("NHWC"):
        drawing.element(index, left(index["N"], index["C"]) + index["W"] * CELL, 30 + index["H"] * CELL)
    return str(drawing)


def picture() -> str:
    """Where each element lies in memory, in three orders."""
    drawing = Drawing(ROW * len(LAYOUTS))
    for row, (order, remark) in enumerate(LAYOUTS.items()):
        drawing.memory(order, f"{order}: {remark}", row * ROW + 32)
    return str(drawing)


def view_and_copy() -> str:
    """One element, through a view and in a copy."""
    index = {"N": 1, "H": 0, "W": 1, "C": 2}

    def subscripts(axes: str) -> str:
        return str([index[axis] for axis in axes])

    drawing = Drawing(212)
    drawing.memory("NHWC", 'x.view("NCHW"): the same memory', 32)
    drawing.point_at(index, "NHWC", 32, f"images{subscripts('NHWC')} and view{subscripts('NCHW')}")
    drawing.memory("NCHW", 'x.to("NCHW"): new memory', 140)
    drawing.point_at(index, "NCHW", 140, f"planes{subscripts('NCHW')}")
    return str(drawing)


PICTURES = {"batch.svg": batch, "layouts.svg": picture, "view-and-copy.svg": view_and_copy}

if __name__ == "__main__":
    for name, draw in PICTURES.items():
        (Path(__file__).parents[1] / "docs" / name).write_text(draw() + "\n", "utf8")
