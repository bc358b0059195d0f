"""Pretrained encoders: pinning a version, loading the model, and encoding long texts."""

import hashlib
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from math import ceil, isfinite
from pathlib import Path
from typing import Any

import numpy as np

from sentilab._utils.types import Array
from sentilab.errors import InputError

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
HOW_TO_INSTALL = "install sentilab's 'embeddings' extra"
_WEIGHTS = "weights-"  # marks a version that is a checksum of a model's weights
_PINNED = re.compile(f".+@({_WEIGHTS})?[0-9a-f]{{40}}")
_E5_NAME = re.compile(r"(^|[-_/])e5-(small|base|large)", re.IGNORECASE)
_MODEL_CARD_NAME = re.compile(r"^(?:- name|base_model):\s+(?:- )?(\S+)", re.MULTILINE)
_SPARE_TOKENS = 6  # for the special tokens, and a word that a chunk boundary cuts in two
_MIN_PREFIX_TOKENS = 2  # so that a text has the same chunks with and without E5's prefix


class EncoderLoadError(InputError, OSError):
    """Also an OSError, so that it is never stored as a method's result."""


def is_installed() -> bool:
    return find_spec("sentence_transformers") is not None


def pin_version(encoder: str) -> str:
    """Return ``name@version``: the hub's commit, or a checksum of a directory's files."""
    if _PINNED.fullmatch(encoder):
        return encoder
    if (directory := Path(encoder).expanduser()).is_dir():
        return f"{directory.resolve()}@{_hash_directory(directory)}"
    return f"{encoder}@{_resolve_hub_version(encoder)}"


@cache
def _resolve_hub_version(name: str) -> str:
    model = _create_model(name, revision=None)
    if commit := model.model_card_data.base_model_revision:
        return commit
    digest = hashlib.sha1()  # offline, sentence-transformers may not know the commit
    for weights in model.state_dict().values():
        digest.update(weights.float().cpu().numpy().tobytes())
    return _WEIGHTS + digest.hexdigest()


def _hash_directory(directory: Path) -> str:
    digest = hashlib.sha1()
    for file in sorted(directory.rglob("*")):
        is_hidden = any(part.startswith(".") for part in file.relative_to(directory).parts)
        if file.is_file() and not is_hidden:
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha1").digest())
    return digest.hexdigest()


def get_default_prefix(encoder: str) -> str:
    """E5 models were trained with a prefix. A directory's model card or hub name tells of one."""
    path = Path(encoder.rpartition("@")[0] or encoder)
    names = [path.name, *(part for part in path.parts if part.startswith("models--"))]
    if (model_card := path / "README.md").is_file():
        names += _MODEL_CARD_NAME.findall(model_card.read_text("utf-8", errors="replace"))
    return "query: " if any(map(_E5_NAME.search, names)) else ""


@lru_cache(maxsize=1)
def load_model(pinned_encoder: str) -> Any:
    name, _, version = pinned_encoder.rpartition("@")
    is_commit = not Path(name).is_dir() and not version.startswith(_WEIGHTS)
    if not is_commit and pin_version(name) != pinned_encoder:
        raise EncoderLoadError(f"The encoder {name} has changed since this pipeline was made.")
    return _create_model(name, revision=version if is_commit else None)


def _create_model(name: str, revision: str | None) -> Any:
    """Load a model. No code that comes with it is run."""
    if not is_installed():
        raise EncoderLoadError(f"A pretrained encoder needs PyTorch: {HOW_TO_INSTALL}.")
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(name, revision=revision)
    except MemoryError:
        raise
    except Exception as error:  # the hub's HTTP clients share no base class of errors
        cause = str(error).strip().partition("\n")[0]
        raise EncoderLoadError(f"The encoder {name} cannot be loaded: {cause}") from error


def encode_texts(model: Any, texts: Sequence[str], prefix: str) -> Array:
    """A text that is too long for the model is split into chunks, and gets their mean vector."""
    max_tokens = _get_chunk_capacity(model, prefix)
    chunks = [_split_text(model, text, max_tokens) for text in texts]
    prefixed = [prefix + chunk for text_chunks in chunks for chunk in text_chunks]
    vectors = model.encode(prefixed, batch_size=16, show_progress_bar=False)
    counts = np.array([len(text_chunks) for text_chunks in chunks])
    sums = np.add.reduceat(vectors, np.cumsum(counts) - counts)
    return (sums / counts[:, None]).astype(np.float32)


def _get_chunk_capacity(model: Any, prefix: str) -> float:
    """The number of tokens that fit after ``prefix`` and any default prompt of the model."""
    max_length = model.max_seq_length or np.inf
    if not isfinite(max_length):
        return max_length
    prompt = model.prompts.get(model.default_prompt_name) or ""
    prefix_tokens = max(_count_tokens(model, prompt + prefix), _MIN_PREFIX_TOKENS)
    if (capacity := max_length - prefix_tokens - _SPARE_TOKENS) < 1:
        raise InputError(f"prefix={prefix!r} leaves none of the encoder's {max_length} tokens.")
    return capacity


def _count_tokens(model: Any, text: str) -> int:
    return len(model.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


def _split_text(model: Any, text: str, max_tokens: float) -> list[str]:
    if len(text.encode()) <= max_tokens:  # no token is shorter than a byte
        return [text]
    if not model.tokenizer.is_fast:  # it gives no offsets
        return _bisect_text(model, text, max_tokens)
    options = {"add_special_tokens": False, "return_offsets_mapping": True, "verbose": False}
    spans = model.tokenizer(text, **options)["offset_mapping"]
    chunk_count = max(1, ceil(len(spans) / max_tokens))
    cuts = [spans[len(spans) * index // chunk_count][0] for index in range(1, chunk_count)]
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def _bisect_text(model: Any, text: str, max_tokens: float) -> list[str]:
    """Halve the text, at a space where there is one near the middle, until every part fits."""
    if len(text) < 2 or _count_tokens(model, text) <= max_tokens:
        return [text]
    space_index = text.rfind(" ", len(text) // 4 + 1, len(text) // 2 + 1)
    cut = space_index if space_index > 0 else len(text) // 2
    return _bisect_text(model, text[:cut], max_tokens) + _bisect_text(model, text[cut:], max_tokens)
