"""Headers, and the choice of columns."""

import warnings

import pandas as pd
import pytest

from sentilab import read_corpus
from sentilab.errors import InputError


def build_tsv(*rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def test_read_corpus_clean_file_names_columns_without_warning(pairs, tmp_path):
    stars = [(text, len(label)) for text, label in pairs]
    (tmp_path / "a.tsv").write_text(build_tsv(("How was your stay with us?", "Score"), *stars))
    with warnings.catch_warnings(action="error"):
        corpus = read_corpus(tmp_path / "a.tsv")
    assert len(corpus) == 30
    assert corpus.text_columns == ("How was your stay with us?",)
    assert "labels from column 'Score'" in corpus.notes[0]


@pytest.mark.parametrize(
    "above",
    [
        [("Review",), (), ("review", "verdict")],
        [("Category", "Hotels"), ("Made by", "Ann"), ("text", "label")],
        [("Made by", "Ann"), (), ("Remark", "Mood")],
        [("text", "up")],
        [(0, 1)],
    ],
)
def test_read_corpus_preamble_is_skipped(above, pairs, read_pairs):
    assert read_pairs(build_tsv(*above, *pairs))[0] == pairs


def test_read_corpus_ambiguous_first_row_requires_options(pairs, read_pairs):
    first = ("What did you make of it all?", "Mood")
    content = build_tsv(first, *pairs)
    with pytest.raises(InputError, match="whether row 1 is a header.*text and label"):
        read_pairs(content)
    assert read_pairs(content, label="mood")[0] == pairs
    assert read_pairs(content, text=0, label=1)[0] == [first, *pairs]


def test_read_corpus_two_candidate_headers_raises(pairs, read_pairs):
    with pytest.raises(InputError, match="whether row 2 is a header"):
        read_pairs(build_tsv(("Made by", "Ann"), ("Remark", "Mood"), *pairs))


def test_read_corpus_standard_heading_in_data_row_is_data(pairs, read_pairs):
    rows = [(n, "message" if n == 1 else "post", *row) for n, row in enumerate(pairs)]
    assert read_pairs(build_tsv(*rows), label=3)[0] == pairs
    assert read_pairs(build_tsv(("Great", "up"), *pairs))[0] == [("Great", "up"), *pairs]


def test_read_corpus_sorted_headerless_file_infers_columns(read_pairs):
    rows = [(f"a remark of {n}", "04"[n >= 2000]) for n in range(3000)]
    cells = [
        (label, 9000 + n, f"Fri May 01 10:{n % 60:02}:{n // 60:02} PDT", "NONE", f"ann{n}", text)
        for n, (text, label) in enumerate(rows)
    ]
    actual, notes = read_pairs(build_tsv(*cells))
    assert actual == rows
    assert "Texts are from column 5, and labels from column 0." in notes


def test_read_corpus_several_text_columns_require_option(pairs, read_pairs):
    rows = [(label, f"My title {n}" if n else "", text) for n, (text, label) in enumerate(pairs)]
    with pytest.raises(InputError, match="holds the texts.*one of: 1, 2"):
        read_pairs(build_tsv(*rows))
    expected = [(f"{title} {text}".strip(), label) for label, title, text in rows]
    assert read_pairs(build_tsv(*rows), text=[1, "2"])[0] == expected


def test_read_corpus_ambiguous_label_heading_raises(pairs):
    frame = pd.DataFrame(pairs, columns=["Tweet", "Stance"]).assign(Target=["a", "b", "c"] * 10)
    with pytest.raises(InputError, match="one of: 'Stance', 'Target'"):
        read_corpus(frame)


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ([("text", "label")], {"text": "txet"}, "Did you mean 'text'"),
        ([("a", "a")], {"text": "a"}, "Several columns are headed 'a'"),
        ([], {"text": "review"}, "No header names a column 'review'"),
        ([], {"text": 2}, "indices run from 0 to 1"),
        ([], {"text": 0, "label": 0}, "both the texts and the labels"),
    ],
)
def test_read_corpus_invalid_column_option_raises(header, options, message, pairs, read_pairs):
    with pytest.raises(InputError, match=message):
        read_pairs(build_tsv(*header, *pairs), **options)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["2.5", "2.50", "2", "2,000", "2.000", "02"], 6),
        (["9007199254740992", "9007199254740993"], 2),
        (["-2", "-2.0", "-2,0", "-2.000000"], 1),
    ],
)
def test_read_corpus_numeric_labels_merge_only_equal_integers(labels, classes, read_pairs):
    rows = [(f"remark {n}", label) for n, label in enumerate(labels * 2)]
    actual, _ = read_pairs(build_tsv(("text", "label"), *rows))
    assert len({label for _, label in actual}) == classes


def test_read_corpus_word_above_numeric_labels_is_reported(pairs, read_pairs):
    stars = [(text, str(len(label))) for text, label in pairs]
    unrated = ("Nobody came to take our order", "n/a")
    assert read_pairs(build_tsv(("Remark", "Score"), unrated, *stars))[0] == [unrated, *stars]
    assert "Row 1 was taken as the header" in read_pairs(build_tsv(unrated, *stars))[1]
