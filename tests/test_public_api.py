"""Every public name is documented and typed, and is in the API reference."""

import inspect
import re
from functools import cached_property
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from types import UnionType
from typing import Any, Union, get_args, get_origin

import pytest

import ldastats
from ldastats import _registry
from ldastats._render.summary import Summary
from ldastats._render.summary_table import SummaryTable
from ldastats.fitting.equation import DiscriminantEquation
from ldastats.fitting.options import declarations
from ldastats.inference.confusion import Confusion
from ldastats.inference.contrasts import Prediction
from ldastats.inference.cutoffs import Cutoff
from ldastats.inference.evaluation import Evaluation
from ldastats.inference.repeats import FoldEvaluation
from ldastats.models.log_odds import Equation
from ldastats.models.selection import Stepwise
from ldastats.resampling.bootstrap import Bootstrap
from ldastats.resampling.permutation import PermutationTest

MODULES = ["cli", "datasets", "exceptions", "extend", "models", "parity", "plots", "sklearn"]
MODULES += ["pytest_plugin"]
# Users are handed these and never make them, so their constructors are not public.
RETURNED = [Confusion, Equation, Evaluation, Prediction, Stepwise, Summary, SummaryTable]
RETURNED += [Bootstrap, DiscriminantEquation]
RETURNED += [Cutoff, FoldEvaluation]
RETURNED += [PermutationTest]
MOST_ANY = 8


def is_ours(value):
    return getattr(value, "__module__", "").startswith("ldastats")


def exported():
    modules = [ldastats, *(import_module(f"ldastats.{name}") for name in MODULES)]
    values = [getattr(module, name) for module in modules for name in module.__all__]
    return list(dict.fromkeys([*filter(callable, values), *RETURNED]))


def members(kind):
    """The public methods and properties that a class has from this package, by their owner."""
    for owner in filter(is_ours, kind.__mro__):
        for name, member in vars(owner).items():
            function = inspect.unwrap(getattr(member, "__func__", member))
            is_member = inspect.isfunction(function) or is_property(member)
            if is_member and not name.startswith("_"):
                yield f"{owner.__module__}.{owner.__name__}.{name}", function


def is_property(value):
    return isinstance(value, property | cached_property)


def public_api():
    api = {}
    for value in exported():
        api[f"{value.__module__}.{value.__name__}"] = value
        if inspect.isclass(value):
            api.update(members(value))
    return api


API = public_api()


def sections(value):
    parts = re.split(r"^(\w[\w ]*)\n-{3,}$", inspect.cleandoc(value.__doc__), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def parameters(value):
    if is_property(value):
        return []
    if inspect.isclass(value):
        value = value.__new__ if issubclass(value, str) else value.__init__
    given = inspect.signature(value).parameters.values()
    return [parameter for parameter in given if parameter.name not in ("self", "cls")]


def described_parameters(value):
    headings = re.findall(r"^(\S.*?)(?: : .*)?$", sections(value).get("Parameters", ""), re.M)
    return {name.strip(" *") for heading in headings for name in heading.split(",")}


def test_the_walk_reaches_every_kind_of_name():
    assert {
        "ldastats.models.lda.LDA",
        "ldastats.models.saving.load",
        "ldastats.models.model.Classifier.from_formula",
        "ldastats.models.gaussian.results.GaussianResults.box_m",
        "ldastats.models.log_odds.LogOddsResults.f_test",
        "ldastats.sklearn.LDAClassifier.transform",
    } <= set(API)


def test_every_name_has_a_docstring():
    assert [name for name, value in API.items() if not value.__doc__] == []


def test_parameters_that_are_described_are_the_real_ones():
    for name, value in API.items():
        if "Parameters" in sections(value):
            assert described_parameters(value) == {each.name for each in parameters(value)}, name


@pytest.mark.parametrize("kind", _registry.commands().values(), ids=_registry.commands())
def test_fit_has_the_declared_options_with_their_defaults(kind):
    given = inspect.signature(kind.model_type.fit).parameters
    for name, declared in declarations(kind.estimator_type).items():
        if declared.flag and name in given and name != "baseline":  # which it takes as a label
            assert given[name].default == declared.default, name


def accepts_anything(annotation):
    """Whether it is missing, is `Any`, or is a union with `Any`. An array of `Any` is a type."""
    if isinstance(annotation, str):
        return "Any" in annotation.split(" | ")
    if get_origin(annotation) in (Union, UnionType):
        return Any in get_args(annotation)
    return annotation in (Any, inspect.Parameter.empty)


def test_parameters_have_real_types():
    untyped = [
        f"{name}({parameter.name})"
        for name in API
        for parameter in parameters(API[name])
        if accepts_anything(parameter.annotation)
    ]
    assert len(untyped) <= MOST_ANY, untyped


def test_the_reference_lists_every_name():
    pages = (Path(__file__).parents[1] / "docs" / "api").glob("*.md")
    text = "\n".join(page.read_text("utf-8") for page in pages)
    listed = set()
    for path in re.findall(r"^::: (\S+)", text, re.MULTILINE):
        entry = resolve_name(path)
        names = entry.__all__ if inspect.ismodule(entry) else []
        listed |= {id(entry), *(id(getattr(entry, name)) for name in names)}
    assert [value for value in exported() if id(value) not in listed] == []
