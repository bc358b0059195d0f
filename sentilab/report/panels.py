"""The style, palette and panel layout that all figures share."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from sentilab.errors import InputError
from sentilab.report.aggregate import OURS_LEAK_FREE, OURS_PUBLISHED

AxesLike = Axes | Sequence[Axes] | None
Colours = Mapping[str, Any] | None
P = ParamSpec("P")
T = TypeVar("T")

STYLE: Any = {
    **sns.axes_style("whitegrid"),
    **sns.plotting_context("notebook", font_scale=0.85),
    "grid.color": "0.92",
    "text.parse_math": False,  # a dollar sign in a label is text
}

# Paul Tol's colour-blind-safe schemes. Methods that share a colour never share a figure.
INDIGO, CYAN, TEAL, GREEN, OLIVE = "#332288", "#88ccee", "#44aa99", "#117733", "#999933"
SAND, ROSE, WINE, PURPLE, GREY = "#ddcc77", "#cc6677", "#882255", "#aa4499", "#888888"
BLUE, ORANGE, BLACK = "#0077bb", "#ee7733", "#222222"
COLOURS = {
    **{"Paper": BLACK, OURS_PUBLISHED: ORANGE, OURS_LEAK_FREE: BLUE},
    **dict.fromkeys(("None", "none", "Default", "No selection, held out"), GREY),
    **dict.fromkeys(("Ours, scoring set", "Best, scoring set"), PURPLE),
    **dict.fromkeys(("Ours, held out", "Best, held out"), ORANGE),
    **{"Population's mean, scoring set": BLACK, "Accuracy": BLACK},
    **{"SentiTPC": TEAL, "SentiTPR": WINE},
    **{"GA": INDIGO, "Bat": ROSE, "Wolf": GREEN, "Random": SAND, "Chi2": CYAN},
    **{"PSO": ROSE, "Termite": GREEN, "Grid": CYAN, "Bayesian": TEAL},
    **{"RBFR": BLACK, "ACC2": SAND, "NDM": ROSE, "Gini": GREEN, "IG": INDIGO},
    **{"OR": OLIVE, "Pearson": PURPLE, "The other five": TEAL},
    **{"sentitpr": WINE, "combined": GREEN, "embed": CYAN, "embed-combined": INDIGO},
}
_SPARE_COLOURS = (INDIGO, ROSE, GREEN, SAND, CYAN, PURPLE, OLIVE, TEAL, WINE)
_MARKERS = {"Paper": "s", OURS_PUBLISHED: "o", "Ours, held out": "o", OURS_LEAK_FREE: "D"}
_SPARE_MARKERS = "^vPX<>*oDs"


def apply_style(draw: Callable[P, T]) -> Callable[P, T]:
    """Decorate ``draw`` to run under ``STYLE``, and restore Matplotlib's settings afterwards."""
    return mpl.rc_context(STYLE)(draw)


def assign_colours(names: Iterable[str], colours: Colours = None) -> dict[str, Any]:
    """Map each name to its colour in ``colours``, else in ``COLOURS``, else to an unused one."""
    return _assign_styles(names, COLOURS | dict(colours or {}), _SPARE_COLOURS)


def assign_markers(names: Iterable[str]) -> dict[str, str]:
    """Map each name to its marker: fixed for the paper and the protocols, else an unused one."""
    return _assign_styles(names, _MARKERS, _SPARE_MARKERS)


def _assign_styles(
    names: Iterable[str], fixed: Mapping[str, Any], spare: Sequence[str]
) -> dict[str, Any]:
    names = list(dict.fromkeys(names))
    used = [fixed.get(name) for name in names]
    unused = cycle([style for style in spare if style not in used] or spare)
    return {name: fixed[name] if name in fixed else next(unused) for name in names}


def add_legend(parent: Any, handles: Sequence[Artist], names: Sequence[str], **layout: Any) -> None:
    """Add a legend to a figure or an axes, with every name in it.

    The names are set afterwards, because Matplotlib 3.9 drops those with a leading underscore.
    """
    legend = parent.legend(handles, [""] * len(names), frameon=False, **layout)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


class Panels:
    """One titled axes per group of ``data`` by ``by``: in a new figure, or the caller's ``ax``.

    Attributes
    ----------
    axes : list of Axes
    groups : list of DataFrame
        The rows that each axes shows.
    legend_handles : dict
        The artist for each series name. Whoever draws a series adds it here.
    """

    def __init__(
        self,
        data: pd.DataFrame,
        by: str | None = None,
        ax: AxesLike = None,
        title: str | None = None,
        *,
        columns: int = 3,
        height: float = 2.4,
        **layout: Any,
    ) -> None:
        groups = dict(list(data.groupby(by, sort=False))) if by else {"": data}
        self.groups = list(groups.values())
        self.legend_handles: dict[str, Any] = {}
        self.owns_figure = ax is None
        self.has_suptitle = bool(title) and len(groups) > 1
        if ax is None:
            self.axes = _create_axes(len(groups), columns, height, layout)
        else:
            self.axes = list(np.ravel(np.array(ax)))
        if len(self.axes) != len(groups):
            raise InputError(
                f"ax has {len(self.axes)} axes, but this figure has {len(groups)} panels."
            )
        self.figure: Figure = self.axes[0].figure.figure
        for panel, name in zip(self.axes, groups, strict=True):
            panel.set_title(str(name))
        if title and self.has_suptitle:
            self.figure.suptitle(title)
        elif title:
            self.axes[0].set_title(title)

    def __iter__(self) -> Iterator[tuple[Any, pd.DataFrame]]:
        return zip(self.axes, self.groups, strict=True)

    def finish_figure(self, x: str = "", y: str = "") -> Figure:
        """Label the axes ``x`` and ``y``, add one legend for all panels, and return the figure."""
        for ax in self.axes:
            for axis in (ax.xaxis, ax.yaxis):
                if axis.get_scale() == "log":
                    _format_log_axis(axis)
        if self.owns_figure and len(self.axes) > 1:
            self.figure.supxlabel(x, fontsize="medium")
            self.figure.supylabel(y, fontsize="medium")
        else:
            self.axes[-1].set_xlabel(x)
            self.axes[0].set_ylabel(y)
        self._add_shared_legend()
        return self.figure

    def _add_shared_legend(self) -> None:
        entries = {str(name): handle for name, handle in self.legend_handles.items() if name != ""}
        for ax in self.axes:  # the caller's axes may already have labelled artists
            for handle, name in zip(*ax.get_legend_handles_labels(), strict=True):
                entries.setdefault(name, handle)
            if legend := ax.get_legend():
                legend.remove()
        if not entries:
            return
        handles, names = list(entries.values()), list(entries)
        if not self.owns_figure:
            add_legend(self.axes[0], handles, names)
        elif self.has_suptitle:
            add_legend(self.figure, handles, names, loc="outside right upper")
        else:
            column_count = 6 if len(names) == 6 else 5
            add_legend(self.figure, handles, names, loc="outside upper center", ncols=column_count)


def _format_log_axis(axis: Any) -> None:
    low, high = sorted(axis.get_view_interval())
    if high < 100 * low:  # powers of ten alone would give too few ticks
        axis.set_major_locator(LogLocator(subs=(1, 3)))
    with_prefix = EngFormatter(sep="")
    axis.set_major_formatter(lambda value, _: with_prefix(value) if value >= 1000 else f"{value:g}")
    axis.set_minor_formatter(NullFormatter())


def _create_axes(count: int, max_columns: int, height: float, layout: dict[str, Any]) -> list[Any]:
    column_count = min(max_columns, count)
    row_count = math.ceil(count / column_count)
    figure = Figure(figsize=(8, height * row_count + 0.6), layout="constrained")
    axes = list(figure.subplots(row_count, column_count, squeeze=False, **layout).flat)
    for unused in axes[count:]:
        unused.remove()
    return axes[:count]
