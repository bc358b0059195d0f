import csv
import io

import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from sentilab import read_corpus
from sentilab.corpora import DataWarning, limits
from sentilab.corpora.files import ReadOptions
from sentilab.corpora.reader import read_user_corpus
from sentilab.errors import InputError

ROWS = [
    ("Très bon café, merci", "good"),
    ("Not good; too cold", "bad"),
    ('The "special" was a treat', "good"),
    ("NA", "bad"),
    ("null", "None"),
    ("None", "None"),
    ("Kind staff and warm bread", "good"),
    ("It cost £40 and it’s poor", "bad"),
]
ARABIC = [("الفندق جميل ونظيف جدا", "good"), ("الخدمة سيئة والغرفة صغيرة", "bad")]
ARABIC += [("الموقع ممتاز والافطار رائع", "good"), ("لم يعجبني المكان ابدا", "bad")]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])


def write_csv(rows, header=("text", "label"), **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n"} | dialect).writerows(
        [header, *rows] if header else rows
    )
    return stream.getvalue()


def get_pairs(corpus):
    return list(zip(corpus.texts, corpus.labels.tolist(), strict=True))


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(content, name="a.csv", encoding="utf-8", **columns):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return read_corpus(tmp_path / name, **columns)

    return write_and_read


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1256"])
@pytest.mark.filterwarnings("ignore:Not Unicode")
def test_read_corpus_any_encoding_separator_and_line_end_returns_same_rows(
    encoding, end, delimiter, read_text
):
    rows = ARABIC if encoding == "cp1256" else ROWS
    content = write_csv(rows, delimiter=delimiter, lineterminator=end)
    assert get_pairs(read_text(content, encoding=encoding)) == rows


@pytest.mark.parametrize(
    "content",
    [
        write_csv(ROWS, header=None),
        "Survey of guests\n\n" + write_csv(ROWS),
        write_csv(ROWS[:3]) + "\n,\n" + write_csv(ROWS[3:], header=None),
        write_csv(ROWS, header=(" Review ", "LABEL")),
        write_csv([(n, label, text) for n, (text, label) in enumerate(ROWS)], header=None),
    ],
)
def test_read_corpus_any_layout_returns_same_rows(content, read_text):
    assert get_pairs(read_text(content)) == ROWS


def test_read_corpus_unusual_header_warns(read_text):
    with pytest.warns(DataWarning, match="Row 1 was taken as the header"):
        assert get_pairs(read_text(write_csv(ROWS, header=("avis", "note")))) == ROWS


@pytest.mark.parametrize("columns", [{"text": " AVIS", "label": "b"}, {"text": 0, "label": "2"}])
@pytest.mark.filterwarnings("ignore::sentilab.corpora.DataWarning")
def test_read_corpus_column_options_accept_name_or_index(columns, read_text):
    rows = [(text, "xy"[n % 2], label) for n, (text, label) in enumerate(ROWS)]
    content = write_csv(rows, header=("avis", "a", "b"))
    assert get_pairs(read_text(content, **columns)) == ROWS
    with pytest.raises(InputError, match="which column holds the labels.*'a', 'b'"):
        read_text(content)


def test_read_corpus_typed_format_keeps_na_as_text(tmp_path):
    FRAME.to_excel(tmp_path / "a.xlsx", index=False)
    FRAME.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    FRAME.to_parquet(tmp_path / "a.parquet")
    for source in (FRAME, *tmp_path.glob("a.*")):
        assert get_pairs(read_corpus(source)) == ROWS


def test_read_corpus_directory_per_class_returns_rows(tmp_path):
    for n, (text, label) in enumerate(ROWS):
        (tmp_path / label).mkdir(exist_ok=True)
        (tmp_path / label / f"{n}.txt").write_text(text, encoding="utf-8")
    (tmp_path / "good" / ".DS_Store").write_bytes(b"\0\1")
    assert sorted(get_pairs(read_corpus(tmp_path))) == sorted(ROWS)


@pytest.mark.parametrize(
    "quoted", [['"Opens here', "and so on", 'closes here"'], ['"Never closed', "a b", "c d"]]
)
def test_read_corpus_unbalanced_quotes_in_tsv_keep_rows_apart(quoted, read_text):
    rows = [*ROWS, *((text, "bad") for text in quoted)]
    assert get_pairs(read_text("".join(f"{t}\t{label}\n" for t, label in rows), "a.tsv")) == rows


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("inside", ["\x85", "\u2028", "\n"])
def test_read_corpus_line_break_in_text_keeps_one_row(inside, delimiter, read_text):
    rows = [*ROWS, (f"one part{inside}another part", "bad")]
    assert get_pairs(read_text(write_csv(rows, delimiter=delimiter))) == rows


@given(st.text("ab é,;\t\"'\n", min_size=1).map(str.strip).filter(bool), st.sampled_from(",;\t"))
@pytest.mark.filterwarnings("ignore::sentilab.corpora.DataWarning")
def test_read_corpus_any_text_round_trips(tmp_path_factory, text, delimiter):
    assume(not (delimiter == "\t" and "\t" in text and "\n" in text))  # looks like two rows
    path, rows = tmp_path_factory.mktemp("csv") / "a.csv", [*ROWS, (text, "good")]
    path.write_bytes(write_csv(rows, delimiter=delimiter).encode())
    assert get_pairs(read_corpus(path)) == rows


def test_read_corpus_label_spellings_form_one_class(read_text):
    labels = ["Positive", "positive ", "Positive", "1", "1.0", " 1"]
    corpus = read_text(write_csv([(f"text number {n}", label) for n, label in enumerate(labels)]))
    assert corpus.labels.tolist() == ["Positive"] * 3 + ["1"] * 3


def test_read_corpus_suspect_rows_are_listed_in_notes(read_text):
    rows = [*ROWS, ("", "good"), ("no label", ""), ("na", "good"), ("A slip", "Neative")]
    with pytest.warns(DataWarning):
        corpus = read_text(write_csv(rows))
    assert len(corpus) == 10
    assert corpus.notes == (
        "Texts are from column 'text', and labels from column 'label'.",
        "Left out for having no text: row 10.",
        "Left out for having no label: row 11.",
        "Repeating an earlier text: row 12.",
        "One text under two labels: 2 rows (5, 12).",
        "Stray label 'Neative': row 13.",
    )


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "no rows"),
        ("text,label\n", "a.csv", "no rows under"),
        (write_csv(ROWS) + '"never closed,bad\n', "a.csv", "line 10 has an unmatched quotation"),
        (write_csv(ROWS) + "not, quoted,bad\n", "a.csv", "Row 10 has more cells"),
        ('{"text": "a"}\n[1]\n', "a.jsonl", "Record 2 is not a JSON object"),
        ('{"text": "a"}\n\n{"text"\n', "a.jsonl", "Line 3 is not valid JSON"),
        ("text,label\nso good,\n", "a.csv", "No row has both"),
        ("one\ntwo\n", "a.csv", "only one column"),
        ("text,label,class\nso good,a,b\n", "a.csv", "which column holds the labels"),
        ("plain text", "a.xlsx", "not a valid .xlsx"),
        ("plain text", "a.parquet", "not a valid .parquet"),
    ],
)
def test_read_corpus_invalid_file_names_file_and_cause(content, name, message, read_text):
    with pytest.raises(InputError, match=f"^Cannot read {name}: .*{message}"):
        read_text(content, name)


def test_read_corpus_rare_ragged_row_is_dropped_with_warning(read_text):
    rows = [(f"text number {n}", "ab"[n % 2]) for n in range(200)]
    with pytest.warns(DataWarning, match="more cells than the others: row 202"):
        assert get_pairs(read_text(write_csv([*rows, ("cut", "short", "a")]))) == rows


def test_read_corpus_oversized_file_raises(read_text, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="the limit is"):
        read_text(write_csv(ROWS))


@given(st.lists(st.integers(-99, 99) | st.sampled_from(["up", "down"]), min_size=2, unique=True))
def test_read_corpus_csv_label_values_match_pandas(read_content, labels):
    content = write_csv([(f"remark {n}", label) for n, label in enumerate(labels * 2)])
    corpus = read_content(content)
    actual = [corpus.label_values[name] for name in corpus.labels]
    assert repr(actual) == repr(pd.read_csv(io.StringIO(content))["label"].tolist())


def test_read_corpus_labels_equal_as_integers_keep_string_values(read_content):
    corpus = read_content(write_csv([("so good", "01"), ("so bad", "1")]))
    assert corpus.label_values == {"01": "01", "1": "1"}


@pytest.mark.parametrize("dtype", ["int8", "Int64", "float32", "bool", "category", "str"])
def test_read_corpus_frame_label_values_equal_input(dtype):
    frame = FRAME.assign(label=pd.Series([0, 1] * 4).astype(dtype))
    corpus = read_corpus(frame)
    actual = [corpus.label_values[name] for name in corpus.labels]
    assert repr(actual) == repr(frame["label"].tolist())
    assert corpus.name is None


def test_take_user_corpus_keeps_name_and_label_values(read_text):
    subset = read_text(write_csv(ROWS), "guests.csv").take([0, 1])
    assert (subset.name, subset.label_values["good"]) == ("guests.csv", "good")


def test_read_grouped_identifiers_keep_case():
    frame = FRAME.assign(user=["aB", "Ab", " aB ", 7, 7.0, None, "ß", "ss"])
    corpus = read_user_corpus(frame, None, None, "user", ReadOptions())
    assert corpus.group_ids.tolist() == ["aB", "Ab", "aB", "7", "7", "", "ß", "ss"]


def test_read_corpus_frame_is_not_modified():
    frame = pd.DataFrame({"text": [" so good\ud83d", "so bad"], "label": [1, 0]}, dtype=object)
    original = frame.copy()
    assert read_corpus(frame).texts == ["so good\ufffd", "so bad"]
    pd.testing.assert_frame_equal(frame, original)
