"""The ``sentilab`` command. Each subcommand imports what it needs, so that help is instant."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from sentilab._utils.console import say
from sentilab.errors import InputError, require_choice

app = typer.Typer(
    help="Does a feature selection or tuning method still help once nothing leaks?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Jobs = Annotated[int, typer.Option(help="Processes; -1 for one per core.")]
Scheduler = Annotated[str | None, typer.Option(help="Address of a Dask cluster to run on.")]
_NOT_PARAMETERS = ("papers", "parameters", "verify", "within", "record")
corpora_app = typer.Typer(rich_markup_mode=None)
app.add_typer(corpora_app, name="corpora")


@corpora_app.callback(invoke_without_command=True)
def list_corpora(context: typer.Context) -> None:
    """List the corpora, or fetch some."""
    if context.invoked_subcommand:
        return
    from sentilab.corpora.registry import registry
    from sentilab.paths import get_corpus_directory

    say(f"{'name':20} {'rows':>7} {'classes':>7}  {'here':4}  title")
    for name, source in registry().corpora.items():
        here = "yes" if source.is_present() else "no"
        say(f"{name:20} {source.rows:7,} {source.classes:7}  {here:4}  {source.title}")
    say(f"\nCorpus folder: {get_corpus_directory()}")


@corpora_app.command()
def fetch(
    names: Annotated[list[str], typer.Argument(help="Corpora, 'stopwords' or 'wordnet'.")],
) -> None:
    """Download corpora and verify their checksums."""
    from sentilab.corpora.registry import registry

    sources = {**registry().corpora, **registry().lexicons}
    for name in [require_choice("corpus", name, sources) for name in names]:
        sources[name].fetch()
        say(f"{name}: verified. Credit: {sources[name].credit} Terms: {sources[name].terms}")


@app.command()
def reproduce(
    papers: Annotated[
        list[str] | None,
        typer.Argument(help="Default: all. Recomputing them all takes hours."),
    ] = None,
    profile: Annotated[str, typer.Option(help="'paper' budgets, or 'quick'.")] = "paper",
    corpora: Annotated[
        str, typer.Option(help="Names or files, comma-separated. Default: the paper's.")
    ] = "",
    classifiers: Annotated[str, typer.Option(help="Comma-separated. Default: the paper's.")] = "",
    recipe: Annotated[str | None, typer.Option(help="Default: the paper's.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds samples, splits and searches.")] = 0,
    repeats: Annotated[int | None, typer.Option(min=1, help="Splits for every cell.")] = None,
    parameters: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any other parameter of the notebook."),
    ] = None,
    recompute: Annotated[
        bool, typer.Option("--recompute", help="Compute stored runs again, and compare.")
    ] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Recompute one run of each arm, and compare.")
    ] = False,
    within: Annotated[
        float | None,
        typer.Option(min=1, help="CPU-seconds a paper for --verify, cheapest arms first."),
    ] = None,
    record: Annotated[bool, typer.Option("--record", help="Write to data/results.")] = False,
    n_jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Run the papers' experiments, reusing stored runs, and print the verdicts."""
    given = {name: value for name, value in locals().items() if name not in _NOT_PARAMETERS}
    given |= {pair.partition("=")[0]: pair.partition("=")[2] for pair in parameters or []}
    if verify and record:
        raise InputError("--verify stores nothing. To accept a refactoring, run `make lock`.")
    from sentilab import papers as library
    from sentilab.report.summary import format_results

    chosen = [library.load(name) for name in papers or library.names()]
    all_match = True
    for paper, options in [(paper, paper.options.of(**given)) for paper in chosen]:
        if verify:
            agreement = paper.verify(options, within)
            say(f"{paper.name}: {agreement}")
            all_match &= not agreement.differing_runs
        else:
            say(*format_results(paper, paper.results(options, record=record)))
    if not all_match:
        raise typer.Exit(1)


@app.command()
def lock() -> None:
    """Accept an edit to the package, if the regression checks show no changed result."""
    from sentilab import papers as library
    from sentilab.harness.paper import update_lock

    update_lock([library.load(name) for name in library.names()])
    say("The lock file is up to date.")


@app.command()
def study(
    file: Annotated[str, typer.Argument(help="A table, a folder per class, or a corpus name.")],
    text: Annotated[
        list[str] | None,
        typer.Option(help="Column name, or position from 0. Repeat it to join columns."),
    ] = None,
    label: Annotated[str | None, typer.Option(help="Column name, or position from 0.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Such as cp1254. Default: detected.")] = None,
    separator: Annotated[str | None, typer.Option(help="Between cells. Default: detected.")] = None,
    out: Annotated[Path, typer.Option(help="Folder for the report.")] = Path("sentilab-study"),
    predict: Annotated[Path | None, typer.Option(help="A table of new texts to label.")] = None,
    group: Annotated[
        str | None, typer.Option(help="A column, such as the author, whose rows stay together.")
    ] = None,
    test: Annotated[
        Path | None, typer.Option(help="Labelled texts to test on. Default: a random fifth.")
    ] = None,
    methods: Annotated[str, typer.Option(help="Comma-separated, or 'all'.")] = "",
    encoder: Annotated[
        str | None, typer.Option(help="A hub name or a folder. Default: intfloat/e5-small-v2.")
    ] = None,
    classifiers: Annotated[str, typer.Option(help="Comma-separated: SVM, LR, NB.")] = "SVM",
    budget: Annotated[int, typer.Option(min=1, help="Proposals for each search.")] = 30,
    metric: Annotated[str, typer.Option(help="'accuracy' or 'macro_f1'.")] = "macro_f1",
    seed: Annotated[int, typer.Option(min=0, help="Seeds the splits and searches.")] = 0,
    recompute: Annotated[bool, typer.Option("--recompute", help="Ignore stored runs.")] = False,
    n_jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Compare the methods on your own texts, leak-free, and recommend one."""
    given = locals()
    from sentilab.study.workflow import run_study

    run_study(given.pop("file"), **given)


@app.command()
def book(
    folder: Annotated[Path, typer.Argument(help="Where its sources are, or are to go.")] = Path(),
) -> None:
    """Build the book, first laying out any of its sources that the folder lacks."""
    if find_spec("jupyter_book") is None:
        raise InputError("Building the book needs the 'book' extra: install sentilab[book].")
    from sentilab.report.book import build, copy_book_sources

    copy_book_sources(folder)
    say(f"Open {build(folder)}")


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"sentilab: {error}")
