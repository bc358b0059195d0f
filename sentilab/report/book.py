"""Build the book. This module is also its Sphinx extension."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import cpu_count

from sentilab.errors import InputError
from sentilab.paths import RECORDED_ONLY, SOURCES
from sentilab.report import markup

_SOURCES = ("_config.yml", "_toc.yml", "book", "notebooks")
# These do nothing while pages are read, but do not declare that parallel reading is safe.
_PARALLEL_SAFE_EXTENSIONS = ("sphinx-mathjax-offline", "sphinx_multitoc_numbering")


def setup(app: Any) -> dict[str, bool]:
    os.environ[RECORDED_ONLY] = "1"
    # Sphinx builds in parallel by forking, which macOS's libraries do not survive.
    app.parallel = min(cpu_count(), 4) if sys.platform == "linux" else 1
    for name in _PARALLEL_SAFE_EXTENSIONS:
        app.setup_extension(name)
        app.extensions[name].parallel_read_safe = True
    app.add_transform(_create_fragment_transform())
    app.connect("env-before-read-docs", _interleave_pages)
    app.connect("doctree-read", _wrap_markdown_tables)
    app.connect("builder-inited", _exclude_hidden_code_from_search)
    app.connect("html-page-context", _remove_thebe_scripts, priority=900)
    app.connect("build-finished", _copy_executed_notebooks)
    return {"parallel_read_safe": True, "parallel_write_safe": True}


def _interleave_pages(app: Any, env: Any, pages: list[str]) -> None:
    """Each process reads a contiguous slice, and in name order one would get every notebook."""
    pages[:] = [page for start in range(app.parallel) for page in pages[start :: app.parallel]]


def _wrap_markdown_tables(app: Any, doctree: Any) -> None:
    """Give each Markdown table the scroll hint and download links of a computed table."""
    from docutils import nodes

    macros = markup.macros("exhibits")
    for table in list(doctree.findall(nodes.table)):
        head, *rows = ([cell.astext() for cell in row] for row in table.findall(nodes.row))
        downloads = markup.create_downloads(pd.DataFrame(rows, columns=head), " ".join(head))
        start = nodes.raw("", str(macros.viewport_start), format="html")
        end = nodes.raw("", str(macros.markdown_table_end(downloads)), format="html")
        index = table.parent.index(table)
        table.parent.insert(index + 1, end)
        table.parent.insert(index, start)


def _create_fragment_transform() -> type:
    """``copy_book_sources`` works without Sphinx, so the class is defined on demand."""
    from docutils import nodes
    from sphinx.transforms import SphinxTransform

    class LowercaseFragments(SphinxTransform):
        """Resolve JupyterLab's ``#Every-reading`` as MyST's ``#every-reading``."""

        default_priority = 800  # MyST resolves fragments at 879

        def apply(self, **_: Any) -> None:
            for node in self.document.findall(nodes.Element):
                if node.get("id_link"):
                    node["refuri"] = node["refuri"].lower()
                elif node.get("reftargetid"):
                    node["reftargetid"] = node["reftargetid"].lower()

    return LowercaseFragments


def _exclude_hidden_code_from_search(app: Any) -> None:
    """Keep the input of cells tagged hide-input out of the search index."""
    if not (index_page := getattr(app.builder, "index_page", None)):  # not an HTML builder
        return

    def has_class(name: str) -> Callable[[Any], bool]:
        return lambda node: name in getattr(node, "attributes", {}).get("classes", ())

    def index_visible_text(name: str, doctree: Any, title: str) -> None:
        visible = doctree.deepcopy()
        for cell in list(visible.findall(has_class("tag_hide-input"))):
            for code in list(cell.findall(has_class("cell_input"))):
                code.parent.remove(code)
        index_page(name, visible, title)

    app.builder.index_page = index_visible_text


def _remove_thebe_scripts(app: Any, page: str, template: str, context: Any, tree: Any) -> None:
    """No page runs code in the browser, and Jupyter Book adds Thebe's twice, which is an error."""
    scripts = context["script_files"]
    scripts[:] = [tag for tag in scripts if "thebe" not in f"{tag.filename}{tag.attributes}"]


def _copy_executed_notebooks(app: Any, error: Exception | None) -> None:
    """Replace each downloadable notebook, which has no outputs, with its executed copy."""
    executed, offered = Path(app.outdir).parent / "jupyter_execute", Path(app.outdir) / "_sources"
    for notebook in offered.rglob("*.ipynb") if error is None else ():
        with_outputs = executed / notebook.relative_to(offered)
        if with_outputs.exists():
            shutil.copyfile(with_outputs, notebook)


def copy_book_sources(directory: Path) -> None:
    """Copy the book's missing source files into ``directory``, without overwriting any."""
    config = directory / "_config.yml"
    if config.exists() and __name__ not in config.read_text(encoding="utf-8"):
        raise InputError(f"{config} belongs to another book. Give an empty directory.")

    for source in (SOURCES / name for name in _SOURCES):
        for file in filter(Path.is_file, [source, *source.rglob("*")]):
            target = directory / file.relative_to(SOURCES)
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)  # not its permissions: an install may be read-only


def build(directory: Path) -> Path:
    """Execute every page and return the path of index.html. A warning fails the build."""
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    if subprocess.run([*command, "build", directory, "--all", "-W", "--keep-going"]).returncode:
        raise InputError("The book did not build; the cause is printed above.")
    return directory / "_build" / "html" / "index.html"
