import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab.errors import InputError
from sentilab.study.predictions import read_new_texts


def write_predictions(new):
    """The rows of predictions.csv, with each text in capitals as its label."""
    content = new.to_csv({"predicted": [text.upper() for text in new.texts]}).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(content, newline="")))


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(content, *columns, **options):
        (tmp_path / "new.csv").write_bytes(content.encode())
        return read_new_texts(tmp_path / "new.csv", columns, **options)

    return write_and_read


@given(st.lists(st.lists(st.text('ab 0,;"\r\né'), min_size=3, max_size=3), min_size=1, max_size=6))
def test_as_csv_any_cells_round_trip(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("new") / "new.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["id", "Remark", "id"], *rows, ["1", "fine", ""]])
    header, *actual, _ = write_predictions(read_new_texts(path, ["Remark"], separator=","))
    assert header == ["id", "Remark", "id", "predicted"]
    escaped = [["'" * cell.startswith("\r") + cell for cell in row] for row in rows]
    assert [row[:3] for row in actual] == escaped
    assert [bool(row[3]) for row in actual] == [bool(row[1].strip()) for row in rows]


def test_as_csv_blank_rows_and_numbers_are_kept_and_formulas_escaped(read_text):
    new = read_text("text,predicted\n=so good,-2e-07\n\n,007\nso bad,1.50\n", "text")
    assert write_predictions(new) == [
        ["text", "predicted", "predicted_new"],
        ["'=so good", "-2e-07", "'=SO GOOD"],
        ["", "", ""],
        ["", "007", ""],
        ["so bad", "1.50", "SO BAD"],
    ]


@pytest.mark.parametrize("as_file", [False, True])
def test_as_csv_index_and_typed_columns_are_kept(as_file, tmp_path):
    columns = {
        "text": ["good", None],
        "count": pd.array([2**60 + 1, None], "Int64"),
        "share": pd.array([-0.1, None], "float32"),
        "tags": [["a", "b"], []],
    }
    frame = pd.DataFrame(columns, pd.Index([7, 9], name="key"))
    frame.to_parquet(tmp_path / "new.parquet")
    assert write_predictions(
        read_new_texts(tmp_path / "new.parquet" if as_file else frame, ["text"])
    ) == [
        ["key", "text", "count", "share", "tags", "predicted"],
        ["7", "good", str(2**60 + 1), "-0.1", '["a", "b"]', "GOOD"],
        ["9", "", "", "", "[]", ""],
    ]


def test_read_new_texts_named_columns_use_training_order(read_text):
    content = "Body,text,title\nall fine,not this,My stay\n"
    assert read_text(content, "Title", "body").texts == ["My stay all fine"]
    with pytest.raises(InputError, match="new.csv: .*no column headed 'Remark'"):
        read_text(content, "Remark")


@pytest.mark.parametrize("header", ["", "Remark\n", "text\n"])
def test_read_new_texts_single_column_is_not_split_at_commas(header, read_text):
    texts = ["Slow, rude", "Warm, kind", "Cheap, too", "Fine"]
    new = read_text(header + "\n".join(texts), "Remark")
    assert new.texts == texts
    assert [row[0] for row in write_predictions(new)[1:]] == texts


def test_read_new_texts_first_text_is_not_a_header(read_text):
    texts = ["Great", *["so good", "so bad"] * 3, "rating"]
    assert read_text("\n".join(texts), 0).texts == texts


def test_read_new_texts_training_indices_match_prose_columns(read_text):
    assert read_text("so good\tann\nso bad\tbob\n", 1).texts == ["so good", "so bad"]
    titled = "My stay\tso good\nOur trip\tso bad\n"
    assert read_text(titled, 2, 1).texts == ["so good My stay", "so bad Our trip"]
    with pytest.raises(InputError, match="Add a header to both files"):
        read_text(titled, 1)


def test_read_new_texts_ragged_row_is_joined_or_rejected(read_text):
    new = read_text("id,text\n1,fine\n2,poor\n3,slow, rude\n", "text")
    assert write_predictions(new)[-1] == ["3", "slow, rude", "SLOW, RUDE"]
    with pytest.raises(InputError, match="Row 4 has more cells"):
        read_text("text,id\nfine,1\npoor,2\nslow, rude,3\n", "text")


def test_read_new_texts_training_encoding_and_separator_are_optional(read_text, tmp_path):
    options = {"encoding": "cp850", "separator": "@"}
    assert read_text("id,Remark\n1,très bon\n", "Remark", **options).texts == ["très bon"]
    (tmp_path / "old.txt").write_bytes("id@Remark\n1@très bon\n".encode("cp850"))
    assert read_new_texts(tmp_path / "old.txt", ["Remark"], **options).texts == ["très bon"]


def test_read_new_texts_quotes_joining_rows_are_noted(read_text):
    new = read_text('id,text\n1,"Well begun\n2,so good\n3,a pizza of 12"\n4,so bad\n', "text")
    assert "may join several rows: row 2." in new.notes[0]


def test_read_new_texts_quoted_lines_in_single_column_stay_one_text(read_text):
    new = read_text('text\n"one\ntwo\nthree"\nso good\n', "text")
    assert (new.texts, new.notes) == (["one\ntwo\nthree", "so good"], ())
