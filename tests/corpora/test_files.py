"""Formats, and the limits."""

import gzip
import io
import json
import lzma
import tracemalloc
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab import read_corpus
from sentilab.corpora import limits
from sentilab.errors import InputError


def build_zip(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def build_xlsx(frame, **options):
    content = io.BytesIO()
    frame.to_excel(content, index=False, engine="openpyxl", **options)
    return content.getvalue()


WRITERS = {
    "a.csv": lambda frame: frame.to_csv(index=False).encode(),
    "csv.xls": lambda frame: frame.to_csv(index=False).encode(),
    "a.json": lambda frame: frame.to_json(orient="records", indent=2).encode(),
    "json.txt": lambda frame: frame.to_json(orient="records", lines=True).encode(),
    "commas.jsonl": lambda frame: WRITERS["json.txt"](frame).replace(b"\n", b",\n"),
    "a.jsonl.gz": lambda frame: gzip.compress(WRITERS["json.txt"](frame)),
    "a.zip": lambda frame: build_zip({"d/a.csv": frame.to_csv(), "__MACOSX/d/._a.csv": "\0"}),
    "xlsx.zip": lambda frame: build_zip({"a.xlsx": build_xlsx(frame)}),
    "a.xlsx": build_xlsx,
    "a.parquet": lambda frame: frame.to_parquet(),
}


@pytest.fixture
def frame(pairs):
    return pd.DataFrame(pairs, columns=["text", "label"])


@pytest.mark.parametrize("name", WRITERS)
def test_read_corpus_any_format_returns_same_rows(name, frame, pairs, read_pairs):
    assert read_pairs(WRITERS[name](frame), name)[0] == pairs


@pytest.mark.parametrize("name", ["a.json", "a.jsonl.gz", "a.zip", "a.xlsx", "a.parquet"])
def test_read_corpus_truncated_file_raises(name, frame, read_pairs):
    with pytest.raises(InputError, match=f"Cannot read {name}"):
        read_pairs(WRITERS[name](frame)[:-25], name)


def test_read_corpus_xls_returns_rows():
    corpus = read_corpus(Path(__file__).with_name("samples") / "guests.xls")
    assert corpus.texts == ["Très bon café", "Too cold", "Warm bread"]
    assert corpus.labels.tolist() == ["5", "1", "5"]


def test_read_corpus_offset_sheet_keeps_row_numbers(frame, read_pairs):
    frame.loc[0, "label"] = None
    assert "no label: row 5." in read_pairs(build_xlsx(frame, startrow=3, startcol=2), "a.xlsx")[1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "% notes\n@RELATION stays\n@attribute a string\n", "ARFF"),
        ("a.txt", "__label__2 Fine, really\n__label__1 Poor, sadly\n", "fastText"),
        ("a.xls", "<html><table><tr><td>a, b</td></tr></table></html>", "HTML"),
        ("a.txt", '<?xml version="1.0"?>\n<a/>', "XML"),
        ("a.ods", "", "OpenDocument"),
        ("a.zip", build_zip({"a.pkl": "."}), "pickle"),
        ("a.csv.xz", lzma.compress(b"text,label"), "x-xz"),
        ("a.zip", build_zip({"a.csv": "", "b.csv": ""}), "zip of 2 files"),
        ("a.json", '{"text": ["a b"], "label": ["c"]}', "single JSON object"),
    ],
    ids=range(9),
)
def test_read_corpus_unsupported_format_is_named(name, content, message, read_pairs):
    with pytest.raises(InputError, match=message):
        read_pairs(content, name)


def test_read_corpus_lone_surrogate_is_replaced(read_pairs):
    content = '{"text": "so good \\ud83c", "label": 1}\n{"label": 0, "text": "so bad\\u0000"}'
    assert read_pairs(content, "a.jsonl")[0] == [("so good \ufffd", "1"), ("so bad", "0")]


@pytest.mark.parametrize("name", WRITERS)
def test_read_corpus_row_limit_is_exact(name, frame, pairs, read_pairs, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 30)
    assert read_pairs(WRITERS[name](frame), name)[0] == pairs
    monkeypatch.setattr(limits, "MAX_ROWS", 29)
    with pytest.raises(InputError, match="Too many rows: the limit is 29"):
        read_pairs(WRITERS[name](frame), name)


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.zip", "a.xlsx", "a.parquet"])
def test_read_corpus_byte_limit_applies_after_decompression(name, read_pairs, monkeypatch):
    content = WRITERS[name](pd.DataFrame({"text": ["la " * 1000] * 200, "label": [0, 1] * 100}))
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    assert len(content) < limits.MAX_BYTES
    with pytest.raises(InputError, match="Too large"):
        read_pairs(content, name)


def test_read_corpus_distant_cell_exceeds_cell_limit(read_pairs):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["ZZ1000000"] = "text", "lost"
    book.save(content)
    with pytest.raises(InputError, match="Too many cells"):
        read_pairs(content.getvalue(), "a.xlsx")


def test_read_corpus_row_and_label_limits_are_enforced(frame, pairs, read_pairs, monkeypatch):
    content = frame.to_csv(index=False)
    actual, notes = read_pairs(f"{content}a slip,{'x' * 201}\n")
    assert actual == pairs
    assert "a label of over 200 characters: row 32" in notes
    with pytest.raises(InputError, match="Too many distinct labels: the limit is 100"):
        read_pairs(content + "".join(f"a remark,{n}\n" for n in range(99)))
    with pytest.raises(InputError, match="Too many columns"):
        read_pairs(content + "a," * 20_000)
    with pytest.raises(InputError, match="Too many columns"):
        read_pairs("text,label\n" + "a," * 20_000)
    monkeypatch.setattr(limits, "MAX_ROW_LENGTH", 100)
    with pytest.raises(InputError, match="line 32 is too long"):
        read_pairs(content + '"a\n",' * 50)


def test_read_corpus_wide_csv_holds_no_python_string_per_cell(read_pairs):
    rows = (f"remark {n},{n % 2}{',xy' * 50}\n" for n in range(8000))
    content = ("text,label" + ",other" * 50 + "\n" + "".join(rows)).encode()
    tracemalloc.start()
    actual, _ = read_pairs(content)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(actual) == 8000
    assert peak < 12e6  # as Python strings, its cells would take twice that


def test_read_corpus_invalid_utf8_in_parquet_raises(frame, read_pairs):
    content = frame.to_parquet(compression=None).replace(b"salty", b"sal\xffy")
    with pytest.raises(InputError, match="Cannot read a.parquet"):
        read_pairs(content, "a.parquet")


@given(
    st.lists(st.text('ab "{}[],\\\n\u2028é😀').map("a{}z".format), min_size=2, max_size=9),
    st.booleans(),
    st.booleans(),
)
def test_read_corpus_json_round_trips(read_pairs, texts, is_array, ensure_ascii):
    records = [{"text": text, "label": n % 2} for n, text in enumerate(texts)]
    lines = [json.dumps(record, ensure_ascii=ensure_ascii) for record in records]
    content = f"[{','.join(lines)}]" if is_array else "\r\n".join(lines)
    assert read_pairs(content, "a.json")[0] == [(text, str(n % 2)) for n, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("limit", "content", "message"),
    [
        ("MAX_JSON_OBJECTS", json.dumps([{"text": "a"}] * 200), "JSON objects"),
        ("MAX_CELLS", "".join(f'{{"key{n}": "a"}}\n' for n in range(20)), "cells"),
        ("MAX_CELLS", "text,label" + ",x" * 20 + "\n" + "so good,up\n" * 2000, "cells missing"),
    ],
    ids=["array", "distinct keys", "short rows"],
)
def test_read_corpus_expanding_file_exceeds_limit(limit, content, message, read_pairs, monkeypatch):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(InputError, match=f"Too many {message}"):
        read_pairs(content, "a.txt")


def replace_members(content, replacements):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return build_zip({name: archive.read(name) for name in archive.namelist()} | replacements)


def test_read_corpus_repeated_shared_string_raises_before_loading(frame, read_pairs, monkeypatch):
    rows = "".join(f'<row><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(1, 501))
    sheet = f'<worksheet><dimension ref="A1:A500"/><sheetData>{rows}</sheetData></worksheet>'
    strings = f'<sst count="500"><si><t>{"la " * 1000}</t></si></sst>'
    members = {"xl/worksheets/sheet1.xml": sheet, "xl/sharedStrings.xml": strings}
    content = replace_members(build_xlsx(frame), members)
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    monkeypatch.delattr(pd, "read_excel")
    with pytest.raises(InputError, match="Too large"):
        read_pairs(content, "a.xlsx")


def test_read_corpus_distant_formatted_cell_is_ignored(frame, pairs, read_pairs):
    book, content = openpyxl.load_workbook(io.BytesIO(build_xlsx(frame))), io.BytesIO()
    book.active["ZZ1000000"].number_format = "0.00"
    book.save(content)
    assert read_pairs(content.getvalue(), "a.xlsx")[0] == pairs


@pytest.mark.parametrize("name", WRITERS)
def test_read_corpus_integer_labels_have_integer_values(name, frame, read_content):
    corpus = read_content(WRITERS[name](frame.assign(label=[-1, 4] * 15)), name)
    assert repr(corpus.label_values) == "{'-1': -1, '4': 4}"
    assert corpus.name == name


@pytest.mark.parametrize("name", ["a.json", "json.txt", "a.xlsx", "a.parquet"])
@pytest.mark.parametrize("values", [(False, True), (0.5, 1.5), ("0", "1")])
def test_read_corpus_typed_file_keeps_label_type(name, values, frame, read_content):
    corpus = read_content(WRITERS[name](frame.assign(label=list(values) * 15)), name)
    assert repr(corpus.label_values) == repr({str(value): value for value in values})
