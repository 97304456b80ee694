"""A release's public names, signatures and flags, as plain data."""

import contextlib
import inspect
import io
import re
from importlib import import_module

MODULES = ["", ".models", ".datasets", ".exceptions", ".parity", ".plots", ".sklearn"]
RETURNED = {
    "ldastats._render.summary": "Summary",
    "ldastats.inference.confusion": "Confusion",
    "ldastats.inference.contrasts": "Prediction",
    "ldastats.inference.evaluation": "Evaluation",
    "ldastats.models.log_odds": "Equation",
    "ldastats.models.selection": "Stepwise",
}


def parameters(function):
    """Each parameter's kind, its place if it can be given by place, and its default."""
    described = {}
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        described[parameter.name] = {}
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            described[parameter.name]["place"] = place
        if parameter.default is not parameter.empty:
            described[parameter.name]["default"] = repr(parameter.default)
    return described


def _is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("ldastats")


def _class(kind):
    described = {}
    for name in dir(kind):
        if not name.startswith("_"):
            member = getattr(kind, name)
            if inspect.isroutine(member) and _is_ours(member):
                described[name] = parameters(member)
            elif isinstance(member, property) or inspect.isroutine(member):
                described[name] = {}
    if hasattr(kind, "fit"):
        described["__init__"] = parameters(kind.__init__)
    if issubclass(kind, Exception):
        return {base.__name__: {} for base in kind.__mro__}
    return described


def names():
    described = {}
    for suffix in MODULES:
        module = import_module(f"ldastats{suffix}")
        for name in getattr(module, "__all__", dir(module)):
            value = getattr(module, name)
            is_helper = suffix == ".exceptions" and inspect.isfunction(value)
            if not name.startswith("_") and _is_ours(value) and not is_helper:
                describe = _class if inspect.isclass(value) else parameters
                described[f"ldastats{suffix}.{name}"] = describe(value)
    for module, name in RETURNED.items():
        described[name] = _class(getattr(import_module(module), name))
    return described


def flags():
    from ldastats.cli import main

    described = {}
    for command in ("", "fit", "predict", "audit", "parity", "doctor"):
        with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
            main([*command.split(), "--help"])
        listed = re.findall(r"(?:^  |, )(--?[a-z][\w-]*)(?: \{(.*?)\})?", text.getvalue(), re.M)
        described[command] = {
            flag: {choice: {} for choice in choices.split(",") if choice}
            for flag, choices in listed
        }
    return described
