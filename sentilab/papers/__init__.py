"""One module per paper, each defining ``PAPER``. ``overview`` draws the pages that span them."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from sentilab.errors import require_choice

if TYPE_CHECKING:
    from sentilab.harness.paper import Paper


def names() -> list[str]:
    modules = [module.name for module in iter_modules(__path__) if not module.ispkg]
    return [name for name in modules if name != "overview"]


def load(name: str) -> "Paper":
    return import_module(f"{__name__}.{require_choice('paper', name, names())}").PAPER
