"""Plots as SVG text that can be embedded in an HTML page."""

import warnings
from collections.abc import Callable, Mapping
from io import StringIO
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, ScalarFormatter

from lexadapt.metrics.accuracy import ErrorCounts

# Labels remain SVG text elements, and a fixed hash salt makes the output deterministic.
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "lexadapt",
    "font.size": 10,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def plot_accuracy_curve(curve: Mapping[int, ErrorCounts]) -> str:
    """Plot word and phone accuracy against the number of rules."""

    def draw_curves(axes: Axes) -> None:
        lines = {
            "phones": ([errors.phone_accuracy for errors in curve.values()], "#b4591a", 5),
            "words": ([errors.word_accuracy for errors in curve.values()], "#1f5fa8", -5),
        }
        for name, (accuracies, color, y_offset) in lines.items():
            axes.plot(list(curve), accuracies, marker="o", markersize=4, color=color)
            label, end = f"{name} {accuracies[-1]:.1%}", (max(curve), accuracies[-1])
            axes.annotate(label, end, (8, y_offset), textcoords="offset points", color=color, va="center")
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set(xlim=(-0.15, max(1, *curve) * 1.1), xlabel="Number of rules")

    return _render_accuracy_plot(draw_curves)


def plot_learning_curves(curves: Mapping[str, Mapping[int, ErrorCounts]]) -> str:
    """Plot each system's word accuracy against the number of training words."""

    def draw_curves(axes: Axes) -> None:
        for name, curve in curves.items():
            accuracies = [errors.word_accuracy for errors in curve.values()]
            axes.plot(list(curve), accuracies, marker="o", markersize=4, label=name)
        axes.set_xscale("log")
        axes.set_xticks(list(next(iter(curves.values()))))
        axes.minorticks_off()
        axes.set(xlabel="Training words", ylabel="Word accuracy")
        axes.legend(frameon=False, loc="lower right")

    return _render_accuracy_plot(draw_curves)


def _render_accuracy_plot(draw: Callable[[Axes], None]) -> str:
    def draw_figure(figure: Figure) -> None:
        figure.subplots_adjust(left=0.1, right=0.85, bottom=0.15, top=0.97)
        axes = figure.subplots()
        draw(axes)
        axes.set_ylim(top=1.01)
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.grid(axis="y", color="#e4e4e4")

    return render_svg(draw_figure, 8, 3.4)


def render_svg(draw: Callable[[Figure], None], width: float, height: float) -> str:
    """Return SVG text that is valid both inline and as a file. `width` and `height` are in inches."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # Missing glyphs are harmless, because the browser renders the text with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(width, height))
        draw(figure)
        text = StringIO()
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
    return text.getvalue()[text.getvalue().index("<svg") :]
