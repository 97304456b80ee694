"""The reference that is R's own prediction from a model that the user saved."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from ldastats._data.columns import check_columns
from ldastats._data.containers import Label
from ldastats._data.levels import kind_of, locate
from ldastats._data.priors import resolve_prior
from ldastats.exceptions import InputError, Note, Option, UnavailableError
from ldastats.parity.engine.answers import Answers, coefficients, has_answer, table, texts
from ldastats.parity.engine.constants import Constants, constants_in
from ldastats.parity.engine.domain import date_form
from ldastats.parity.engine.policy import Policy
from ldastats.parity.engine.running import CALLS_OF_R, Runner, score_all
from ldastats.parity.engine.sides import Fingerprint, Reference, ScoresRows, Subject
from ldastats.parity.r.session import RRefused, Timeout, explain
from ldastats.parity.references.columns import match_by_values, match_names, places_of_labels
from ldastats.parity.references.description import cautions_about, settings_of, title_of
from ldastats.parity.references.feeding import (
    Feed,
    Input,
    described_inputs,
    feed_for,
    predictors_of,
)
from ldastats.parity.references.mass_model import MassModel
from ldastats.parity.references.r_file import NoKnownModel, RFile
from ldastats.parity.references.replies import Reply, mass_parameters_in, predictions_in
from ldastats.parity.references.scale import missing_step, rows_off_scale
from ldastats.parity.subjects.outputs import spelt_as

_MOST_LEVELS_OF_AN_UNKNOWN_INPUT = 50
_TIMES = ("Date", "POSIXct", "time")
# What each package's `predict` must be told, to give posteriors.
_TYPES = {"stats": "response", "nnet": "probs"} | dict.fromkeys(
    ("caret", "parsnip", "workflows"), "prob"
)
_MOST_ROWS_FOR_SCALE = 1000
_NO_ROWS = Note(("There are no rows to score: pass some as ", Option("exog"), "."))


@dataclass(frozen=True)
class SavedModel:
    """The user's R model, and how the two sides' names and labels correspond."""

    file: RFile
    timeout: Timeout
    r_predict: str | None = None
    contrasts: Mapping[str, str] = field(default_factory=dict)
    rename: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[Label, Label] = field(default_factory=dict)

    def spelling(self, theirs: Sequence[str], ours: Sequence[str] | None) -> dict[str, str]:
        """Python's label for each of R's classes, in R's order."""
        places = places_of_labels(list(self.labels.values()), theirs)
        mapped = dict(zip((theirs[place] for place in places), texts(self.labels), strict=True))
        spelt = spelt_as([mapped.get(label, label) for label in theirs], ours or ())
        if len(set(spelt)) < len(spelt) or len(mapped) < len(self.labels):
            raise InputError(
                (Option("labels"), " gives two classes the same label."), "Map them one to one."
            )
        return dict(zip(theirs, spelt, strict=True))


def columns_read(model: SavedModel, columns: Sequence[str]) -> list[Input] | None:
    """Those of our columns that the model reads, or None if their names do not settle that."""
    if model.r_predict is not None:
        return None
    try:
        description, _ = model.file.call("describe", model.timeout)
    except UnavailableError:  # which the audit reports
        return None
    inputs = described_inputs(description, columns, model.rename)
    matched = match_names([each.name for each in inputs], columns, model.rename)
    if len(matched) < len(inputs):
        return None
    return [replace(each, source=matched[each.name]) for each in inputs]


def _options_for_r(
    subject: Subject, spelling: dict[str, str], is_bare_mass: bool
) -> dict[str, object]:
    options = {
        name: value
        for name, value in subject.options.items()
        if not isinstance(value, str) or value != "plug-in"
    }
    if options and not is_bare_mass:
        raise InputError(
            (
                Option(next(iter(options))),
                " is an option of MASS's predict, which this R model does not take.",
            ),
            "Leave it out.",
        )
    if "prior" in options:
        ours = subject.classes or tuple(spelling.values())
        prior = resolve_prior(options["prior"], ours, np.ones(len(ours)))  # type: ignore[arg-type]
        places = locate(spelling.values(), ours)
        options["prior"] = prior[places] if (places >= 0).all() else prior
    return options


def _parameters(
    model: SavedModel,
    description: Reply,
    subject: Subject,
    classes: Sequence[str],
    x: np.ndarray | None,
    by_position: bool,
) -> tuple[Answers, pd.DataFrame | None]:
    """R's parameters under our names, if the two sides have the same kind, and R's predictors."""
    parts = description["mass"] or description["logit"]
    kind = description["fit_class"][0] if description["mass"] else "logit"
    if (
        parts is None
        or subject.model != kind
        or subject.design is None
        or set(classes) != set(subject.classes or ())
    ):
        return {}, None
    shared = {name: table(parts[name], classes) for name in ("counts", "prior") if name in parts}
    if description["preprocessed"][0]:
        return shared, None
    ours = subject.design.names
    theirs = parts["names"] or [str(number + 1) for number in range(parts["means"].shape[1])]
    matched = match_names(theirs, ours, model.rename)
    if len(theirs) == len(ours) and (by_position or parts["names"] is None):
        matched = dict(zip(theirs, ours, strict=True)) if "formula" not in parts else matched
    names = [matched.get(name, name) for name in theirs]
    predictors = None
    if x is not None and subject.rows is not None and x.shape[1] == len(theirs):
        names = match_by_values(theirs, x, matched, predictors_of(subject.design, subject.rows))
        predictors = pd.DataFrame(x, columns=names)
    elif "means" in parts:
        names = match_by_values(
            theirs, parts["means"], matched, subject.parameters["means"].reindex(classes)
        )
    # Only of a bare MASS model is it claimed that its terms are coded as Python's are.
    if set(names) != set(ours) and description["package"][0] != "MASS":
        return shared, None
    if kind == "logit":
        return {"params": coefficients(parts["coefficients"], names, classes)}, predictors
    return mass_parameters_in(parts, classes, names), predictors


def _ordered_classes(model: SavedModel, spelling: dict[str, str]) -> tuple[str, ...]:
    """The classes in the order that unnamed columns are taken to have: that of any `labels`."""
    classes = tuple(spelling.values())
    listed = spelt_as(list(model.labels), classes)
    return listed if len(listed) == len(classes) else classes


def _iterative_routine(description: Reply, subject: Subject) -> str:
    """R's routine, if it stops short of the exact answer and the subject may be the same model."""
    routine = str(description["fit_class"][0])
    may_be_a_logit = subject.model in ("logit", None)
    return routine if may_be_a_logit and routine in ("glm", "multinom") else ""


def _despite_refusals(score: ScoresRows, rows: pd.DataFrame, feed: Feed) -> Answers:
    """R's answers for given rows of which it refuses some, as for a level that is new to it."""
    run = score_all(Runner(score, most_calls=CALLS_OF_R), rows, feed.doubtful(rows))
    if run.unsure.any():
        raise UnavailableError(
            "R raises an error for so many of the rows that they could not all be found.",
            "Leave out those that it refuses.",
        )
    return run.answers


def _known_model(model: SavedModel, subject: Subject) -> Reference:
    description, _ = model.file.call("describe", model.timeout)
    is_bare_mass = description["package"][0] == "MASS"
    mass = description["mass"] and MassModel.of(
        description["mass"], model.contrasts if is_bare_mass else {}
    )
    spelling = model.spelling(description["classes"], subject.classes)
    classes = list(spelling.values())
    reference = Reference(
        code=(
            model.file.reading_code,
            *([f"# {mass.parts['call'][0]}"] if mass else ()),
        ),
        title=title_of(description),
        classes=_ordered_classes(model, spelling),
        iterative=_iterative_routine(description, subject),
        exact_tails=description["mass"] is not None,
        settings=settings_of(model.file.name, description, mass),
        constants=constants_in(description["code"])
        | constants_in(description["helpers"]).without_words(),
        words=Constants(texts=tuple(description["words"])),
        cautions=cautions_about(description, mass if is_bare_mass else None),
    )
    feed: Feed | None = None
    note: str = _NO_ROWS
    if subject.rows is not None and len(subject.rows):
        inputs = described_inputs(description, list(subject.rows), model.rename)
        feed, note = feed_for(model.rename, inputs, subject)
    if feed is None or subject.rows is None:
        parameters = _parameters(model, description, subject, classes, None, not subject.has_names)[
            0
        ]
        return replace(reference, answers=parameters, problem=note)
    call = partial(
        model.file.call,
        "score_saved",
        model.timeout,
        contrasts=mass.contrast_matrices() if mass and is_bare_mass else None,
        rule=_options_for_r(subject, spelling, is_bare_mass),
    )

    def score(rows: pd.DataFrame, *, unscaled: bool = False) -> Answers:
        reply, _ = call(columns=feed(rows), predictors=False, unscaled=unscaled)
        answers = Policy().applied(predictions_in(reply, spelling))
        return {name: frame for name, frame in answers.items() if name != "scores"}

    wants_predictors = subject.design is not None and not description["preprocessed"][0]
    try:
        reply, warnings = call(
            columns=feed(subject.rows), predictors=wants_predictors, unscaled=False
        )
        answers = Policy().applied(predictions_in(reply, spelling))
    except RRefused:
        reply, warnings, answers = {}, [], _despite_refusals(score, subject.rows, feed)
    parameters, predictors = _parameters(
        model, description, subject, classes, reply.get("x"), bool(note)
    )
    if "scaling" not in parameters:
        answers.pop("scores", None)
    doubt = missing_step(description, model.file.name)
    scored = np.flatnonzero(has_answer(answers))
    if len(scored) and not doubt:
        some = subject.rows.iloc[scored[:: len(scored) // _MOST_ROWS_FOR_SCALE + 1]]
        inner, _ = call(columns=feed(some), predictors=True, unscaled=False)
        doubt = rows_off_scale(description, inner)
    not_compared: tuple[str, ...] = ()
    if subject.parameters and not parameters.keys() & {"means", "params"}:
        not_compared = ("The coefficients, which the two sides do not hold in the same form.",)
    return replace(
        reference,
        answers=parameters | answers,
        warnings=tuple(warnings),
        code=(*reference.code, _predicting_code(description["package"][0])),
        inputs=feed.hints(),
        score=score,
        unscaled=partial(score, unscaled=True) if description["preprocessed"][0] else None,
        predictors=predictors,
        notes=(note,) if note else (),
        doubts=(doubt,) if doubt else (),
        not_compared=not_compared,
    )


def _doubts_of_the_bare_model(
    model: SavedModel, subject: Subject, answers: Answers
) -> tuple[str, ...]:
    """Those of the known model, if `r_predict` gave its answers and so added no missing step."""
    try:
        bare = _known_model(model, replace(subject, options={}))
    except (InputError, UnavailableError):  # as where it needs columns that `r_predict` makes
        return ()
    if not bare.doubts or "class" not in bare.answers:
        return ()
    is_same = answers["class"].equals(bare.answers["class"])
    if is_same and "posterior" in answers and "posterior" in bare.answers:
        theirs = bare.answers["posterior"].reindex(columns=answers["posterior"].columns)
        is_same = np.allclose(answers["posterior"], theirs, equal_nan=True)
    return bare.doubts if is_same else ()


def _by_function(model: SavedModel, subject: Subject) -> Reference:
    """Any model at all, which the user's own R function scores. It is given every column."""
    code = (model.file.reading_code, f"({model.r_predict})(model, rows)")
    settings = {"Model": "as r_predict scores it", "File": model.file.name}
    reference = Reference(
        code=code, title="model, as r_predict scores it", settings=settings, exact_tails=False
    )
    rows = subject.rows
    if rows is None or not len(rows):
        return replace(reference, problem=_NO_ROWS)
    check_columns(model.rename, rows.columns)
    known: dict[str, Input] = {}
    their_classes: Sequence[str] = ()
    code_in_r: Sequence[str] = ()
    with suppress(NoKnownModel, UnavailableError):  # a known model inside says more of its inputs
        description, _ = model.file.call("describe", model.timeout)
        described = described_inputs(description, list(rows), model.rename)
        known = {each.name: each for each in described}
        their_classes = description["classes"]
        code_in_r = description["code"]
    inputs = []
    for name, column in rows.items():
        in_r = model.rename.get(name, name)
        is_text = date_form(column) in ("", "text") and kind_of(column.dropna()) == "text"
        levels = texts(column.astype("category").cat.categories) if is_text else ()
        as_given = Input(in_r, "factor" if is_text else "", levels)
        is_known = in_r in known and (known[in_r].levels or known[in_r].kind in _TIMES)
        inputs.append((known[in_r] if is_known else as_given).read_from(name, rows))
    feed = Feed(tuple(inputs))
    call = partial(model.file.call, "score_by_function", model.timeout, code=model.r_predict)
    usual = rows
    try:
        reply, warnings = call(columns=feed(rows))
    except RRefused:
        usual = rows[~feed.doubtful(rows)]
        if not 0 < len(usual) < len(rows):
            raise
        reply, warnings = call(columns=feed(usual))
    own_levels = reply["class"]["levels"] if reply.get("class") else ()
    fallback = texts(model.labels.values()) or subject.classes or ()
    their_classes = (
        reply.get("classes")
        or their_classes
        or (own_levels if "posterior" not in reply else own_levels or fallback)
    )
    if "posterior" in reply and len(their_classes) != reply["posterior"].shape[1]:
        raise InputError(
            ("What ", Option("r_predict"), " returns does not say which class each column is for."),
            "Give its columns the names of the classes.",
        )
    spelling = model.spelling(their_classes, subject.classes)

    def answers_in(reply: Reply, count: int) -> Answers:
        answers = Policy().applied(predictions_in(reply, spelling))
        if len(answers["class"]) != count:
            raise InputError(
                (Option("r_predict"), f" returns {len(answers['class']):,} rows for {count:,}."),
                "Have it return NA for a row that it cannot score, with na.action = na.pass.",
            )
        return answers

    hints = {
        name: hint
        for name, hint in feed.hints().items()
        if len(hint.levels) <= _MOST_LEVELS_OF_AN_UNKNOWN_INPUT
    }

    def score(other: pd.DataFrame) -> Answers:
        return answers_in(call(columns=feed.of_only(other)(other))[0], len(other))

    answers = (
        answers_in(reply, len(rows)) if usual is rows else _despite_refusals(score, rows, feed)
    )
    return replace(
        reference,
        answers=answers,
        doubts=_doubts_of_the_bare_model(model, subject, answers) if known else (),
        warnings=tuple(warnings),
        classes=_ordered_classes(model, spelling),
        inputs=hints,
        takes_every_column=True,
        score=score,
        constants=constants_in([model.r_predict, *code_in_r]),
    )


def saved_reference(model: SavedModel, subject: Subject) -> Reference:
    """The saved model's predictions for the subject's rows, and any parameters that compare."""
    try:
        build = _known_model if model.r_predict is None else _by_function
        reference = build(model, subject)
    except UnavailableError as error:
        reference = Reference(
            problem=explain(error), settings={"File": model.file.name}, title="model"
        )
    notes = list(reference.notes)
    if model.rename:
        notes.append(
            "Columns: "
            + ", ".join(f"{ours!r} is R's {theirs!r}" for ours, theirs in model.rename.items())
            + "."
        )
    if model.labels:
        notes.append(
            "Classes: "
            + ", ".join(f"{ours!r} is R's {theirs!r}" for ours, theirs in model.labels.items())
            + "."
        )
    fingerprint = Fingerprint(model.file.sha256, f"the file {model.file.name}")
    return replace(reference, fingerprint=fingerprint, notes=tuple(notes))


def _predicting_code(package: str) -> str:
    kind = f', type = "{_TYPES[package]}"' if package in _TYPES else ""
    return f"predict(model, rows{kind})"
