"""Python source that rebuilds an estimator."""

import sys
from inspect import signature
from typing import Any

from sentilab._utils.types import Estimator
from sentilab.harness.specification import specify

_HEAD = '"""The recommended pipeline. Fit it with pipeline.fit(texts, labels)."""'
_USER_CODE_NOTICE = '''"""The recommended pipeline is your own, and cannot be written out here.

Take it from the code that called run_study, or from the study's pipeline() method.
"""
'''
_CHANCE_DOCSTRING = '''"""The plain baseline. On the texts studied, nothing beats chance."""'''


def generate_source(pipeline: Estimator, beats_chance: bool = True) -> str:
    """Source that is known to rebuild the same pipeline, or else a note that there is none."""
    imports: set[str] = set()
    namespace: dict[str, Any] = {}
    try:
        code = _format_expression(pipeline, imports, "")
        head = _HEAD if beats_chance else _CHANCE_DOCSTRING
        text = "\n".join([head, "", *sorted(imports), "", f"pipeline = {code}", ""])
        exec(text, namespace)
    except (AttributeError, LookupError, NameError, TypeError, ValueError):
        return _USER_CODE_NOTICE
    is_same = specify(namespace["pipeline"]).digest == specify(pipeline).digest
    return text if is_same else _USER_CODE_NOTICE


def _format_expression(value: Any, imports: set[str], indent: str) -> str:
    def format_brackets(opening: str, parts: list[tuple[str, Any]], closing: str) -> str:
        items = [
            prefix + _format_expression(part, imports, indent + "    ") for prefix, part in parts
        ]
        if len(indent) + len(opening) + len(", ".join(items)) < 72:
            return opening + ", ".join(items) + "," * (opening == "(" and len(items) == 1) + closing
        return (
            opening + "".join(f"\n{indent}    {item}," for item in items) + f"\n{indent}{closing}"
        )

    if isinstance(value, dict):
        return format_brackets("{", [(f"{key!r}: ", part) for key, part in value.items()], "}")
    if isinstance(value, list | tuple):
        opening, closing = "[]" if isinstance(value, list) else "()"
        return format_brackets(opening, [("", part) for part in value], closing)
    if hasattr(value, "__name__"):
        return _add_import(value, imports)
    if value is None or isinstance(value, str | int | float):
        return repr(value)
    # Estimators, splitters, optimisers and dimensions all keep their arguments as attributes.
    changed = []
    for name, parameter in signature(type(value)).parameters.items():
        argument = getattr(value, name)
        if parameter.kind is parameter.VAR_KEYWORD:
            changed += [(f"{keyword}=", part) for keyword, part in argument.items()]
        elif repr(argument) != repr(parameter.default):
            changed.append((f"{name}=", argument))
    return format_brackets(f"{_add_import(type(value), imports)}(", changed, ")")


def _add_import(definition: Any, imports: set[str]) -> str:
    """Import a class or function from the outermost package that offers it."""
    parts, name = definition.__module__.split("."), definition.__name__
    modules = (".".join(parts[: depth + 1]) for depth in range(len(parts)))
    for module in modules:
        if module != "__main__" and getattr(sys.modules[module], name, None) is definition:
            imports.add(f"from {module} import {name}")
            return name
    raise LookupError(name)
