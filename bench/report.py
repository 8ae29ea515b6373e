"""What a suite reports: Markdown, verdicts on targets, and plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from math import log


def markdown(rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """A table that also lines up on a terminal. The first row is the header."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * (w - 1) + ("-" if c < text_columns else ":") for c, w in enumerate(widths)]
    lines = []
    for row in [rows[0], rule, *rows[1:]]:
        cells = [
            cell.ljust(widths[column]) if column < text_columns else cell.rjust(widths[column])
            for column, cell in enumerate(row)
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def side_by_side(tables: Mapping[str, Sequence[Sequence[str]]]) -> str:
    """Joins tables that have the same first column. A table's label heads its own columns."""
    rows = [[row[0]] for row in next(iter(tables.values()))]
    for label, (header, *body) in tables.items():
        first = f"*{label}:* {header[1]}" if label else header[1]
        rows[0] += [first, *header[2:]]
        for joined, row in zip(rows[1:], body, strict=True):
            joined += row[1:]
    return markdown(rows)


def share(recall: float) -> str:
    """Never rounds up to 1."""
    return "1" if recall == 1 else f"{min(recall, 0.9999):.4f}"


@dataclass(frozen=True)
class Verdict:
    """How a target fared."""

    work: str
    target: str
    measured: str
    met: bool

    def cells(self) -> list[str]:
        return [self.work, self.target, self.measured, "yes" if self.met else "**no**"]


def at_least(work: str, ratio: float, target: float, of: str) -> Verdict:
    return Verdict(work, f"{target:g}x {of}", f"{ratio:.2f}x", ratio >= target)


def at_most(work: str, ratio: float, target: float, of: str) -> Verdict:
    return Verdict(work, f"at most {target:g}x {of}", f"{ratio:.2f}x", ratio <= target)


def verdicts_table(rows: Sequence[Sequence[str]]) -> str:
    """Each row is a suite's name and a verdict's cells."""
    return markdown([["Suite", "Work", "Target", "Measured", "Met"], *rows], text_columns=3)


# Each has a contrast of about 4 to 1 against both a white and a near-black page.
INK, OURS, THEIRS = "#7b7b7b", "#2f7de1", "#8a8a8a"
PLOT_WIDTH, LABEL_WIDTH, LONGEST_BAR, LINE_HEIGHT = 640, 210, 350, 20


@dataclass(frozen=True)
class Plot:
    """Groups of labelled bars, each group on its own scale."""

    name: str
    title: str
    groups: Mapping[str, Mapping[str, float]]

    @property
    def file_name(self) -> str:
        return f"performance-{self.name}.svg"

    def svg(self) -> str:
        y = LINE_HEIGHT
        shapes = [f'<text y="{y}" font-size="15">{escape(self.title)}</text>']
        for heading, bars in self.groups.items():
            y += LINE_HEIGHT * 3 // 2
            shapes.append(f'<text y="{y}" font-weight="bold">{escape(heading)}</text>')
            for label, value in bars.items():
                y += LINE_HEIGHT
                length = LONGEST_BAR * value / max(bars.values())
                colour = OURS if label.startswith("tutti") else THEIRS
                figure = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
                shapes += [
                    f'<text x="{LABEL_WIDTH - 8}" y="{y}" text-anchor="end">{escape(label)}</text>',
                    f'<rect x="{LABEL_WIDTH}" y="{y - 12}" width="{length:.0f}" height="14" '
                    f'fill="{colour}"/>',
                    f'<text x="{LABEL_WIDTH + length + 6:.0f}" y="{y}">{figure}</text>',
                ]
        return _svg(shapes, y + LINE_HEIGHT)


@dataclass(frozen=True)
class RecallPlot(Plot):
    """A curve for each group, whose labels are recalls. Both axes are logarithmic."""

    def svg(self) -> str:
        left, right, top, bottom = 60, PLOT_WIDTH - 20, 40, 300
        speeds = [speed for curve in self.groups.values() for speed in curve.values()]
        least, most = min(speeds), max(speeds)

        def x_of(recall: float) -> float:
            return left + (right - left) * log(0.3 / max(1 - recall, 0.001)) / log(300)

        def y_of(speed: float) -> float:
            return bottom - (bottom - top) * log(speed / least) / log(most / least)

        shapes = [f'<text y="{LINE_HEIGHT}" font-size="15">{escape(self.title)}</text>']
        grid = f'stroke="{INK}" stroke-opacity="0.3"'
        for recall in (0.8, 0.9, 0.95, 0.99, 0.999):
            x = f"{x_of(recall):.0f}"
            shapes.append(f'<path d="M{x} {top}V{bottom}" {grid}/>')
            shapes.append(f'<text x="{x}" y="{bottom + 18}" text-anchor="middle">{recall}</text>')
        for speed in (step * 10**power for power in range(6) for step in (1, 2, 5)):
            if least <= speed <= most:
                y = f"{y_of(speed):.0f}"
                shapes.append(f'<path d="M{left} {y}H{right}" {grid}/>')
                shapes.append(f'<text x="{left - 6}" y="{y}" text-anchor="end">{speed:,}</text>')
        for number, (name, curve) in enumerate(self.groups.items()):
            colour = OURS if name.startswith("tutti") else THEIRS
            pen = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{number * 3}"'
            points = [(float(recall), speed) for recall, speed in curve.items()]
            line = " ".join(f"{x_of(r):.0f},{y_of(speed):.0f}" for r, speed in points if r >= 0.7)
            key = top + LINE_HEIGHT * (number + 1)
            shapes += [
                f'<polyline points="{line}" {pen}/>',
                f'<path d="M{right - 130} {key - 4}h30" {pen}/>',
                f'<text x="{right - 92}" y="{key}">{escape(name)}</text>',
            ]
        return _svg(shapes, bottom + 30)


def _svg(shapes: Sequence[str], height: int) -> str:
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{PLOT_WIDTH}" '
        f'height="{height}" font-family="sans-serif" font-size="13" fill="{INK}">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])


Result = str | Verdict | Plot
