"""A fit as a stored record. Saved files and pickles both hold this, and nothing else of ours."""

from dataclasses import asdict, replace
from typing import cast

import numpy as np

from ldastats import _registry
from ldastats._core.rows import Array
from ldastats._data.formula import Variable, own_python, tree
from ldastats._data.formula.variable import Context
from ldastats._data.levels import plain
from ldastats._data.sample import Source
from ldastats._data.schema import Schema
from ldastats._io.records.envelope import as_json, checksum
from ldastats._io.records.fields import Fields, Record, constant, stored_constant
from ldastats._io.records.notes import note_record, read_note
from ldastats._io.records.schema import read_schema, schema_record
from ldastats.exceptions import Note
from ldastats.fitting.estimator import Estimator
from ldastats.fitting.options import Value
from ldastats.fitting.prediction import CLASS_EFFECTS, EFFECTIVE_ROWS
from ldastats.fitting.procedure import FitRecord, Procedure
from ldastats.fitting.selection import Selection
from ldastats.fitting.training import (
    COVARIANCE_TOTAL,
    DESCRIPTIVES_TOTAL,
    DISTANCES_TOTAL,
    PAIR_VARIANCES_TOTAL,
    SKEWNESS_TOTAL,
    VARIANCES_TOTAL,
    WELCH_JAMES_TOTAL,
    Totals,
    Training,
)
from ldastats.fitting.tuning import MEASURES, Trial, Tuning, tuning_of
from ldastats.inference.diagnostics import PROPORTIONS

_SCALAR_TOTALS = ("third", "fourth", "nonsingular logdet", SKEWNESS_TOTAL)


def training_record(training: Training) -> Record:
    """The record of training data, without their rows."""
    return {
        "schema": schema_record(training.schema),
        "prior": training.prior,
        "prior_given": training.prior_given,
        "selected": training.selected,
    }


def read_training(fields: Fields, source: Source) -> Training:
    """The inverse of `training_record`."""
    schema = read_schema(fields.part("schema"))
    prior = fields.array("prior", len(schema.classes))
    if prior.min() < 0 or abs(prior.sum() - 1) > 1e-3:
        raise fields.malformed("prior", "a probability for each class")
    return Training(schema, source, prior, fields.flag("prior_given"), fields.flag("selected"))


def fit_record(record: FitRecord) -> Record:
    """The record of a fit. `model` is null if the estimator is not registered."""
    kind = _registry.of_estimator(record.estimator)
    selection = record.procedure.selection
    return {
        "model": None if kind is None else kind.name,
        **training_record(record.training),
        "selection": None if selection is None else asdict(selection),
        "tuning": _tuning_record(record),
        "options": record.estimator.options(),
        "estimate": record.estimator.store(record.estimate),
        "notes": [note_record(note) for note in record.fit_notes],
        "totals": {name: _total_record(total) for name, total in record.totals.known.items()},
    }


def read_fit(
    fields: Fields,
    estimator_type: type[Estimator],
    training: Training,
    candidates: Training | None = None,
) -> FitRecord:
    """The inverse of `fit_record`, given the training data that were read from the same record."""
    estimator = estimator_type.from_options(fields.part("options"))
    selection = read_selection(fields)
    if candidates is None:  # a file keeps only the predictors that were selected
        candidates = training if selection is None else replace(training, selected=False)
    totals = fields.part("totals")
    known = {name: _read_total(totals, name, *training.shape) for name in totals.record}
    tuning, trial = (
        _read_tuning(fields.part("tuning"), estimator_type)
        if fields.has("tuning")
        else (None, None)
    )
    return FitRecord(
        procedure=Procedure(estimator, selection, tuning, bool(training.schema.filled)),
        trial=trial,
        training=training,
        estimate=estimator.restore(fields.part("estimate"), training),
        fit_notes=tuple(map(read_note, fields.parts("notes"))),
        candidates=candidates,
        totals=Totals(known),
    )


def read_selection(fields: Fields, name: str = "selection") -> Selection | None:
    """The rule of selection that a record holds, if any."""
    if not fields.has(name):
        return None
    rule = fields.part(name)
    options = {**rule.record, "earlier": read_selection(rule, "earlier")}
    return Selection(**options)  # type: ignore[arg-type]


def _tuning_record(record: FitRecord) -> Record | None:
    tuning, trial = record.procedure.tuning, record.trial
    if tuning is None or trial is None:
        return None
    return {
        "candidates": {option: stored_constant(each) for option, each in tuning.candidates.items()},
        "seed": tuning.seed,
        "folds": trial.folds,
        "tried": {
            option: _tried_record([setting[option] for setting in trial.settings])
            for option in tuning.candidates
        },
        "measures": trial.measures,
    }


def _read_tuning(fields: Fields, kind: type[Estimator]) -> tuple[Tuning, Trial]:
    given = {option: constant(each) for option, each in fields.part("candidates").record.items()}
    tuning = tuning_of(kind, given, fields.whole("seed"))
    if tuning is None or set(given) != set(tuning.candidates):
        raise fields.malformed("candidates", "those of options that can be tuned")
    measures = fields.array("measures", None, len(MEASURES), finite=False)
    if np.isnan(measures[:, 0]).all():
        raise fields.malformed("measures", "those of some candidate")
    tried = fields.part("tried")
    values = [_read_tried(tried, option, len(measures)) for option in given]
    settings = [dict(zip(given, each, strict=True)) for each in zip(*values, strict=True)]
    return tuning, Trial(settings, measures, fields.whole("folds"))


def _tried_record(values: list[Value]) -> object:
    return values if isinstance(values[0], str | bool) else np.array(values, float)


def _read_tried(tried: Fields, option: str, count: int) -> list[Value]:
    if not isinstance(tried.record.get(option), list):
        return [cast("float", plain(number)) for number in tried.array(option, count)]
    values = [value for value in tried.items(option) if isinstance(value, str | bool)]
    if len(values) != count:
        raise tried.malformed(option, "a value for each setting")
    return list(values)


def _total_record(total: Array | Note) -> object:
    if isinstance(total, Note):
        return {"unavailable": note_record(total)}
    return total if total.ndim else float(total)


def _read_total(totals: Fields, name: str, classes: int, predictors: int) -> Array | Note:
    stored = totals.record[name]
    if isinstance(stored, dict) and "unavailable" in stored:
        return read_note(totals.part(name).part("unavailable"))
    if name in _SCALAR_TOTALS:
        return np.array(totals.number(name, finite=False))
    if name == "logdets":
        return totals.array(name, classes, finite=False)
    if name == DESCRIPTIVES_TOTAL:
        return totals.array(name, 2, classes, predictors, finite=False)
    if name == COVARIANCE_TOTAL:
        return totals.array(name, classes, None, classes, None)
    if name == VARIANCES_TOTAL:
        return totals.array(name, predictors + 1, classes, finite=False)
    if name == PAIR_VARIANCES_TOTAL:
        return totals.array(name, classes, predictors + 1, classes, finite=False)
    if name == DISTANCES_TOTAL:
        table = totals.array(name, None, 3, finite=False)
        if not np.array_equal(np.unique(table[:, 0]), range(classes)):
            raise totals.malformed(name, "distances for each class")
        return table
    if name == WELCH_JAMES_TOTAL:
        return totals.array(name, 3)
    if name.endswith(EFFECTIVE_ROWS):
        rows_and_df = totals.array(name, 2)
        if rows_and_df.min() < 0:
            raise totals.malformed(name, "a number of rows, and degrees of freedom")
        return rows_and_df
    if name.endswith(CLASS_EFFECTS):
        effects = totals.array(name, classes, 2 * len(PROPORTIONS) + 1)
        if effects[:, :-1].min() < 0:
            raise totals.malformed(name, "numbers of rows, and degrees of freedom")
        return effects
    counts = totals.array(name, classes, classes + 2)
    if counts.min() < 0 or counts.sum() > 2**53:
        raise totals.malformed(name, "a table of counts")
    return counts


def variables_of(schema: Schema) -> tuple[Variable, ...]:
    """Every variable of a model: the predictors' and the response."""
    return (*schema.design.variables, schema.response)


def needing_trust(schema: Schema) -> list[Variable]:
    """The variables that run the user's own Python."""
    return [
        variable
        for variable in variables_of(schema)
        if tree.runs_own_python(variable.expression) or tree.runs_own_python(variable.written)
    ]


def with_context(training: Training, context: Context) -> Training:
    """Stored training data, given back the user's own functions that their formula calls."""
    schema = training.schema
    expressions = [variable.expression for variable in variables_of(schema)]
    design = replace(schema.design, context=own_python.needed_context(expressions, context))
    return replace(training, schema=replace(schema, design=design))


def differences_from_r(schema: Schema) -> list[Note]:
    """A note on each variable that a version 1 file gave another meaning than R's."""
    notes = (variable.difference_from_r() for variable in variables_of(schema))
    return [note for note in notes if note is not None]


def fingerprint(record: FitRecord) -> str:
    """The checksum of a model's record, which is the same before and after it is saved."""
    content = {name: part for name, part in fit_record(record).items() if name != "totals"}
    return checksum(as_json(content))
