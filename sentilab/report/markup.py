"""Render tables and figures as self-contained HTML, with all text escaped."""

import base64
import re
from io import BytesIO
from typing import Any, NamedTuple
from zlib import crc32

import pandas as pd
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

from sentilab.report import tables
from sentilab.report.narrow import create_narrow_copy
from sentilab.report.panels import apply_style

_TEMPLATES = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)
_STICKY_COLUMN = """
    position: sticky; left: 0; background: inherit; max-width: 40vw; overflow-wrap: break-word;
"""
_MARKED_CELL = "background: rgba(0, 119, 187, 0.25); font-weight: bold;"


class Download(NamedTuple):
    label: str
    file_name: str
    url: str


def macros(template: str) -> Any:
    """Return the macros of ``templates/<template>.html``."""
    return _TEMPLATES.get_template(f"{template}.html").module


def table(
    frame: pd.DataFrame,
    caption: str,
    *,
    digits: int = 1,
    formatters: tables.Formatters | None = None,
    fold: bool = False,
    diagonal: bool = False,
) -> Markup:
    """Render a captioned table with CSV and LaTeX downloads.

    ``digits`` and ``formatters`` are as in ``tables.to_latex``. ``fold`` collapses the table
    under its caption, and ``diagonal`` marks the cells of its main diagonal.
    """
    text = tables.format_table(frame, digits, formatters)
    label_count = text.shape[1] - frame.shape[1]
    styles = []
    if label_count:
        styles.append({"selector": f".col{label_count - 1}", "props": _STICKY_COLUMN})
    if diagonal:
        cells = [f".row{row}.col{label_count + row}" for row in range(len(frame))]
        styles.append({"selector": ",".join(cells), "props": _MARKED_CELL})

    styler = tables.create_styler(text, "html", _group_bounds).set_table_styles(styles)
    # The default id is random, so two renderings of one page would differ.
    html = styler.to_html(table_uuid=_compute_checksum(caption + text.to_csv()))
    downloads = create_downloads(frame, caption, digits, formatters)
    return macros("exhibits").table(Markup(html), caption, downloads, fold)


def _group_bounds(escaped_text: str) -> str:
    """Make a narrow column wrap before "(low to high)" in preference to inside it."""
    plain = str(escaped_text)  # Styler passes Markup, which would escape the replacement
    return re.sub(r"(\(\S+ to) (\S+\))", r'<span class="bounds">\1&nbsp;\2</span>', plain)


def create_downloads(
    frame: pd.DataFrame, caption: str, digits: int = 1, formatters: tables.Formatters | None = None
) -> list[Download]:
    stem = _create_file_stem(caption)
    csv = tables.to_csv(frame).encode("utf-8-sig", "replace")
    latex = tables.to_latex(frame, caption, digits=digits, formatters=formatters)
    return [
        Download("CSV", f"{stem}.csv", _encode_url("text/csv", csv)),
        Download("LaTeX", f"{stem}.tex", _encode_url("text/x-tex", latex.encode(errors="replace"))),
    ]


@apply_style
def figure(plot: Figure, caption: str, alt: str, *, fold: bool = False) -> Markup:
    """Render a captioned figure as SVG, in one layout for wide screens and one for narrow ones."""
    wide = Download("SVG", f"{_create_file_stem(caption)}.svg", _encode_svg(plot))
    narrow_url = _encode_svg(create_narrow_copy(plot))
    return macros("exhibits").figure(wide, narrow_url, caption, alt, fold)


def _encode_svg(plot: Figure) -> str:
    svg = BytesIO()
    bounds = None if plot.get_layout_engine() else "tight"  # a user's labels may lie outside
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "sentilab"}):
        plot.savefig(svg, format="svg", bbox_inches=bounds, metadata={"Date": None})
    return _encode_url("image/svg+xml", svg.getvalue())


def _encode_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _create_file_stem(caption: str) -> str:
    """Join the caption's first words and its checksum, since captions may share those words."""
    words = re.findall(r"\w+", caption.lower())[:8]
    return "-".join([*words, _compute_checksum(caption)[-4:]])


def _compute_checksum(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')):08x}"
