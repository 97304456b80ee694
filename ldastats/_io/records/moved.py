"""The classes that earlier releases' pickles name, and that are no longer where they were."""

import sys
from importlib import import_module
from importlib.util import find_spec
from pkgutil import resolve_name
from types import ModuleType

# Where each is now, or None if only its attributes are wanted, for a migration.
_MOVED = {
    "_core.affine:AffineFit": None,
    "_data.expressions:Variable": None,
    "_data.sample:Schema": None,
    "_render.page:Page": None,
    "models.lda_results:LDAResults": "models:LDAResults",
    "models.lda_results:LinearEstimate": None,
    "models.qda:QuadraticEstimate": None,
}


def admit_pickles(within: str = "") -> None:
    """Give each old name, or each of one package, its class or a stand-in."""
    for old, new in _MOVED.items():
        if not old.startswith(within):
            continue
        path, name = f"ldastats.{old}".split(":")
        if path not in sys.modules and find_spec(path) is None:
            sys.modules[path] = ModuleType(path)
        kind = resolve_name(f"ldastats.{new}") if new else type(name, (), {"__module__": path})
        vars(import_module(path)).setdefault(name, kind)
