"""``Embedder`` on a stub model. ``tests/encoder`` has the real one."""

import re
import sqlite3
import sys
from collections import Counter
from contextlib import closing
from functools import partial
from hashlib import sha256
from types import SimpleNamespace
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sentilab import run_study
from sentilab.errors import InputError
from sentilab.paths import get_embedding_directory
from sentilab.study.entrants import ComparisonConfig
from sentilab.text import Embedder, encoders


def tokenise_words(has_offsets, text, **_):
    spans = [word.span() for word in re.finditer(r"\S+", text)]
    return {"input_ids": spans} | ({"offset_mapping": spans} if has_offsets else {})


class WordVectors:
    """A word is a token, and a text is the mean of its words' random vectors."""

    max_seq_length = 18

    default_prompt_name = None

    def __init__(self, is_fast=True):
        self.encoded_texts, self.prompts = Counter(), {}
        self.tokenizer = partial(tokenise_words, is_fast)
        self.tokenizer.is_fast = is_fast

    def encode(self, texts, **_):
        self.encoded_texts.update(texts)
        assert all(len(text.split()) <= self.max_seq_length for text in texts)
        return np.array([compute_mean_vector(text) for text in texts])


def compute_mean_vector(text):
    seeds = [crc32(word.encode()) for word in text.split()] or [0]
    return np.mean([np.random.default_rng(seed).normal(size=16) for seed in seeds], axis=0)


@pytest.fixture
def model(monkeypatch):
    model = WordVectors()
    monkeypatch.setattr(encoders, "is_installed", lambda: True)
    monkeypatch.setattr(encoders, "load_model", lambda _: model)
    return model


@pytest.fixture
def model_directory(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "weights").write_text("1")
    return tmp_path / "model"


def test_embedder_centres_on_fitted_texts_and_normalises(model, model_directory):
    fitted, new = ["a b", "c", "a b", ""], ["d e \ud83d"]
    expected = compute_mean_vector("d e ?") - np.mean(
        list(map(compute_mean_vector, fitted)), axis=0
    )
    (actual,) = Embedder(model_directory).fit(fitted).transform(new)
    np.testing.assert_allclose(actual, expected / np.linalg.norm(expected), atol=1e-6)


@given(st.integers(1, 200))
def test_encode_texts_long_text_is_chunked_evenly(length):
    model, words = WordVectors(), [f"w{n}" for n in range(length)]
    encoders.encode_texts(model, [" ".join(words)], "")
    chunks = [chunk.split() for chunk in model.encoded_texts]
    assert [word for chunk in chunks for word in chunk] == words
    assert np.ptp(list(map(len, chunks))) <= 1


@given(st.integers(1, 200), st.integers(0, 11), st.booleans())
def test_encode_texts_chunks_fit_beside_prefix(length, prefix_length, has_offsets):
    model, words = WordVectors(has_offsets), [f"w{n}" for n in range(length)]
    encoders.encode_texts(model, [" ".join(words)], "task " * prefix_length)
    chunks = [
        chunk.removeprefix("task " * prefix_length) for chunk in model.encoded_texts.elements()
    ]
    assert sorted("".join(chunks)) == sorted(" ".join(words))


def test_encode_texts_prefix_longer_than_model_raises():
    with pytest.raises(InputError, match="leaves none of the encoder's 18 tokens"):
        encoders.encode_texts(WordVectors(), ["text"], "task " * 12)


def test_embedder_feature_names_match_columns(model, model_directory):
    embedder = Embedder(model_directory).set_output(transform="pandas")
    assert list(embedder.fit_transform(["a", "b"])) == [f"embedder{n}" for n in range(16)]


@pytest.mark.parametrize(
    ("path", "model_card", "expected"),
    [
        ("models--intfloat--e5-small-v2/snapshots/abc", "", "query: "),
        ("local", "---\nmodel-index:\n- name: e5-small-v2\n---", "query: "),
        ("local", "---\nbase_model:\n- intfloat/e5-base\n---", "query: "),
        ("e5-small-trials/local", "It beats e5-small-v2.", ""),
    ],
)
def test_default_prefix_of_local_directory(path, model_card, expected, model, tmp_path):
    (tmp_path / path).mkdir(parents=True)
    (tmp_path / path / "README.md").write_text(model_card)
    assert encoders.get_default_prefix(encoders.pin_version(str(tmp_path / path))) == expected


def test_default_study_continues_after_any_hub_error(monkeypatch):
    def refuse_connection(*_, **__):
        raise type("ProxyError", (Exception,), {})("403 Forbidden")

    library = SimpleNamespace(SentenceTransformer=refuse_connection)
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    monkeypatch.setattr(encoders, "is_installed", lambda: True)
    entries = ComparisonConfig()
    assert not any(entrant.has_encoder for entrant in entries.entrants())
    assert "403 Forbidden" in entries.encoder_error


def test_embedder_cache_is_keyed_by_model_and_prefix(model, model_directory):
    for _ in range(2):
        Embedder(model_directory).fit(["secret words"])
    assert model.encoded_texts == {"secret words": 1}
    Embedder(model_directory, prefix="p: ").fit(["secret words"])
    (model_directory / "weights").write_text("2")
    Embedder(model_directory).fit(["secret words"])
    assert model.encoded_texts == {"secret words": 2, "p: secret words": 1}
    assert not any(b"secret" in file.read_bytes() for file in get_embedding_directory().iterdir())


@pytest.mark.parametrize(("prefix", "encoded_count"), [("", 1), ("p: ", 3)])
def test_embedder_reuses_legacy_cache_of_same_encoder(
    prefix, encoded_count, model, model_directory
):
    texts = ["a", "b c", "d e f"]
    get_embedding_directory().mkdir()
    with (
        closing(sqlite3.connect(get_embedding_directory() / f"{'0a' * 8}.sqlite")) as database,
        database,
    ):
        database.execute("CREATE TABLE vectors (key PRIMARY KEY, vector)")
        for text in texts:
            row = (
                sha256(text.encode()).digest(),
                compute_mean_vector(text).astype(np.float32).tobytes(),
            )
            database.execute("INSERT INTO vectors VALUES (?, ?)", row)
    actual = Embedder(model_directory, prefix=prefix).fit_transform(texts)
    assert len(model.encoded_texts) == encoded_count
    expected = Embedder(model_directory, prefix=prefix, cache=False).fit_transform(texts)
    np.testing.assert_allclose(actual, expected)


def test_embedder_cache_is_optional_and_corrupt_file_raises(model, model_directory):
    Embedder(model_directory, cache=False).fit(["a"])
    assert not get_embedding_directory().exists()
    Embedder(model_directory).fit(["a"])
    next(get_embedding_directory().iterdir()).write_bytes(b"x" * 200)
    with pytest.raises(InputError, match="sqlite cannot be used"):
        Embedder(model_directory).fit(["a"])


@pytest.mark.parametrize("texts", ["one text", [], [None], pd.DataFrame({"text": ["a"]})])
def test_embedder_input_other_than_string_list_raises(texts, model, model_directory):
    with pytest.raises(InputError, match="list of one or more strings"):
        Embedder(model_directory).fit(texts)


@pytest.mark.parametrize(
    ("name", "prefix"),
    [("intfloat/e5-small-v2", "query: "), ("x/multilingual-e5-base", "query: "), ("gte5", "")],
)
def test_default_prefix_is_set_only_for_e5(name, prefix):
    assert encoders.get_default_prefix(f"{name}@{'e5' * 20}") == prefix


def test_study_encodes_each_text_once_per_model(model, model_directory, tmp_path):
    rows = [(f"{word} n{n} m{n}", word) for word in ("fine", "poor") for n in range(30)]
    options = {"out": tmp_path / "out", "encoder": model_directory, "n_jobs": 1}
    options |= {"methods": "embed,embed-combined", "text": 0, "label": 1}
    study = run_study(pd.DataFrame(rows), **options)
    assert model.encoded_texts == {text: 1 for text, _ in rows}
    assert study.results.set_index("method").at["embed", "n_features"] == 16
    assert not study.smallest["method"].startswith("embed")
    (model_directory / "weights").write_text("2")
    run_study(pd.DataFrame(rows), **options)
    assert set(model.encoded_texts.values()) == {2}


def test_study_pins_user_embedder_without_mutating_it(model, model_directory):
    user_pipeline = make_pipeline(Embedder(model_directory), LinearSVC())
    (_, entrant) = ComparisonConfig(methods={"mine": user_pipeline}).entrants()
    assert entrant.pipeline[0].encoder == encoders.pin_version(str(model_directory))
    assert user_pipeline[0].encoder == model_directory


def test_study_without_embeddings_extra_raises(tmp_path):
    for options in {"methods": "embed"}, {"encoder": "any/name"}:
        with pytest.raises(InputError, match="'embeddings' extra"):
            run_study("rotten-tomatoes", out=tmp_path, **options)
