"""Pickles: the stored record of a saved model, with the training rows beside it.

A pickle names the public classes and nothing else of ours, so that private ones can change.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import NamedTuple, cast

from ldastats import _registry
from ldastats._data.formula.variable import Context
from ldastats._data.sample import Reread, RowsLost, Source
from ldastats._io.records import rows, version1, version2
from ldastats._io.records.fields import Fields, Record
from ldastats._messages import announce, warn_of
from ldastats.exceptions import DataWarning, InputError, Note
from ldastats.fitting import stored
from ldastats.fitting.estimator import Estimator
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.selection import Selection
from ldastats.fitting.training import Training

VERSION = 3

_VERSION_1_MODELS = {
    "LinearEstimate": "LDA",
    "QuadraticEstimate": "QDA",
    "LogitEstimate": "MultinomialLogit",
    "LeastSquaresEstimate": "LeastSquaresClassifier",
    "PerceptronEstimate": "Perceptron",
}
_VERSION_1_ATTRIBUTES = (
    *("model", "classes", "nobs", "n_dropped"),
    *("data", "k_constant", "endog", "exog"),
)


class ModelData(NamedTuple):
    """A model's training data, and any selection that chose its predictors among candidates."""

    training: Training
    candidates: Training
    selection: Selection | None


def check_version(state: Mapping[str, object]) -> None:
    """Refuse a pickle from a later release."""
    version = Fields(state).whole("version")
    if version > VERSION:
        raise InputError(
            f"This pickle has format version {version}, from a newer ldastats.", "Upgrade ldastats."
        )


def _with_rows(training: Training) -> Record:
    try:
        source = rows.source_record(training.source)
    except RowsLost as error:
        warn_of(DataWarning, error.note.after("The pickle has no training rows."))
        source = rows.source_record(Source(Note("they had changed when the model was pickled.")))
    context = training.schema.design.context
    return {**stored.training_record(training), "rows": source, "context": context}


def _read_with_rows(fields: Fields) -> Training:
    training = stored.read_training(fields, Source(Note("")))
    training = stored.with_context(training, cast("Context", fields.record["context"]))
    announce(stored.differences_from_r(training.schema))
    return replace(training, source=rows.read_source(fields.part("rows"), training.schema))


def _own_attributes(state: Mapping[str, object]) -> Record:
    """Whatever the user had set on a version 1 object."""
    return {
        name: value
        for name, value in state.items()
        if not name.startswith("_") and name not in _VERSION_1_ATTRIBUTES
    }


def model_state(data: ModelData, attributes: Record) -> Record:
    """The state of a model. `attributes` is whatever the user has set on it."""
    is_selected = data.candidates is not data.training
    return {
        "version": VERSION,
        "training": _with_rows(data.training),
        "candidates": _with_rows(data.candidates) if is_selected else None,
        "selection": None if data.selection is None else asdict(data.selection),
        "attributes": attributes,
    }


def read_model_state(state: Record) -> tuple[ModelData, Record]:
    """The inverse of `model_state`, for a pickle of any version."""
    fields = Fields(state if "version" in state else _migrated_model(state))
    check_version(fields.record)
    training = _read_with_rows(fields.part("training"))
    candidates = training
    if fields.has("candidates"):
        candidates = _read_with_rows(fields.part("candidates"))
    if isinstance(candidates.source, Reread) and candidates is not training:
        keep = candidates.names.get_indexer(training.names).tolist()
        training = replace(training, source=candidates.source.select(training.schema.design, keep))
    data = ModelData(training, candidates, stored.read_selection(fields))
    return data, dict(fields.part("attributes").record)


def _migrated_model(state: Record) -> Record:
    schema = version1.unpickled(state["_schema"])
    training = {
        "schema": version1.schema_record(schema),
        "prior": state["_prior"],
        "prior_given": state["_prior_given"],
        "selected": state["_selected"],
        "rows": version1.source_record(state["_source"]),
        "context": vars(vars(state["_schema"])["design"])["context"],
    }
    return {"version": VERSION, "training": training, "attributes": _own_attributes(state)}


def results_state(record: FitRecord, model: object, attributes: Record) -> Record:
    """The state of results. Their `model` is pickled too, and holds the rows."""
    is_registered = _registry.of_estimator(record.estimator) is not None
    return {
        "version": VERSION,
        "model": model,
        "fit": stored.fit_record(record),
        "estimator_type": None if is_registered else type(record.estimator),
        "attributes": attributes,
    }


def read_results_state(state: Record, data: ModelData) -> tuple[FitRecord, Record]:
    """The inverse of `results_state`, for a pickle of any version, given its model's data."""
    fields = Fields(state if "version" in state else _migrated_results(state, data.training))
    check_version(fields.record)
    fit = fields.part("fit")
    if fields.whole("version") < VERSION:
        fit = Fields(version2.fit_record(fit))
    kind = fields.record.get("estimator_type") or _registry.named(fit.text("model")).estimator_type
    record = stored.read_fit(fit, cast("type[Estimator]", kind), data.training, data.candidates)
    return record, dict(fields.part("attributes").record)


def _migrated_results(state: Record, training: Training) -> Record:
    content = version1.unpickled(
        {name: state[f"_{name}"] for name in ("schema", "options", "estimate", "notes", "kept")}
    )
    content |= {
        "model": _VERSION_1_MODELS[content["estimate"]["$type"]],
        "prior": training.prior,
        "prior_given": training.prior_given,
        "selected": training.selected,
    }
    fit = version1.fit_record(content)
    return {"version": 2, "fit": fit, "attributes": _own_attributes(state)}
