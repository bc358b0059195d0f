"""The README's figures are those of the recorded runs and benchmark."""

from sentilab import papers
from sentilab.harness.paper import main_runs
from sentilab.papers import head_to_head
from sentilab.papers.overview import compute_search_ratios
from sentilab.paths import RECORDED_ONLY


def test_readme_search_ratios_match_benchmark(root):
    readme = (root / "README.md").read_text(encoding="utf-8")
    ratios = compute_search_ratios()["ratio"]
    assert f"the median is {ratios.median():.1f} times" in readme
    assert f"the worst {ratios.min():.1f} times" in readme


def test_readme_head_to_head_gains_match_recorded_runs(root, monkeypatch):
    monkeypatch.setenv(RECORDED_ONLY, "1")
    gains = head_to_head.compute_gains(main_runs(head_to_head.PAPER.results()))
    readme = (root / "README.md").read_text(encoding="utf-8")
    best = max(gains[name].mean for name in head_to_head.FROM_PAPERS)
    assert f"the best of the papers' methods adds {best:.1f} points" in readme
    assert f"Better features add {gains['combined'].mean:.1f}" in readme
    assert f"encoder as well, {gains['embed-combined'].mean:.1f}" in readme


def test_readme_headline_matches_recorded_runs(root, monkeypatch):
    monkeypatch.setenv(RECORDED_ONLY, "1")
    cell = "corpus == 'polarity-v2' and classifier == 'NB' and reading == 'main'"
    runs = papers.load("senti").results().query(cell)
    means = runs.groupby(["part", "protocol", "method"])["accuracy"].mean().map("{:.1%}".format)
    readme = (root / "README.md").read_text(encoding="utf-8")
    published, leak_free = means["main"]["as-published"], means["main"]["leak-free"]
    assert f"naive Bayes from {published['None']} to {published['SentiTPR']}" in readme
    assert f"still scores {means['shuffled', 'as-published', 'SentiTPR']}" in readme
    assert f"scores {leak_free['SentiTPR']}, against {leak_free['None']} without it" in readme
