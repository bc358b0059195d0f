"""Lay a figure out again for a phone, where the wide layout's text would be too small."""

from copy import deepcopy
from textwrap import fill
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from sentilab.report.panels import add_legend

_WIDTH = 3.7  # inches, at which text keeps its size on a screen of 390 pixels
_LINE_HEIGHT = 0.17  # inches
_ROW_HEIGHT = 0.24  # inches that a row label already has in the wide layout
_MAX_LABEL_LENGTH = 20
_MAX_TITLE_LENGTH = 36


def create_narrow_copy(wide: Figure) -> Figure:
    """Return a copy with its panels in one column and its long labels wrapped.

    A figure with twin or manually positioned axes is copied unchanged.
    """
    figure: Any = deepcopy(wide)
    colorbars = [ax._colorbar for ax in figure.axes if hasattr(ax, "_colorbar")]
    panels = [ax for ax in figure.axes if not hasattr(ax, "_colorbar")]
    cells = {ax.get_subplotspec() for ax in panels} - {None}
    if not panels or len(cells) < len(panels):
        return figure

    for colorbar in colorbars:
        figure.delaxes(colorbar.ax)
    height = _stack_panels(figure)
    for ax in panels:
        ax._colorbars = []
        height += _wrap_row_labels(ax)
        ax.set_xlabel(fill(ax.get_xlabel(), _MAX_TITLE_LENGTH))
    for colorbar in colorbars:
        label = colorbar.ax.get_ylabel()
        figure.colorbar(colorbar.mappable, ax=panels[0], label=label, location="top")
    if label := figure.get_supxlabel():
        figure.supxlabel(fill(label, _MAX_TITLE_LENGTH), fontsize="medium")
    height += _reflow_legends(figure)
    figure.set_size_inches(_WIDTH, height)
    return figure


def _stack_panels(figure: Any) -> float:
    """Move the axes into one column, and return the figure height that this needs, in inches."""
    grid = figure.axes[0].get_gridspec()
    if grid.ncols == 1:
        return figure.get_figheight()
    column = figure.add_gridspec(len(figure.axes), 1)
    for ax, cell in zip(figure.axes, column, strict=True):
        ax.set_subplotspec(cell)
        ax.tick_params(labelleft=True, labelbottom=True)
    return figure.get_figheight() * (0.9 * len(figure.axes) / grid.nrows)


def _wrap_row_labels(ax: Any) -> float:
    """Wrap categorical y labels, and return the added height in inches."""
    if not isinstance(ax.yaxis.get_major_locator(), FixedLocator):
        return 0
    labels = [fill(label.get_text(), _MAX_LABEL_LENGTH) for label in ax.get_yticklabels()]
    ax.set_yticks(ax.get_yticks(), labels)
    line_count = max((label.count("\n") + 1 for label in labels), default=0)
    return max(0, _LINE_HEIGHT * line_count - _ROW_HEIGHT) * len(labels)


def _reflow_legends(figure: Any) -> float:
    """Redraw the figure's legends in at most two columns, and return their height in inches."""
    legends, figure.legends = figure.legends, []
    height = 0.0
    for legend in legends:
        names = [text.get_text() for text in legend.get_texts()]
        column_count = 2 if max(map(len, names)) <= _MAX_LABEL_LENGTH else 1
        handles = legend.legend_handles
        add_legend(figure, handles, names, loc="outside upper center", ncols=column_count)
        height += _LINE_HEIGHT * len(names) / column_count
    return height
