"""The specification of an arm: JSON data that determines its results, given the package source.

Code is represented by its name and is never inspected. So a specification is complete only if it
names nothing but sentilab, scikit-learn, SciPy and NumPy. Anything else is *user code*.
"""

import json
import sys
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from hashlib import sha256
from inspect import signature
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from sentilab._utils.types import Params
from sentilab.corpora.registry import Source, corpus_source, registry
from sentilab.harness.arms import Arm
from sentilab.harness.datasets import Dataset
from sentilab.text import Embedder, Tokeniser, encoders
from sentilab.text.recipes import LEXICONS

KNOWN_PACKAGES = ("sentilab", "sklearn", "scipy", "numpy")
# These cannot change a result.
_IGNORED_PARAMETERS = {
    *("n_jobs", "verbose", "memory", "progress", "checkpoint", "cache"),
    "_default_test_size",
}
_PLAIN_TYPES = (type(None), bool, int, float, str)


def hash_json(data: Any) -> str:
    """Hash JSON data. The order of keys counts, as it does in a search space."""
    return sha256(json.dumps(data).encode()).hexdigest()[:16]


@dataclass
class Specification:
    """The JSON form of a value, and what was found in it."""

    data: Any = None
    has_user_code: bool = False
    components: list[Any] = field(default_factory=list)  # every instance, at any depth

    @cached_property
    def digest(self) -> str:
        return hash_json(self.data)

    def find_components(self, kind: type) -> list[Any]:
        return [component for component in self.components if isinstance(component, kind)]

    def list_lexicons(self) -> dict[str, Source]:
        """The stop lists and WordNet, as far as the recipes in the value read them."""
        recipes = {tokeniser.recipe for tokeniser in self.find_components(Tokeniser)}
        names = {name for recipe in recipes for name in LEXICONS.get(recipe, ())}
        return {name: registry().lexicons[name] for name in sorted(names)}

    def encode(self, value: Any) -> Any:
        """Convert ``value`` to JSON data, and note its components and any user code."""
        if type(value) in _PLAIN_TYPES:
            return value
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist() if value.dtype.kind in "biuf" else self.encode(value.tolist())
        if isinstance(value, bytes):
            return {"sha256": sha256(value).hexdigest()}
        if isinstance(value, slice | range):
            return repr(value)
        if isinstance(value, Mapping | Set | list | tuple):
            self.has_user_code |= type(value).__module__ != "builtins"
            return self._encode_collection(value)
        if hasattr(value, "__qualname__") or isinstance(value, np.ufunc):
            return {"name": self._encode_name(value)}
        self.components.append(value)
        return {"class": self._encode_name(type(value)), "parameters": self._encode_state(value)}

    def _encode_collection(self, values: Any) -> Any:
        if isinstance(values, Set):
            return sorted(map(self.encode, values), key=json.dumps)
        if not isinstance(values, Mapping):
            return [self.encode(value) for value in values]
        if all(type(key) is str for key in values):
            return {key: self.encode(value) for key, value in values.items()}
        return {"items": self.encode(list(values.items()))}

    def _encode_name(self, definition: Any) -> str:
        """Name a class or a function. Only NumPy and SciPy reuse a name in several modules."""
        module, name = getattr(definition, "__module__", None) or "", definition.__name__
        package = module.partition(".")[0]
        is_importable = getattr(sys.modules.get(module), name, None) is definition
        self.has_user_code |= not (package in KNOWN_PACKAGES and is_importable)
        return f"{module}.{name}" if package in ("numpy", "scipy") else name

    def _encode_state(self, value: Any) -> Any:
        if isinstance(value, FrozenEstimator) or not hasattr(value, "__dict__"):
            self.has_user_code = True  # its state is not in its parameters
            return repr(value)
        if isinstance(value, partial):
            return self.encode([value.func, value.args, value.keywords])
        if hasattr(value, "rvs") and hasattr(value, "dist"):  # a SciPy distribution
            return self.encode([type(value.dist), value.args, value.kwds])
        return self.encode(_get_parameters(value))


def specify(value: Any) -> Specification:
    specification = Specification()
    specification.data = specification.encode(value)
    return specification


def specify_arm(arm: Arm, code_version: str | None = None) -> Specification:
    """Specify everything that the runs of ``arm`` share. ``code_version`` stands for user code."""
    specification = specify(
        {
            "pipeline": arm.pipeline,
            "splitter": arm.splitter,
            "measure": arm.measure,
            "shuffled": arm.shuffled,
            "seed": arm.seed,
            "may_fail": arm.may_fail,
        }
    )
    lexicons = specification.list_lexicons()
    specification.data |= {
        "data": specify_dataset(arm.data),
        "lexicons": {name: _list_checksums(source) for name, source in lexicons.items()},
    }
    if specification.has_user_code:
        # Two functions may have one name, so the arm's labels tell them apart.
        labels = specify({"method": arm.method, **arm.tags}).data
        specification.data |= {"code_version": code_version, "labels": labels}
    return specification


def specify_dataset(data: Dataset) -> Params:
    if data.own is not None:
        return {"checksum": data.checksum, "size": data.size}
    return {
        "corpus": data.name,
        "checksums": _list_checksums(corpus_source(data.name)),
        "size": data.size,
        "polar": data.polar,
        "balanced": data.balanced,
        "bootstrap_from": data.bootstrap_from,
    }


def _list_checksums(source: Source) -> list[str]:
    return [file.checksum for file in source.files]


def _get_parameters(value: Any) -> Params:
    """Get an estimator's parameters, or another object's attributes, sorted by name."""
    kind: Any = type(value)
    is_known = kind.__module__.partition(".")[0] in KNOWN_PACKAGES
    parameters = vars(value)
    if hasattr(value, "get_params"):
        output_config = {k: v for k, v in parameters.items() if k == "_sklearn_output_config"}
        parameters = value.get_params(deep=False) | output_config
    elif not is_known:  # its other attributes may be large or cyclic
        parameters = {k: v for k, v in parameters.items() if _is_plain_data(v)}
    if isinstance(value, Embedder) and encoders.is_installed():
        parameters["encoder"] = encoders.pin_version(str(value.encoder))

    defaults = _get_sklearn_defaults(kind)
    return {
        name: parameter
        for name, parameter in sorted(parameters.items())
        if not (is_known and name in _IGNORED_PARAMETERS)
        and not (name in defaults and _is_default(parameter, defaults[name]))
    }


@cache
def _get_sklearn_defaults(kind: Any) -> Params:
    """These are omitted from a specification, because each release adds and renames some."""
    if not str(getattr(kind.__init__, "__module__", None)).startswith("sklearn."):
        return {}
    return {name: parameter.default for name, parameter in signature(kind).parameters.items()}


def _is_default(value: Any, default: Any) -> bool:
    return type(value) is type(default) and repr(value) == repr(default)


def _is_plain_data(value: Any) -> bool:
    if type(value) in (list, tuple, set, frozenset, dict):
        return all(map(_is_plain_data, value.items() if isinstance(value, dict) else value))
    return type(value) in _PLAIN_TYPES or isinstance(value, np.generic | np.ndarray)
