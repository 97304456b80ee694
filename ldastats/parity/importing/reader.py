"""Reading a model that was saved in R into Python."""

import re
from collections.abc import Mapping, Sequence
from typing import cast

from ldastats import _registry
from ldastats._data.containers import Label
from ldastats._data.sample import Source
from ldastats._data.schema import Schema
from ldastats._io.writing import PathLike
from ldastats._messages import listing, warn
from ldastats.exceptions import DataWarning, InputError, Note, Option, UnavailableError
from ldastats.fitting.procedure import FitRecord, Procedure
from ldastats.fitting.training import Training
from ldastats.models import Results
from ldastats.models.saving import results_of
from ldastats.parity.importing import without_r
from ldastats.parity.importing.columns import BY_HAND
from ldastats.parity.importing.translation import Translation, translate
from ldastats.parity.options import TIMEOUT
from ldastats.parity.r.session import RUnavailable, explain
from ldastats.parity.references.columns import places_of_labels
from ldastats.parity.references.description import MAY_LACK_PREPROCESSING
from ldastats.parity.references.mass_model import MassModel
from ldastats.parity.references.r_file import RFile
from ldastats.parity.references.replies import Reply
from ldastats.parity.references.scale import lost_by_caret, missing_step

_WHOLE_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)")
_TRUTH_VALUES = {"FALSE": False, "TRUE": True}


def read_r_model(
    path: PathLike,
    *,
    r_object: str | None = None,
    labels: Mapping[Label, Label] | None = None,
    rename: Mapping[str, str] | None = None,
    contrasts: Mapping[str, str] | None = None,
    trusted: bool = False,
) -> Results:
    """Read a discriminant or a logit that R saved, as results that predict in Python.

    The fit is that of `MASS::lda`, `MASS::qda`, `nnet::multinom` or a binomial `glm`: bare, after
    `prcomp`, or inside a model of caret, parsnip, workflows or mlr3. Its formula, imputation,
    scaling, components and other known steps carry over, so the results take the raw columns.
    `save` or `export` them for use where there is no R.

    A bare fit of MASS is read without R. Any other file is opened in R.

    Parameters
    ----------
    path : str or path
        Written by `saveRDS` or `save`. The model may be inside a list.
    r_object : str, optional
        Which model to read, if the file holds several: such as "fit" or "models$lda".
    labels : mapping, optional
        R's class for each label that the results should have instead, as in an audit:
        ``{0: "No", 1: "Yes"}``. Without it the classes are R's, which are always text.
    rename : mapping, optional
        R's name for each column that has another in Python: ``{"sepal_length": "Sepal.Length"}``.
    contrasts : mapping, optional
        "contr.sum", "contr.helmert" or "contr.SAS" by factor, where an error asks for it.
    trusted : bool
        Whether to open a file that holds code, as a model of caret or tidymodels does. Such a
        file can do anything that you can. A bare fit of known functions needs no trust.

    Returns
    -------
    Results
        They hold no rows, and have no standard errors.

    Raises
    ------
    InputError
        If the file holds no such model or several, a step that cannot be carried over, a fit
        that lacks its preprocessing, or code that is not trusted.
    UnavailableError
        If the file needs R, and R cannot be started.

    Warns
    -----
    DataWarning
        If preprocessing may be missing, or if the classes are text that spells numbers.

    Notes
    -----
    In R: ``predict(readRDS(path), rows)``.

    Examples
    --------
    >>> from importlib.resources import files
    >>> from ldastats import datasets, parity
    >>> path = files("ldastats.parity") / "data" / "iris_lda.rds"  # lda(Species ~ ., iris)
    >>> res = parity.read_r_model(path)
    >>> res.predict(datasets.load("iris").iloc[[70]]).round(3)
        setosa  versicolor  virginica
    70     0.0       0.253      0.747
    """
    file = RFile.at(path, r_object, trusted=trusted)
    description = without_r.describe(file) or _described_by_r(file)
    if lack := missing_step(description, file.name) or lost_by_caret(description, file.name):
        raise InputError(lack)
    saved = description["mass"] and MassModel.of(description["mass"], contrasts or {})
    parts = saved.parts if saved else description["fitted_logit"]
    model = translate(description, saved, rename or {})
    classes = _classes(parts["classes"], labels or {})
    schema = Schema(model.response, classes, parts["counts"], model.design, "drop")
    no_rows = Note("a model read from R holds none.", "Pass rows to predict() or confusion().")
    training = Training(schema, Source(no_rows), parts["prior"], prior_given=saved is not None)
    if saved is None:
        name, estimate = "Logit from R", cast(object, model.folding.logit(parts))
    elif saved.model == "lda":
        name, estimate = "LDA from R", model.folding.linear(parts)
    else:
        name, estimate = "QDA from R", model.folding.quadratic(parts)
    kind = _registry.named(name)
    notes = [*_remarks(description, model, parts), *_doubts(description)]
    if not labels:
        notes += _classes_are_text(parts["classes"])
    procedure = Procedure(kind.estimator_type())
    return results_of(kind, FitRecord(procedure, training, estimate, tuple(notes), training))


def _described_by_r(file: RFile) -> Reply:
    try:
        description, _ = file.call("describe_for_import", TIMEOUT)
    except RUnavailable as error:
        raise UnavailableError(
            f"{file.name} holds no bare MASS fit that can be read without R. {explain(error)}",
            "Read it where there is R, save the results, and load those here.",
        ) from None
    if description["mass"] is None and description["fitted_logit"] is None:
        raise InputError(
            f"The model in {file.name} is {description['method'][0]}, and only lda, qda, multinom "
            "and a glm of the logit link can be read.",
            BY_HAND,
        )
    return description


def _classes(theirs: Sequence[str], labels: Mapping[Label, Label]) -> tuple[Label, ...]:
    """Python's label for each of R's classes."""
    pairs = list(labels.items())
    # {"0": 0} can only mean that R's "0" is to be 0, although it is written from R to Python.
    if set(labels) <= set(theirs) and not set(labels.values()) <= set(theirs):
        pairs = [(ours, in_r) for in_r, ours in pairs]
    places = places_of_labels([in_r for _, in_r in pairs], theirs)
    mapped = {place: ours for (ours, _), place in zip(pairs, places, strict=True)}
    classes = tuple(mapped.get(place, label) for place, label in enumerate(theirs))
    blank = [label for label in classes if isinstance(label, str) and not label.strip()]
    if blank:
        raise InputError(
            "One of R's classes is blank, so a prediction of it would look like no prediction.",
            ("Give it a label, as with ", Option("labels", {"blank": blank[0]}), "."),
        )
    if len(set(classes)) < len(classes) or len(mapped) < len(pairs):
        raise InputError(
            (Option("labels"), " does not give each class a label of its own."),
            "Map them one to one.",
        )
    return classes


def _remarks(description: Reply, model: Translation, parts: Reply) -> list[Note]:
    package = description["package"][0]
    origin = "R" if package == "MASS" else f"R's {package}"
    notes = [Note(f"Read from {origin}: {parts['call'][0]}")]
    if any(step["kind"][0] != "formula" for step in description["steps"] or ()):
        notes.append(Note("R's preprocessing is part of this model, so give it the raw columns."))
    for name, value in model.constants.items():
        notes.append(Note(f"The formula's {name} is taken to be {value!r}, as saved in the file."))
    for name, value in model.design.defaults.items():
        notes.append(
            Note(f"Where rows have no column {name}, it is {value!r}, as saved in the file.")
        )
    return notes


def _doubts(description: Reply) -> list[Note]:
    if not description["from_caret"][0]:
        return []
    remedy = "Save the whole result of train(), so that any preprocessing is read too."
    return [warn(DataWarning, MAY_LACK_PREPROCESSING, remedy)]


def _classes_are_text(classes: Sequence[str]) -> list[Note]:
    """R keeps no sign of whether its response was numbers, truth values or text."""
    labels: dict[int, str]
    if set(classes) == set(_TRUTH_VALUES):
        labels = {_TRUTH_VALUES[label]: label for label in classes}
    elif all(map(_WHOLE_NUMBER.fullmatch, classes)):
        labels = {int(label): label for label in classes}
    else:
        return []
    problem = (
        f"R saves classes as text, so these are {listing(classes)}, and no prediction equals "
        f"{list(labels)[-1]!r}."
    )
    remedy = ("To change that, pass ", Option("labels", labels), ".")
    return [warn(DataWarning, problem, remedy)]
