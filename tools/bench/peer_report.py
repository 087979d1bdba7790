"""The tables and the chart of peers.py."""

from dataclasses import dataclass
from html import escape
from statistics import geometric_mean

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]

Shares = dict[str, float]


@dataclass
class Row:
    name: str
    seconds: dict[str, float]  # By column. A peer that failed has none.

    def shares(self) -> Shares:
        return {name: self.seconds["copy"] / time for name, time in self.seconds.items() if name != "copy"}


def markdown(lines: list[list[str]]) -> str:
    head, *body = ["| " + " | ".join(line) + " |" for line in lines]
    return "\n".join([head, "|---" * len(lines[0]) + "|", *body, ""])


def by_column(rows: list[Row]) -> dict[str, list[float]]:
    columns: dict[str, list[float]] = {}
    for row in rows:
        for name, share in row.shares().items():
            columns.setdefault(name, []).append(share)
    return columns


def groups(table: list[Row], drawn: list[Row]) -> list[tuple[str, list[Row]]]:
    return [(label, rows) for label, rows in [(f"{len(table)} cases", table), (f"{len(drawn)} random", drawn)] if rows]


def lead(row: Row) -> float:
    """How far restride's share is ahead of the best peer's."""
    shares = row.shares()
    return shares.pop("restride") - max(shares.values(), default=0)


def shares(table: list[Row], drawn: list[Row]) -> str:
    """A summary of both lists, and then each row of `table`."""
    names = list(by_column(table + drawn))
    lines, notes = [["share of copy speed", *names]], []
    for label, rows in groups(table, drawn):
        columns = by_column(rows)
        for title, reduce in [("geometric mean", geometric_mean), ("worst", min)]:
            cells = [f"{reduce(columns[name]):.2f}" if name in columns else "-" for name in names]
            lines.append([f"{label}, {title}", *cells])
        notes += [f"{label}: {name} did {len(done)}." for name, done in columns.items() if len(done) < len(rows)]
        worst, closest = min(rows, key=lambda row: row.shares()["restride"]), min(rows, key=lead)
        notes.append(f"{label}: restride's worst is {worst.name}.")
        if len(columns) > 1:
            notes.append(f"Its least lead over the best peer is {lead(closest):+.2f}, on {closest.name}.")
    text = markdown(lines) + "\n" + "\n".join(notes) + "\n"
    if table:
        body = [[row.name, *(f"{row.shares()[n]:.2f}" if n in row.seconds else "-" for n in names)] for row in table]
        text += "\n" + markdown([["case", *names], *body])
    return text


def small(sizes: list[str], rows: list[Row]) -> str:
    """Geometric means over the rows of each size."""
    lines = [["bytes", "restride, µs", "PyTorch, µs", "times faster", "at the least", "on", "cases lost"]]
    for size in dict.fromkeys(sizes):
        chosen = [row for row_size, row in zip(sizes, rows, strict=True) if row_size == size]
        times = [row.seconds for row in chosen]
        cells = [size, f"{1e6 * geometric_mean(time['restride'] for time in times):.1f}"]
        ratios = {row.name: row.seconds["PyTorch"] / row.seconds["restride"] for row in chosen if len(row.seconds) > 1}
        if ratios:
            theirs = geometric_mean(time["PyTorch"] for time in times if len(time) > 1)
            least, lost = min(ratios, key=ratios.__getitem__), sum(ratio < 1 for ratio in ratios.values())
            cells += [f"{1e6 * theirs:.1f}", f"{geometric_mean(ratios.values()):.1f}"]
            cells += [f"{ratios[least]:.2f}", least, f"{lost} of {len(ratios)}"]
        lines.append(cells + ["-"] * (len(lines[0]) - len(cells)))
    return markdown(lines)


def times(row: Row) -> str:
    body = [[name, f"{1e6 * time:.0f}", f"{time / row.seconds['restride']:.2f}"] for name, time in row.seconds.items()]
    return markdown([[row.name, "µs", "times restride's"], *body])


def chart(table: list[Row], drawn: list[Row], place: str) -> str:
    """An SVG with a line for each geometric mean and each row of `table`, and a dot on it for each library."""
    lines: list[tuple[str, Shares]] = [
        (f"{label}, geometric mean", {name: geometric_mean(done) for name, done in by_column(rows).items()})
        for label, rows in groups(table, drawn)
    ]
    means = len(lines)
    lines += [(row.name, row.shares()) for row in table]
    colours = dict(zip(by_column(table + drawn), COLOURS, strict=False))
    left, top, width, pitch = 220, 72, 540, 16
    bottom = top + pitch * len(lines)
    quarters = max(4, int(4 * max(max(values.values()) for _, values in lines)) + 1)

    def x(share: float) -> str:
        return f"{left + width * 4 * share / quarters:.1f}"

    def dot(name: str, at: object, y: int) -> str:
        return f'<circle cx="{at}" cy="{y}" r="{5 if name == "restride" else 3.5}" fill="{colours[name]}"/>'

    size = f'width="{left + width + 20}" height="{bottom + 24}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">',
        f'<rect {size} fill="white"/>',
        f'<text x="{left}" y="22" font-size="15">Share of copy speed: {escape(place)}</text>',
    ]
    at = left + 5
    for name in colours:
        parts.append(f'{dot(name, at, 44)}<text x="{at + 9}" y="48">{escape(name)}</text>')
        at += 32 + 7 * len(name)
    for quarter in range(0, quarters + 1, quarters // 9 + 1):
        at, stroke = x(quarter / 4), "#555" if quarter == 4 else "#ddd"
        parts.append(f'<path d="M{at} {top - 10}V{bottom - 4}" stroke="{stroke}"/>')
        parts.append(f'<text x="{at}" y="{bottom + 12}" text-anchor="middle">{quarter / 4:g}</text>')
    for index, (label, values) in enumerate(lines):
        y, weight = top + pitch * index, "bold" if index < means else "normal"
        parts.append(
            f'<text x="{left - 8}" y="{y + 4}" text-anchor="end" font-weight="{weight}">{escape(label)}</text>'
        )
        parts.append(f'<path d="M{left} {y}H{x(max(values.values()))}" stroke="#ccc"/>')
        parts.append("".join(dot(name, x(share), y) for name, share in values.items()))
    return "\n".join([*parts, "</svg>", ""])
