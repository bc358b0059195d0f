import io
from dataclasses import replace

import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from sentilab.errors import InputError
from sentilab.harness.readings import Readings
from sentilab.harness.statistics import Estimate, Interval
from sentilab.report import figures, summary
from sentilab.report.narrow import create_narrow_copy

RUNS = pd.DataFrame(
    {
        "corpus": "mine",
        "method": ["$a$", "$a$", "b"],
        "n_features": [10, 30, 500],
        "evaluations": [5, 5, None],
        "curve": [
            {"evaluation": [1, 4], "score": [0.5, 0.7]},
            {"evaluation": [1, 2], "score": [0.6, 0.8]},
            None,
        ],
    }
)
GAINS = pd.DataFrame([[1, 0, 2]], pd.Index(["$a$"], name="method"), ["gain", "low", "high"])
CELLS = pd.DataFrame({"x": [1, 1, 2, 2], "y": [1, 2, 1, 2], "z": range(4), "by": "$a$"})
MAIN = Estimate(*[Interval(0, -1, 1)] * 2)
READINGS = Readings(CELLS[["x", "y"]].map(str), list(map(MAIN.shift_to, CELLS["z"])), MAIN)
DRAW_FUNCTIONS = {
    "convergence": lambda **style: figures.convergence(RUNS, **style),
    "feature_counts": lambda **style: figures.feature_counts(RUNS, **style),
    "intervals": lambda **style: figures.intervals(GAINS, **style),
    "dots": lambda **style: figures.dots(GAINS.T, "x", **style),
    "lines": lambda **style: figures.lines(CELLS, "x", "z", "by", **style),
    "heat_maps": lambda **style: figures.heat_maps(CELLS, "x", "y", "z", "by", **style),
    "stacked": lambda **style: figures.stacked(
        pd.concat({"p": GAINS.T}, names=["by"]), "x", **style
    ),
    "specification_curve": lambda **style: figures.specification_curve(
        {"$a$": READINGS}, "y", **style
    ),
}


@pytest.mark.parametrize("name", DRAW_FUNCTIONS)
def test_figure_with_axes_title_and_colours_uses_them(name):
    figure, settings = Figure(), dict(mpl.rcParams)
    untouched, *axes = figure.subplots(3 if name == "specification_curve" else 2)
    colours = dict.fromkeys(["$a$", "mine", "low", "high"], "#123456")
    assert DRAW_FUNCTIONS[name](ax=axes, title="My title", colours=colours) is figure
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    assert "My title" in svg.getvalue()
    assert "#123456" in svg.getvalue()
    assert not untouched.has_data()
    assert isinstance(DRAW_FUNCTIONS[name](), Figure)
    assert dict(mpl.rcParams) == settings


def test_convergence_with_two_splits_plots_mean_best_score():
    (line,) = figures.convergence(RUNS, colours={"$a$": "red"}).axes[0].lines
    assert line.get_ydata() == pytest.approx([55, 65, 65, 75, 75])
    assert to_hex(line.get_color()) == "#ff0000"


def test_convergence_without_bands_draws_none():
    assert figures.convergence(RUNS).axes[0].collections
    assert not figures.convergence(RUNS, bands=False).axes[0].collections


def test_intervals_with_shared_label_offsets_each_series():
    table = pd.DataFrame({("a", "x"): [1, 0, 2], ("a", "y"): [3, 2, 4], ("b", "y"): [5, 4, 6]}).T
    figure = figures.intervals(table)
    dots = [dot.get_xydata()[0] for dot in figure.axes[0].lines[:3]]
    assert [(x, round(y), y != round(y)) for x, y in dots] == [(1, 0, 1), (3, 0, 1), (5, 1, 0)]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["x", "y"]


def test_specification_curve_with_main_reading_shades_its_sorted_index():
    falling = replace(READINGS, estimates=READINGS.estimates[::-1])
    figure = figures.specification_curve({"a": falling}, "y", main={"x": 1, "y": 2, "other": 0})
    assert [shade.get_x() for ax in figure.axes for shade in ax.patches] == [1.5, 1.5]


def test_convergence_with_invalid_input_raises_input_error():
    with pytest.raises(InputError, match="no curve column"):
        figures.convergence(RUNS.drop(columns="curve"))
    with pytest.raises(InputError, match="2 panels"):
        figures.convergence(RUNS.assign(corpus=["a", "b", "b"]), ax=Figure().subplots())


@pytest.mark.parametrize(
    ("low", "high", "answer"), [(0.2, 0.8, "A little"), (-0.2, 0.8, "No"), (0.2, 2, "Yes")]
)
def test_describe_gain_for_each_interval_starts_with_answer(low, high, answer):
    gain = Interval((low + high) / 2, low, high)
    assert summary.describe_gain(gain, "it").startswith(answer)


def get_legend_names(figure):
    legends = [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]
    return [text.get_text() for legend in legends for text in legend.get_texts()]


UNDERSCORED = pd.DataFrame(
    {"_mine": [1.0]}, pd.MultiIndex.from_tuples([("p", "a")], names=["by", "row"])
)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: figures.convergence(RUNS.assign(method="_mine")),
        lambda: figures.convergence(RUNS.assign(method="_mine"), ax=Figure().subplots()),
        lambda: figures.feature_counts(RUNS.assign(corpus="_mine")),
        lambda: figures.intervals(pd.DataFrame({("a", "_mine"): [1, 0, 2]}).T),
        lambda: figures.dots(GAINS.T, "x", marks={"_mine": 1}),
        lambda: figures.stacked(UNDERSCORED, "x"),
        lambda: figures.specification_curve({"_mine": READINGS}, "y"),
    ],
)
def test_legend_with_leading_underscore_includes_name(draw):
    figure = draw()
    assert "_mine" in get_legend_names(figure)
    assert "_mine" in get_legend_names(create_narrow_copy(figure))


def test_legend_on_callers_axes_keeps_existing_entries():
    ax = Figure().subplots()
    ax.axhline(50, label="chance")
    assert get_legend_names(figures.convergence(RUNS, ax=ax)) == ["$a$", "chance"]


def test_create_narrow_copy_with_panels_stacks_only_the_copy():
    wide = figures.lines(CELLS, "x", "z", "by", "y")
    narrow = create_narrow_copy(wide)
    for figure, column_count in (wide, 2), (narrow, 1):
        figure.draw_without_rendering()
        assert len({round(ax.get_position().x0, 3) for ax in figure.axes}) == column_count
    assert narrow.get_figwidth() * 96 < 390


@pytest.mark.parametrize(
    "add_axes",
    [lambda figure: figure.subplots(1, 2)[0].twinx(), lambda figure: figure.add_axes((0, 0, 1, 1))],
    ids=["twin", "manual"],
)
def test_create_narrow_copy_with_irregular_axes_keeps_positions(add_axes):
    add_axes(wide := Figure())
    expected = [ax.get_position().bounds for ax in wide.axes]
    assert [ax.get_position().bounds for ax in create_narrow_copy(wide).axes] == expected
