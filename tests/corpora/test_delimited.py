"""Separators, line ends, quotation marks and ragged rows."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab.corpora.delimited import read_delimited
from sentilab.corpora.headers import HeaderHints
from sentilab.errors import InputError


def write_csv(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def join_cells(rows, separator):
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.fixture
def plain():
    return [(f"a plain remark {n}", ("up", "down")[n % 2]) for n in range(200)]


@given(
    st.lists(st.lists(st.text('ab ,;"\n\r\0é'), min_size=3, max_size=3), max_size=4),
    st.sampled_from(",;"),
)
def test_read_delimited_csv_writer_output_round_trips(rows, separator):
    rows = [["1", "2", "3"], *rows]
    content = write_csv([["x", "y", "z"], *rows], delimiter=separator).encode()
    table = read_delimited(content, separator, HeaderHints(["x"]))
    assert table.frame.to_numpy().tolist() == rows


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_read_corpus_any_line_end_numbers_rows_as_spreadsheet(end, pairs, read_pairs):
    rows = [("text", "label"), ("three\nshort\nlines", "up"), (), ("", "down"), *pairs]
    actual, notes = read_pairs(write_csv(rows, lineterminator=end, quoting=csv.QUOTE_ALL))
    assert actual == [rows[1], *pairs]
    assert "no text: row 4." in notes


def test_read_corpus_lone_carriage_return_splits_only_complete_rows(plain, read_pairs):
    assert read_pairs(join_cells([("so\rgood", "up"), *plain], ","))[0] == [
        ("so\ngood", "up"),
        *plain,
    ]
    assert read_pairs(join_cells(plain, ",").replace("\n", "\r", 3))[0] == plain


def test_read_corpus_unusual_separator_requires_option(pairs, read_pairs):
    content = join_cells([(text.replace(",", ""), label) for text, label in pairs], "@")
    with pytest.raises(InputError, match="only one column.*separator"):
        read_pairs(content)
    assert read_pairs(join_cells(pairs, "@"), separator="@")[0] == pairs
    assert read_pairs(join_cells(pairs, "\t"), separator="\\t")[0] == pairs
    assert read_pairs("sep=@\n" + join_cells(pairs, "@"))[0] == pairs
    with pytest.raises(InputError, match="one character"):
        read_pairs(content, separator="::")


def test_read_corpus_tied_separators_raises_unless_one_is_spaced(plain, read_pairs):
    rows = [(f"well, {text}", label) for text, label in plain]
    assert read_pairs(join_cells(rows, ";"))[0] == rows
    with pytest.raises(InputError, match="',' or ';'. Set the separator"):
        read_pairs(join_cells(rows, ";").replace(", ", ","))


@pytest.mark.parametrize("separator", "\t|")
def test_read_corpus_unmatched_quotes_in_tsv_are_text(separator, plain, read_pairs):
    rows = [('"Well begun', "up"), *plain, ('a pizza of 12"', "down")]
    assert read_pairs(join_cells([*rows, ("no label",)], separator))[0] == rows


def test_read_corpus_quoted_lines_with_tabs_stay_one_text(pairs, read_pairs):
    rows = [(f"{text}\n\tquoted\nreply\n\tagain\nbye", label) for text, label in pairs]
    assert read_pairs(write_csv(rows, delimiter="\t"))[0] == rows


def test_read_corpus_unmatched_quotes_in_csv_are_reported(plain, read_pairs):
    opening, closing = ('"Well begun', "up"), ('a pizza of 12"', "down")
    with pytest.raises(InputError, match="Row 1 has an unmatched quotation mark"):
        read_pairs(join_cells([opening, *plain[:20], closing, *plain[20:]], ","))
    many = [(f"{text} {word}", label) for text, label in plain for word in "ab"]
    actual, notes = read_pairs(join_cells([*many, opening, closing], ","))
    assert actual == many
    assert "joins several rows: row 401" in notes


def test_read_corpus_lines_ending_in_commas_stay_one_text(pairs, read_pairs):
    rows = [*pairs, ("roses are red,\nthe soup was cold,\nso was the bed", "down")]
    assert read_pairs(write_csv(rows))[0] == rows


def test_read_corpus_extra_cells_after_last_text_are_joined(plain, read_pairs):
    rows = [("v1", "v2", "", ""), *((label, text, "", "") for text, label in plain)]
    actual, notes = read_pairs(write_csv([*rows, ("up", "see you", " at noon", "")]))
    assert actual == [*plain, ("see you, at noon", "up")]
    assert "Kept despite stray cells at the end: row 202" in notes


def test_read_corpus_extra_cell_after_label_or_tab_is_ignored(plain, read_pairs):
    assert read_pairs(write_csv([*plain, ("all fine", "up", "check")]))[0] == [
        *plain,
        ("all fine", "up"),
    ]
    rows = [*((label, text, "") for text, label in plain), ("up", "all fine", "Monday")]
    assert read_pairs(join_cells(rows, "\t"))[0] == [*plain, ("all fine", "up")]


def test_read_corpus_ambiguous_ragged_row_is_dropped(plain, read_pairs):
    actual, notes = read_pairs(write_csv([*plain, ("thumbs", "up", "down")]))
    assert actual == plain
    assert "more cells than the others: row 201" in notes
    rows = [(label, text, f"user{n}") for n, (text, label) in enumerate(plain)]
    assert read_pairs(write_csv([*rows, ("up", "cut", " short", "ann")]))[0] == plain


def test_read_corpus_ragged_rows_use_header_separator(read_pairs):
    rows = [(f"remark {n}" + ", and more" * (n % 3), "ab"[n % 2]) for n in range(30)]
    assert (
        read_pairs("label,text\n" + "".join(f"{label},{text}\n" for text, label in rows))[0] == rows
    )


@given(
    st.lists(st.text("ab ,;'\"\n").map("it's {}.".format), min_size=1, max_size=4),
    st.sampled_from(",;|\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_read_corpus_apostrophe_quoting_round_trips(read_pairs, texts, separator, quoting):
    rows = [(text, "ab"[n % 2]) for n, text in enumerate(["so good", "so bad", *texts])]
    dialect = {"delimiter": separator, "quotechar": "'", "quoting": quoting}
    actual, notes = read_pairs(write_csv([("text", "label"), *rows], **dialect))
    assert actual == rows
    assert "quoted with apostrophes" in notes


@pytest.mark.parametrize(
    "texts",
    [["'Superb'"], ["'Tis fine", "isn't it", "for the boys'"], ["one,'two,three',four"]],
)
def test_read_corpus_apostrophes_in_texts_are_kept(texts, plain, read_pairs):
    rows = [*plain, *((text, "up") for text in texts)]
    assert read_pairs(write_csv(rows))[0] == rows


def test_read_corpus_quoted_cell_after_spaced_separator_is_parsed(pairs, read_pairs):
    assert read_pairs("".join(f'{label}, "{text}"\n' for text, label in pairs))[0] == pairs
