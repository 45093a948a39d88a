"""Charts as SVG, drawn with matplotlib. Text stays text, so that whatever shows a chart finds the fonts for it."""

import io
import math
import textwrap
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator

from popengine.messages import _
from popengine.outputs.report.blocks import Bars, Curves, Plot, Plots
from popengine.outputs.report.typesetting import CONTROL_CHARACTERS, FONTS, TEMPLATES

WIDTH_IN = 8.2
PLOTS_ACROSS = 3
PLOT_HEIGHT_IN = 2.75
BAR_HEIGHT_IN = 0.27
CURVES_HEIGHT_IN = 2.3
TITLE_LETTERS, LABEL_LETTERS = 30, 58
DOT_STEPS = 200
"""Dots closer than one part in this many of an axis are drawn once, which bounds the size of the file."""
GREY, ACCENT, ORANGE = "#5b6b78", "#0b6e8a", "#e69f00"
MUTED, PALE, WITHIN = "#93a3af", "#d5dde3", "#e6f3ec"
DOT_COLOURS = (ACCENT, ORANGE, "#2a9d6f")

_lock = threading.Lock()  # matplotlib's settings are global.
warnings.filterwarnings("ignore", "Glyph .* missing from font")  # Its own fonts only measure the text.


def chart(block: Bars | Curves | Plots) -> str:
    match block:
        case Bars():
            return _bar_chart(block)
        case Curves():
            return _line_chart(block)
        case Plots():
            return _scatter_plots(block)


@contextmanager
def _drawing(height_in: float) -> Iterator[Figure]:
    """A figure as wide as the page. Callers place their axes, since automatic layout would draw it all twice."""
    with _lock, mpl.rc_context({"font.sans-serif": FONTS}, TEMPLATES / "charts.mplstyle"):
        yield Figure((WIDTH_IN, height_in))


def _as_svg(figure: Figure) -> str:
    text = io.StringIO()
    FigureCanvasSVG(figure).print_svg(text, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return CONTROL_CHARACTERS.sub("", text.getvalue()[text.getvalue().index("<svg") :])


def _bar_chart(block: Bars) -> str:
    rows = len(block.bars) + 1  # The title takes the first.
    longest = max(bar.per_cent for bar in block.bars) or 1
    with _drawing(rows * BAR_HEIGHT_IN + 0.1) as figure:
        # The labels stand left of zero, in a space as wide as the longest bar.
        axes = figure.add_axes((0, 0, 1, 1), xlim=(-1.15 * longest, 1.6 * longest), ylim=(rows - 0.4, -0.6))
        axes.set_axis_off()
        axes.text(0.22 * longest, 0, block.title, color=GREY, size=9, ha="center", va="center")
        for row, bar in enumerate(block.bars, 1):
            font = {"weight": "bold" if bar.own else "normal", "size": 9, "va": "center"}
            colour = ACCENT if bar.own else PALE if bar.note else MUTED
            axes.add_artist(Rectangle((0, row - 0.35), bar.per_cent, 0.7, color=colour, lw=0))
            label = bar.label if len(bar.label) <= LABEL_LETTERS else "…" + bar.label[1 - LABEL_LETTERS :]
            axes.text(-0.02 * longest, row, label, font, ha="right")
            value = f"{bar.per_cent:.1f}%"
            axes.text(bar.per_cent + 0.02 * longest, row, f"{value} · {bar.note}" if bar.note else value, font)
        return _as_svg(figure)


def _line_chart(block: Curves) -> str:
    with _drawing(CURVES_HEIGHT_IN) as figure:
        axes = figure.add_axes((0.08, 0.19, 0.91, 0.77), ylim=(0, 104), xlim=(-0.4, len(block.ticks) - 0.6))
        axes.axhspan(0, block.mark_pct, color=WITHIN, lw=0, zorder=0)
        for (label, line), (colour, style) in zip(
            block.lines.items(), product(DOT_COLOURS, ["-o", ":o"]), strict=False
        ):
            axes.plot(line, style, color=colour, ms=3.5, lw=1.5, label=label)
        axes.set_xticks(range(len(block.ticks)), block.ticks)
        axes.set(xlabel=block.across, ylabel=block.up, yticks=range(0, 101, 20))
        axes.yaxis.set_major_formatter("{x}%")
        axes.yaxis.grid()
        axes.legend(loc="upper right")
        return _as_svg(figure)


def _scatter_plots(block: Plots) -> str:
    rows = math.ceil(len(block.plots) / PLOTS_ACROSS)
    people = np.concatenate([values for plot in block.plots for values in (plot.counted, plot.estimated)])
    ends = (people.min() / 1.2, people.max() * 1.2) if block.logarithmic else (0, people.max() * 1.04)
    with _drawing(rows * PLOT_HEIGHT_IN) as figure:
        for number, plot in enumerate(block.plots):
            row, column = divmod(number, PLOTS_ACROSS)
            place = ((column + 0.23) / PLOTS_ACROSS, 1 - (row + 0.84) / rows, 0.7 / PLOTS_ACROSS, 0.69 / rows)
            _scatter(figure.add_axes(place), plot, ends, block.logarithmic)
        return _as_svg(figure)


def _scatter(axes: Axes, plot: Plot, ends: tuple[float, float], logarithmic: bool) -> None:
    if logarithmic:
        axes.set(xscale="log", yscale="log")
    axes.set(xlim=ends, ylim=ends)
    dots = np.column_stack([plot.counted, plot.estimated])
    places = (axes.transScale + axes.transLimits).transform(dots)
    for (label, chosen), colour in zip(plot.groups.items(), DOT_COLOURS, strict=False):
        distinct = np.unique((places[chosen] * DOT_STEPS).round(), axis=0, return_index=True)[1]
        axes.plot(*dots[chosen][distinct].T, "o", ms=2.6, mew=0, alpha=0.7, color=colour, label=label)
    axes.plot(ends, ends, "--", color=GREY, lw=0.8)
    if plot.line:
        axes.plot(ends, np.polyval(plot.line, ends), color=ORANGE, lw=1.2)
    if len(plot.groups) > 1:
        axes.legend(loc="upper left", fontsize=7, handletextpad=0, borderpad=0)
    title = "\n".join(textwrap.wrap(plot.title, TITLE_LETTERS, max_lines=2, placeholder="…"))
    axes.text(0.42, 1.04, title, weight="bold", size=8, ha="center", transform=axes.transAxes)
    for axis, title, place in ((axes.xaxis, _("Counted"), (0.5, -0.13)), (axes.yaxis, _("Estimated"), (-0.22, 0.5))):
        axis.set(major_formatter=EngFormatter(sep=""), minor_locator=NullLocator(), label_text=title)
        axis.set_label_coords(*place)
        axis.grid()
        if not logarithmic:
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        elif ends[1] / ends[0] < 1000:  # Powers of ten alone would be too few.
            axis.set_major_locator(LogLocator(subs=[1, 3]))
