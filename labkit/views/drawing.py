"""Boxes, arrows, charts and tables, placed in pixels from a picture's top left corner."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Polygon
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import Affine2D

from labkit.units import format_size
from labkit.views import style
from labkit.views.view import HEADING, View, html_table, text_table

Point = tuple[float, float]
LINE = 15


class Canvas:
    def __init__(self, figure: Figure) -> None:
        self.figure = figure
        height = figure.get_figheight() * 96
        self._pixels = Affine2D().scale(1 / style.WIDTH, -1 / height).translate(0, 1) + figure.transFigure

    def text(self, x: float, y: float, text: str, *, align: str = "left", **options: Any) -> None:
        self.figure.text(x, y + 4, text, transform=self._pixels, ha=align, **options)

    def lines(self, x: float, y: float, lines: Sequence[str], **options: Any) -> None:
        """Several lines, centred on a point."""
        for number, line in enumerate(lines):
            self.text(x, y + LINE * (number - (len(lines) - 1) / 2), line, align="center", **options)

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        colour: str = style.GREY,
        *,
        dashed: bool = False,
    ) -> None:
        """A tinted box whose left edge is at x and whose middle is at y."""
        look: dict[str, Any] = {
            "edgecolor": colour,
            "facecolor": (colour, 0.13),
            "linestyle": "--" if dashed else "-",
        }
        self.figure.add_artist(
            FancyBboxPatch(
                (x, y - height / 2),
                width,
                height,
                "round,pad=0,rounding_size=5",
                transform=self._pixels,
                **look,
            )
        )

    def node(
        self,
        x: float,
        y: float,
        width: float,
        lines: Sequence[str],
        colour: str = style.GREY,
        *,
        dashed: bool = False,
    ) -> None:
        """A box with a bold first line."""
        self.box(x, y, width, LINE * len(lines) + 12, colour, dashed=dashed)
        for number, line in enumerate(lines):
            look = {"size": 8.5, "weight": "bold"} if number == 0 else {"size": 8}
            self.text(x + width / 2, y + LINE * (number - (len(lines) - 1) / 2), line, align="center", **look)

    def path(
        self, points: Sequence[Point], colour: str = style.GREY, *, width: float = 1.1, **options: Any
    ) -> None:
        xs, ys = zip(*points, strict=True)
        self.figure.add_artist(
            Line2D(
                xs,
                ys,
                transform=self._pixels,
                color=colour,
                linewidth=width,
                solid_capstyle="butt",
                **options,
            )
        )

    def curve(self, start: Point, end: Point, colour: str = style.GREY, **options: Any) -> None:
        """An S-shaped line that leaves and arrives level."""
        steps = [step / 20 for step in range(21)]
        points = [
            (start[0] + (end[0] - start[0]) * t, start[1] + (end[1] - start[1]) * t * t * (3 - 2 * t))
            for t in steps
        ]
        self.path(points, colour, **options)

    def arrow(self, start: Point, end: Point, colour: str = style.GREY, *, label: Sequence[str] = ()) -> None:
        """An arrow that points right or straight down, with up to two lines of label, above and below it."""
        x, y = end
        down = start[0] == x
        self.curve(start, (x, y - 5) if down else (x - 5, y), colour)
        head = (
            [end, (x - 3.5, y - 7), (x + 3.5, y - 7)] if down else [end, (x - 7, y - 3.5), (x - 7, y + 3.5)]
        )
        self.figure.add_artist(Polygon(head, transform=self._pixels, color=colour, linewidth=0))
        for offset, line in zip((-10, 10), label, strict=False):
            self.text((start[0] + x) / 2 - 2, y + offset, line, align="center", size=7.5, color=style.MUTED)


def chart(figure: Figure, x: float, y: float, width: float, height: float, title: str) -> Axes:
    """Axes with their top left corner at (x, y)."""
    total = figure.get_figheight() * 96
    axes = figure.add_axes((x / style.WIDTH, 1 - (y + height) / total, width / style.WIDTH, height / total))
    axes.set_title(title, y=1)
    return axes


def in_bytes(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(4, integer=True))
    axis.set_major_formatter(FuncFormatter(lambda size, _: format_size(size)))


def in_counts(axis: Any, ticks: int = 4) -> None:
    axis.set_major_locator(MaxNLocator(ticks, integer=True))
    axis.set_major_formatter("{x:,.0f}")


def table_view(
    title: str,
    subtitle: str,
    header: Sequence[str],
    rows: Sequence[Sequence[object]],
    *,
    left: int = 1,
    varying: Sequence[int] = (),
) -> View:
    """A table that is HTML in a page, and can also be saved as a picture."""

    def draw(figure: Figure) -> None:
        canvas = Canvas(figure)
        cells = [[style.short(str(cell), 64) for cell in row] for row in (header, *rows)]
        widths = [max(map(len, column)) + 3 for column in zip(*cells, strict=True)]
        scale = (style.WIDTH - 28) / sum(widths)
        for number, row in enumerate(cells):
            x, y = 14.0, HEADING + 16 + 22 * number
            for place, (cell, width) in enumerate(zip(row, widths, strict=True)):
                look: dict[str, Any] = {
                    "weight": "normal" if number else "bold",
                    "size": min(9, scale * 1.15),
                }
                canvas.text(
                    x + (4 if place < left else width * scale - 4),
                    y,
                    cell,
                    align="left" if place < left else "right",
                    **look,
                )
                x += width * scale
            canvas.path(
                [(14, y + 11), (style.WIDTH - 14, y + 11)], style.RULE if number else style.MUTED, width=0.6
            )

    text, html = (write(header, rows, left=left, varying=varying) for write in (text_table, html_table))
    return View(title, subtitle, text, HEADING + 22 * len(rows) + 44, draw, html, table_only=True)
