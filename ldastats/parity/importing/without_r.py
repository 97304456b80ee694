"""Describing a bare MASS fit without R, in the form that r/saved.R and r/steps.R give."""

import numpy as np

from ldastats._messages import listing
from ldastats.exceptions import InputError, Option
from ldastats.parity.references.r_file import SEVERAL, RFile
from ldastats.parity.references.r_objects import RValue, read_objects
from ldastats.parity.references.replies import Reply
from ldastats.parity.references.scale import COMPONENTS

_MASS = ("lda", "qda")
_MODELS = (*_MASS, "train", "rfe", "workflow", "model_fit", "Learner", "glm", "multinom")
_PREPROCESSORS = (*COMPONENTS, "preProcess", "recipe", "dummyVars", "numeric")
_DEEPEST_LIST = 4
_LONGEST_CONSTANT = 20
_LONGEST_CALL = 300


def describe(file: RFile) -> Reply | None:
    """The description of a file's bare MASS fit, or None if it takes R to read this file."""
    try:
        contents = read_objects(file.path)
    except Exception:  # rdata raises many kinds of error for what it does not know
        return None
    chosen = contents if file.r_object is None else _named_object(contents, file)
    models = _objects_within(chosen, _MODELS)
    if len(models) > 1:
        raise file.fault(f"{SEVERAL}it holds the models {listing(list(models))}")
    fit = next(iter(models.values()), None)
    if fit is None or not fit.inherits(*_MASS):
        return None
    mass = _parameters(fit, file) | _formula_parts(fit)
    if "other" in mass.get("kinds", ()):  # a date or a time, which R tells apart
        return None
    constants = _constants(contents)
    others = _objects_within(contents, _PREPROCESSORS)
    steps = [_components_step(others.pop(name)) for name in _components_before(mass, others, file)]
    return {
        "package": ("MASS",),
        "mass": mass,
        "steps": steps,
        "components": steps[0] if steps else None,
        "from_caret": [not fit["xNames"].is_null and not fit["tuneValue"].is_null],
        "constants": constants,
        "beside": [_step_beside(name, other) for name, other in others.items()],
    }


def _named_object(contents: RValue, file: RFile) -> RValue:
    name = file.r_object or ""
    for key in [name] if name in dict(contents.items()) else name.split("$"):
        entries = contents.items()
        numbered = {str(place + 1): value for place, (_, value) in enumerate(entries)}
        choices = numbered | dict(entries)
        if key not in choices:
            names = listing([each for each, _ in entries if each]) or "unnamed"
            raise InputError(
                f"{file.name} has no object {name!r}. Its objects are {names}.",
                ("Correct ", Option("r_object"), "."),
            )
        contents = choices[key]
    return contents


def _objects_within(
    value: RValue, classes: tuple[str, ...], path: tuple[str, ...] = ()
) -> dict[str, RValue]:
    """The objects of some classes within nested lists, named by their paths, as "models$lda"."""
    if value.inherits(*classes) or ("numeric" in classes and value.type == "REAL"):
        return {"$".join(path): value}
    is_object = not value.attribute("class").is_null
    is_list = value.type in ("VEC", "LIST") and not value.inherits("data.frame", *_MODELS)
    if not is_list or len(path) >= _DEEPEST_LIST or (path and is_object):
        return {}
    objects: dict[str, RValue] = {}
    for place, (key, item) in enumerate(value.items()):
        objects |= _objects_within(item, classes, (*path, key or str(place + 1)))
    return objects


def _constants(contents: RValue) -> dict[str, Reply]:
    """The short vectors of a workspace, which a formula may name."""
    entries = contents.items() if contents.type == "LIST" else []
    return {
        name: value.tree()
        for name, value in entries
        if value.attribute("class").is_null
        and 1 <= np.size(value.texts() or value.numbers()) <= _LONGEST_CONSTANT
    }


def _parameters(fit: RValue, file: RFile) -> Reply:
    means = fit["means"].numbers()
    scaling = fit["scaling"].numbers()
    prior = fit["prior"].numbers().ravel()
    if means.ndim != 2 or scaling.ndim < 2 or len(prior) != len(means):
        raise file.fault("its means, scaling or prior are missing")
    call = fit["call"]
    parts: Reply = {
        "classes": fit["means"].dimnames(0),
        "names": fit["means"].dimnames(1),
        "counts": fit["counts"].numbers().ravel(),
        "prior": prior,
        "means": means,
        "call": (call.code()[:_LONGEST_CALL],),
        "arguments": tuple(key for key, _ in call.items()),
    }
    if call["method"].texts():
        parts["method"] = call["method"].texts()
    if fit.inherits("lda"):
        return parts | {"scaling": scaling, "svd": fit["svd"].numbers()}
    return parts | {"whiteners": scaling, "ldet": fit["ldet"].numbers()}


def _formula_parts(fit: RValue) -> Reply:
    terms = fit["terms"]
    if terms.is_null:
        return {}
    variables = terms.attribute("factors").dimnames(0) or ()
    classes = terms.attribute("dataClasses")
    labels = (classes.attribute("names").texts() or ())[: len(variables)]
    kinds = (classes.texts() or ())[: len(variables)]
    calls = terms.attribute("predvars")
    calls = terms.attribute("variables") if calls.is_null else calls
    columns = fit["means"].dimnames(1) or ()
    described = zip(calls.items()[1:], variables, kinds, strict=True)
    return {
        "formula": (terms.code(),),
        "variables": variables,
        "kinds": kinds,
        "factors": terms.attribute("factors").numbers(),
        "trees": [_variable(call, name, kind, columns) for (_, call), name, kind in described],
        "intercept": terms.attribute("intercept").numbers(),
        "levels": [fit["xlevels"][label].texts() for label in labels],
    }


def _variable(expression: RValue, name: str, kind: str, columns: tuple[str, ...]) -> Reply:
    """A variable's tree. A matrix that is one term, as in y ~ X, is made again from its columns."""
    tree = _with_columns(expression)
    if tree.get("call") == ("as.matrix",):
        tree = tree["args"][0]
    width = int(kind.partition("nmatrix.")[2] or 1)
    if "column" not in tree or width == 1:
        return tree
    suffixes = [column.removeprefix(name) for column in columns if column.startswith(name)][:width]
    is_numbered = suffixes == [str(place + 1) for place in range(width)]
    inputs = [name + suffix for suffix in suffixes] if is_numbered else suffixes
    return {
        "call": ("cbind",),
        "keys": tuple(suffixes),
        "args": [{"column": (column,)} for column in inputs],
    }


def _looks_up(expression: RValue) -> bool:
    """Whether it takes a part of a named object, and not of what some function returns."""
    if expression.type != "LANG":
        return False
    function, *arguments = (value for _, value in expression.items())
    if function.symbol() not in ("$", "[", "[["):
        return False
    return arguments[0].type != "LANG" or _looks_up(arguments[0])


def _with_columns(expression: RValue) -> Reply:
    """`d$x`, `d[["x"]]` and `d[, "x"]` mean the column x, since new rows are not called d."""
    if expression.type != "LANG":
        return expression.tree()
    function, *arguments = (value for _, value in expression.items())
    if not _looks_up(expression):
        return expression.tree() | {"args": [_with_columns(each) for each in arguments]}
    last = arguments[-1]
    if len(last.texts() or ()) == 1:
        return {"column": last.texts()}
    return {"column": (last.symbol() if function.symbol() == "$" else expression.code(),)}


def _columns_in(tree: Reply) -> set[str]:
    if "column" in tree:
        return set(tree["column"])
    return set().union(*map(_columns_in, tree.get("args", ())))


def _loadings(components: RValue) -> RValue:
    return components["rotation" if components.inherits("prcomp") else "loadings"]


def _components_before(mass: Reply, others: dict[str, RValue], file: RFile) -> list[str]:
    """The name of the principal components that supply every column of the fit, if any do."""
    needed = set(mass["names"] or ())
    if "formula" in mass:
        used = np.flatnonzero(mass["factors"].any(axis=1))
        needed = set().union(*(_columns_in(mass["trees"][number]) for number in used))
    suitable = [
        name
        for name, other in others.items()
        if other.inherits(*COMPONENTS)
        and needed
        and needed <= set(_loadings(other).dimnames(1) or ())
    ]
    if len(suitable) > 1:
        raise InputError(
            f"{file.name} cannot be used: it holds several sets of components that the model "
            f"could take, {listing(suitable)}.",
            "Save the model with its own, as list(pca = pca, lda = fit).",
        )
    return suitable


def _step_beside(name: str, other: RValue) -> Reply:
    kind = next((each for each in _PREPROCESSORS if other.inherits(each)), "numeric")
    is_components = kind in COMPONENTS
    columns = _loadings(other).dimnames(0) if is_components else other.attribute("names").texts()
    return {"name": (name,), "kind": (kind,), "columns": columns}


def _components_step(components: RValue) -> Reply:
    loadings = _loadings(components)
    rotation = loadings.numbers()

    def setting(name: str, default: float) -> np.ndarray:
        is_off = components[name].type == "LGL"
        return np.full(len(rotation), default) if is_off else components[name].numbers()

    return {
        "kind": ("components",),
        "columns": loadings.dimnames(0),
        "outputs": loadings.dimnames(1),
        "rotation": rotation,
        "centre": setting("center", 0.0),
        "scale": setting("scale", 1.0),
    }
