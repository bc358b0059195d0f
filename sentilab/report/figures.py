"""Figures from tables of results. Each function returns a Matplotlib figure.

All take ``ax``, ``title`` and ``colours``. ``ax`` is the axes to draw on, or one for each panel;
by default a new figure is made. ``colours`` maps the names of series to Matplotlib colours.
"""

from collections.abc import Mapping
from itertools import cycle, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from sentilab.errors import InputError
from sentilab.harness.readings import Readings
from sentilab.report.panels import (
    BLACK,
    BLUE,
    GREY,
    AxesLike,
    Colours,
    Panels,
    apply_style,
    assign_colours,
    assign_markers,
)

_DASHES = ("-", "--", ":")
_CURVE_POINTS = 200


@apply_style
def convergence(
    runs: pd.DataFrame,
    *,
    bands: bool = True,
    ax: AxesLike = None,
    title: str | None = None,
    colours: Colours = None,
) -> Figure:
    """Each search's best fitness so far against its proposals, with a panel per corpus.

    A line is the mean over the splits, and with ``bands`` a band holds the middle half of them.
    """
    if "curve" not in runs:
        raise InputError("runs has no curve column, because none of its methods is a search.")
    x, y = "Proposals (log scale)", "Best fitness so far (%)"
    curves = []
    searches = runs.dropna(subset="curve").groupby(["corpus", "method"], sort=False)
    for (corpus, method), method_runs in searches:
        grid = np.unique(np.geomspace(1, method_runs["evaluations"].max(), _CURVE_POINTS).round())
        for curve in method_runs["curve"]:
            best = pd.Series(curve["score"], curve["evaluation"]).reindex(grid, method="ffill")
            points = pd.DataFrame({x: grid, y: 100 * best.to_numpy()})
            curves.append(points.assign(corpus=corpus, method=method))
    data = pd.concat(curves)
    return lines(
        data, x, y, "method", "corpus", log=True, bands=bands, ax=ax, title=title, colours=colours
    )


def feature_counts(
    runs: pd.DataFrame, *, ax: AxesLike = None, title: str | None = None, colours: Colours = None
) -> Figure:
    """How many features reach the classifier, on average, for each method and corpus."""
    counts = runs.pivot_table("n_features", "method", "corpus", sort=False)
    return dots(counts, "Features (log scale)", log=True, ax=ax, title=title, colours=colours)


@apply_style
def intervals(
    table: pd.DataFrame,
    x: str = "Gain",
    line: float = 0,
    *,
    ax: AxesLike = None,
    title: str | None = None,
    colours: Colours = None,
) -> Figure:
    """A dot and a bar for each row, from its three columns: estimate, low and high.

    Of two row labels, the second names a series, and rows that share the first stand together.
    """
    has_series = table.index.nlevels > 1
    labels = table.index.get_level_values(0)
    rows = list(labels.unique())
    series = table.index.get_level_values(-1)
    colour_of = assign_colours(series, colours) if has_series else dict(colours or {})
    marker_of = assign_markers(series) if has_series else {}
    height = 0.16 * len(rows) + 0.12 * len(table) + 0.5
    panels = Panels(table, None, ax, title, height=height)
    (panel,) = panels.axes
    for position, row in enumerate(rows):
        indices = np.flatnonzero(labels == row)
        for index, offset in zip(indices, _compute_offsets(len(indices), 0.7), strict=True):
            name, (mean, low, high) = series[index], table.iloc[index]
            colour, marker = colour_of.get(name, BLUE), marker_of.get(name, "o")
            panel.hlines(position + offset, low, high, color=colour)
            (dot,) = panel.plot(mean, position + offset, marker, ms=5, color=colour)
            if has_series:
                dot.set_label(name)
                panels.legend_handles[name] = dot
    panel.axvline(line, color=BLACK, linewidth=0.8)
    _label_rows(panel, rows)
    return panels.finish_figure(x)


def _compute_offsets(count: int, total_width: float) -> Any:
    """Return ``count`` evenly spaced offsets, centred on zero."""
    return total_width / count * (np.arange(count) - (count - 1) / 2)


def _label_rows(panel: Any, labels: list[Any]) -> None:
    """Label the y positions 0, 1, ... from the top."""
    panel.set(yticks=range(len(labels)), yticklabels=labels, ylim=(len(labels) - 0.5, -0.5))


@apply_style
def dots(
    table: pd.DataFrame,
    x: str,
    *,
    marks: Mapping[str, float] | None = None,
    log: bool = False,
    share: bool = True,
    ax: AxesLike = None,
    title: str | None = None,
    colours: Colours = None,
) -> Figure:
    """A dot for each column on each row. The first of two row labels makes panels."""
    by = table.index.names[0] if table.index.nlevels > 1 else None
    rows = list(table.index.unique(-1))
    columns = 3 if by and table.index.unique(0).size > 4 else 4
    height = 0.3 * len(rows) + 0.8
    panels = Panels(table, by, ax, title, columns=columns, height=height, sharex=share, sharey=True)
    colour_of, marker_of = assign_colours(table.columns, colours), assign_markers(table.columns)
    offsets = _compute_offsets(len(colour_of), 0.5)
    for panel, group in panels:
        positions = group.index.get_level_values(-1).map(rows.index).to_numpy()
        for (name, colour), offset in zip(colour_of.items(), offsets, strict=True):
            style = {"ms": 5, "color": colour, "label": name}
            (series,) = panel.plot(group[name], positions + offset, marker_of[name], **style)
            panels.legend_handles[name] = series
        for name, value in (marks or {}).items():
            mark = panel.axvline(value, color=GREY, linestyle=":", label=name)
            panels.legend_handles[name] = mark
        _label_rows(panel, rows)
        panel.set_xscale("log" if log else "linear")
    return panels.finish_figure(x)


@apply_style
def lines(
    data: pd.DataFrame,
    x: str,
    y: str,
    hue: str,
    by: str | None = None,
    *,
    columns: int = 3,
    log: bool = False,
    sharey: bool | str = False,
    bands: bool = True,
    ax: AxesLike = None,
    title: str | None = None,
    colours: Colours = None,
) -> Figure:
    """Mean curves. With ``bands``, each has one over the middle half of its repeats."""
    height = 2.4 if by else 3.2
    panels = Panels(data, by, ax, title, columns=columns, height=height, sharey=sharey)
    colour_of = assign_colours(data[hue], colours)
    dash_of = dict(zip(colour_of, cycle(_DASHES)))  # so that no line hides another
    for panel, group in panels:
        for name, curve in group.groupby(hue, sort=False):
            values, colour = curve.groupby(x)[y], colour_of[name]
            (line,) = panel.plot(values.mean(), label=name, color=colour, linestyle=dash_of[name])
            panels.legend_handles[name] = line
            if bands:
                low, high = values.quantile(0.25), values.quantile(0.75)
                panel.fill_between(low.index, low, high, color=colour, alpha=0.15, linewidth=0)
        panel.set_xscale("log" if log else "linear")
    return panels.finish_figure(x, y)


@apply_style
def specification_curve(
    readings: Mapping[str, Readings],
    y: str,
    marks: Mapping[str, float] | None = None,
    *,
    main: Mapping[str, object] | None = None,
    ax: AxesLike = None,
    title: str | None = None,
    colours: Colours = None,
) -> Figure:
    """Every reading's result, in the order of the first series, above the choices that gave it.

    The reading that makes the choices in ``main`` is shaded.
    """
    first = next(iter(readings.values()))
    order = first.means.argsort(kind="stable").to_numpy()
    choices = first.choices.iloc[order]
    options = [(name, option) for name in choices for option in first.choices[name].unique()]
    heights = [3.0, 0.24 * len(options)]
    untitled = pd.DataFrame({"panel": ["", " "]})
    layout = {"height_ratios": heights, "sharex": True}
    panels = Panels(untitled, "panel", ax, title, columns=1, height=sum(heights) / 2, **layout)
    result_panel, choice_panel = panels.axes

    colour_of, marker_of = assign_colours(readings, colours), assign_markers(readings)
    for (name, colour), offset in zip(colour_of.items(), cycle([-0.2, 0.2])):
        intervals = np.array(
            [estimate.confidence_interval for estimate in readings[name].estimates]
        )
        mean, low, high = intervals[order].T
        positions = np.arange(len(order)) + offset
        result_panel.vlines(positions, low, high, color=colour, linewidth=0.7)
        style = {"markersize": 4, "color": colour, "label": name}
        (series,) = result_panel.plot(positions, mean, marker_of[name], **style)
        panels.legend_handles[name] = series
    for (name, value), dash in zip((marks or {}).items(), cycle(_DASHES[::-1])):
        mark = result_panel.axhline(value, color=BLACK, linestyle=dash, linewidth=1, label=name)
        panels.legend_handles[name] = mark
    if main:
        is_main = (choices == [str(main[name]) for name in choices]).all(axis="columns")
        for index, panel in product(np.flatnonzero(is_main), panels.axes):
            panel.axvspan(index - 0.5, index + 0.5, color="0.85", zorder=0, label="Main reading")
    for row, (name, option) in enumerate(options):
        chosen = np.flatnonzero(choices[name] == option)
        choice_panel.plot(chosen, np.full(len(chosen), row), ".", color=BLACK)
    _label_rows(choice_panel, [f"{name}: {option}" for name, option in options])
    choice_panel.set_xticks([])
    figure = panels.finish_figure("Readings")
    result_panel.set_ylabel(y)
    return figure


@apply_style
def heat_maps(
    data: pd.DataFrame,
    x: str,
    y: str,
    value: str,
    by: str,
    *,
    log: bool = False,
    ax: AxesLike = None,
    title: str | None = None,
    colours: Colours = None,
) -> Figure:
    """One map per panel, on a common scale that runs from the colour "low" to "high"."""
    columns = 3 if data[by].nunique() == 3 else 2
    panels = Panels(data, by, ax, title, columns=columns, height=2.6, sharey=True)
    scale: Any = "viridis"
    if colours:
        scale = LinearSegmentedColormap.from_list(value, [colours["low"], colours["high"]])
    for panel, group in panels:
        cells = group.pivot_table(value, y, x, dropna=False)
        edges = [_compute_log_edges(side) if log else side for side in (cells.columns, cells.index)]
        limits = {"vmin": data[value].min(), "vmax": data[value].max()}
        mesh = panel.pcolormesh(*edges, cells, cmap=scale, **limits)
        panel.grid(False)
        if log:
            panel.set(xscale="log", yscale="log")
    panels.figure.colorbar(mesh, ax=panels.axes, label=value, aspect=35)
    return panels.finish_figure(x, y)


def _compute_log_edges(centres: pd.Index) -> Any:
    half_step = (centres[-1] / centres[0]) ** (0.5 / max(1, len(centres) - 1))
    return np.geomspace(centres[0] / half_step, centres[-1] * half_step, len(centres) + 1)


@apply_style
def stacked(
    table: pd.DataFrame,
    x: str,
    *,
    ax: AxesLike = None,
    title: str | None = None,
    colours: Colours = None,
) -> Figure:
    """Bars that add up each row's columns. The first of two row labels makes panels."""
    panels = Panels(table, table.index.names[0], ax, title, columns=2, sharex=True, sharey=True)
    for panel, group in panels:
        bars = group.droplevel(0)[::-1]
        bars.plot.barh(stacked=True, ax=panel, color=assign_colours(table, colours), width=0.7)
        bar_groups = panel.containers[-len(table.columns) :]
        panels.legend_handles.update(zip(table.columns, bar_groups, strict=True))
        panel.axvline(0, color=BLACK, linewidth=0.8)
        panel.set_ylabel("")
    return panels.finish_figure(x)
