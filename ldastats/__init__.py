"""Discriminant analysis in the style of statsmodels, with proof that it agrees with R."""

from importlib import import_module
from typing import TYPE_CHECKING

from ldastats._version import VERSION

if TYPE_CHECKING:
    from ldastats.models import (
        KNN,
        LDA,
        PLSDA,
        QDA,
        KernelDiscriminant,
        LeastSquaresClassifier,
        MultinomialLogit,
        Perceptron,
        ShrunkenCentroids,
        compare,
        load,
        read_data,
    )

__version__ = VERSION
__all__ = [
    "KNN",
    "LDA",
    "PLSDA",
    "QDA",
    "KernelDiscriminant",
    "LeastSquaresClassifier",
    "MultinomialLogit",
    "Perceptron",
    "ShrunkenCentroids",
    "compare",
    "load",
    "read_data",
]
_SUBMODULES = ("datasets", "exceptions", "extend", "parity", "plots", "sklearn")


def __getattr__(name: str) -> object:
    # statsmodels takes a second to import, which `ldastats --help` should not wait for.
    if name in __all__:
        return getattr(import_module("ldastats.models"), name)
    if name in _SUBMODULES:
        return import_module(f"ldastats.{name}")
    raise AttributeError(f"module 'ldastats' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "__version__"]
