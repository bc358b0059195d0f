import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab import read_corpus
from sentilab.corpora import DataWarning
from sentilab.corpora.decoding import detect_encoding
from sentilab.errors import InputError

LEGACY = {
    "cp1250": ["Obsługa była miła, pokój czysty", "Śniadanie zimne, łóżko twarde"],
    "cp1251": ["Номер чистый, персонал вежливый", "Завтрак холодный и невкусный"],
    "cp1253": ["Το δωμάτιο ήταν καθαρό", "Το πρωινό ήταν κρύο"],
    "cp1254": ["Çalışanlar güler yüzlüydü", "Yemekler soğuktu, oda dağınıktı"],
    "gb18030": ["房间很干净，服务也很周到", "早餐是凉的，我们很失望"],
    "cp932": ["部屋がきれいで快適でした", "朝食が冷めていて残念でした"],
    "cp949": ["방이 깨끗하고 직원이 친절해요", "아침 식사가 너무 차가웠어요"],
}


def build_tsv(texts):
    rows = [(f"{texts[n % 2]} {n}", "ab"[n % 2]) for n in range(20)]
    return rows, "text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in rows)


@pytest.mark.parametrize("encoding", LEGACY)
def test_read_corpus_legacy_encoding_decodes_and_names_it(encoding, read_pairs):
    rows, content = build_tsv(LEGACY[encoding])
    actual, notes = read_pairs(content.encode(encoding))
    assert actual == rows
    assert f"read as {encoding}" in notes


@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), min_size=1))
def test_detect_encoding_valid_utf8_returns_utf8(text):
    assert detect_encoding(f"a text {text}".encode()) == "utf-8"


@pytest.mark.parametrize("texts", [LEGACY["cp1251"], ["It’s lovely", "Far too cold for us"]])
@pytest.mark.parametrize("bom", [b"", b"\xef\xbb\xbf"])
def test_read_corpus_utf8_with_invalid_byte_reports_line(texts, bom, read_pairs):
    _, content = build_tsv(texts)
    with pytest.raises(InputError, match="Line 22 is not valid utf-8.*encoding option"):
        read_pairs(bom + content.encode() + b"half \xbd price\ta\n")


@pytest.mark.parametrize("encoding", LEGACY)
def test_read_corpus_long_ascii_prefix_detects_legacy_encoding(encoding, read_pairs):
    english = [(f"The room was clean and the staff were kind {n}", "a") for n in range(900)]
    rows = english + build_tsv(LEGACY[encoding])[0]
    content = "text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in rows)
    assert read_pairs(content.encode(encoding))[0] == rows


def test_read_corpus_encoding_option_overrides_detection(read_pairs):
    rows, content = build_tsv(["Très agréable", "Hélas fermé"])
    actual, notes = read_pairs(content.encode("cp850"), encoding="cp850")
    assert actual == rows
    assert "Read as cp850" in notes
    assert read_pairs(content.encode("utf-8-sig"), encoding="utf-8", text="text")[0] == rows
    with pytest.raises(InputError, match="Unknown encoding 'klingon'"):
        read_pairs(content, encoding="klingon")


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(exist_ok=True, parents=True)
        (directory / name).write_bytes(content)


def test_read_corpus_directory_of_mixed_encodings_decodes_each_file(tmp_path):
    words = ["Да", "Очень хороший номер", "Всё чисто", "Уютно и тихо", "Рекомендую всем"]
    files = {f"up/{n}.txt": word.encode("cp1251") for n, word in enumerate(words)}
    files |= {"down/1.txt": "Déçu".encode(), "down/2.txt": "差".encode("utf-16"), "down/3.txt": b""}
    write_files(tmp_path, files)
    with pytest.warns(DataWarning, match="cp1251.*no text: file down/3.txt"):
        corpus = read_corpus(tmp_path)
    assert corpus.texts == ["Déçu", "差", *words]
    assert corpus.text_columns == ()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train/up/1.txt": b"Fine", "train/list.txt": b"1"}, "train/up is a nested directory"),
        ({"up/1.txt": b"Fine", "up/2.txt": b"%PDF-1.4\n\xe2\xe3"}, "up/2.txt.*application/pdf"),
        ({"up/1.txt": "Déjà très déçu".encode() + b"\xa3"}, "up/1.txt.*not valid utf-8"),
        ({"1.txt": b"Fine"}, "one subdirectory of text files per class"),
    ],
)
def test_read_corpus_invalid_directory_names_cause(files, message, tmp_path):
    write_files(tmp_path, files)
    with pytest.raises(InputError, match=message):
        read_corpus(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-16", "utf-32", "utf-8-sig"])
def test_read_corpus_unicode_directory_decodes_each_file(encoding, tmp_path):
    texts = ["A very good room", "Déjà vu, and clean", "Quiet at night"]
    write_files(tmp_path, {f"up/{n}.txt": text.encode(encoding) for n, text in enumerate(texts)})
    assert read_corpus(tmp_path).texts == texts


@pytest.mark.parametrize("output", ["sentilab-study", "results/first", "."])
def test_read_corpus_study_output_in_directory_is_ignored(output, tmp_path, monkeypatch):
    files = {"down/1.txt": b"Too cold", "up/1.txt": b"Warm bread"}
    files |= {f"{output}/report.html": b"<html>", f"{output}/sentilab-runs/written.log": b"1"}
    write_files(tmp_path / "reviews", files)
    monkeypatch.chdir(tmp_path / "reviews")
    corpus = read_corpus(".")
    assert (corpus.name, corpus.texts) == ("reviews", ["Too cold", "Warm bread"])
