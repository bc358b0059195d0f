import pandas as pd
import pytest

from sentilab.errors import InputError
from sentilab.harness.options import check_injected
from sentilab.papers.termite import TermiteOptions as Options


@pytest.mark.parametrize(
    "given", ["a,b", '["a","b"]', "['a', 'b']", "[a, b]", ["a", "b"], "a, b,a"]
)
def test_every_spelling_of_a_list(given):
    assert Options.of(corpora=given).corpora == ["a", "b"]


@pytest.mark.parametrize("given", ["1,10", "(1, 10)", "[1, 10]", [1, 10]])
def test_every_spelling_of_a_range(given):
    assert Options.of(c_range=given).c_range == (1, 10)


@pytest.mark.parametrize(("given", "meant"), [("false", False), ("False", False), ("true", True)])
def test_a_flag_given_as_text(given, meant):
    assert Options.of(recompute=given).recompute is meant


def test_the_quick_profile_changes_only_what_is_not_given():
    options = Options.of(profile="quick", population=30, iterations=None)
    assert (options.population, options.iterations) == (30, 4)


def test_a_misspelt_parameter_is_named():
    with pytest.raises(InputError, match="Unknown parameter 'sede'. Did you mean 'seed'"):
        Options.from_notebook({"In": ["", "# Parameters\nsede = 3\n"], "sede": 3})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"ranges": "logs"}, "Did you mean 'log'"),
        ({"population": 1}, "population=1: .* greater than or equal to 3"),
        ({"test_share": 20}, "test_share=20: .* less than 1"),
        ({"corpora": "yelp-sentence"}, "Did you mean 'yelp-sentences'"),
        ({"corpora": "absent.csv"}, "no file absent.csv"),
    ],
)
def test_a_wrong_value_is_named(given, message):
    with pytest.raises(InputError, match=message):
        Options.of(**given).datasets()


def test_a_users_file_with_its_own_columns_and_a_comma_in_its_name(reviews, tmp_path):
    table = pd.DataFrame(
        {"a": reviews.texts[:99], "b": reviews.labels[:99], "c": reviews.texts[99:198]}
    )
    table.to_csv(tmp_path / "good, bad.csv", index=False)
    options = Options.of(corpora=str(tmp_path / "good, bad.csv"), text="c", label="b", sample=50)
    (data,) = options.datasets()
    assert data.name == "good, bad.csv"
    assert len(drawn := data.load(0).texts) == 50
    assert set(drawn) < set(table["c"])


def test_check_injected_accepts_parameter_that_notebook_declares():
    cells = ["seed = 0\nmin_df: int = 1  # the user's", "# Parameters\nmin_df = 2\nseed = 1\n"]
    check_injected({"In": cells}, ["seed"])
    with pytest.raises(InputError, match="Did you mean 'min_df'"):
        check_injected({"In": [cells[0], "# Parameters\nmindf = 2\n"]}, ["seed"])
