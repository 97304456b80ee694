"""Saved models: a fit's stored record in a versioned JSON file, with no training rows."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ldastats import _registry
from ldastats._core.rows import Array
from ldastats._data.formula.variable import Context
from ldastats._data.sample import OR_NEW_ROWS, RowsLost, Sample, Source
from ldastats._io.records import disclosure, version1, version2
from ldastats._io.records.envelope import Format
from ldastats._io.records.fields import Fields
from ldastats._io.writing import PathLike, write_text
from ldastats._messages import announce, listing, warn
from ldastats.exceptions import DataWarning, InputError, Note, Option, UnavailableError
from ldastats.fitting import stored
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.standard_errors import keeps_whole
from ldastats.fitting.training import COVARIANCE_TOTAL, DESCRIPTIVES_TOTAL, VARIANCES_TOTAL, Totals
from ldastats.inference.descriptives import means_and_deviations

FORMAT = Format("ldastats model", 3, "Check the file's name, or save the model again.")

_TRUSTED = Option("trusted", True)
_NO_ROWS = Source(Note("a saved model holds none.", OR_NEW_ROWS))


def shown_row(record: FitRecord) -> Note | None:
    """Why a training row could be read back from a fit's statistics, if one could."""
    remedy = ("If whoever gets the file may see your rows, add ", Option("include_rows", True), ".")
    if record.estimator.keeps_rows:
        return Note("This model is its training rows, so its file would hold them all.", remedy)
    cause = _cause_in_statistics(record) or record.estimator.shown_row(record.estimate)
    if cause is None:
        return None
    return Note(
        f"A training row could be read back from this model's statistics, since {cause}.",
        remedy,
    )


def refuse_shown_row(record: FitRecord) -> None:
    """Refuse a fit whose statistics give a training row away."""
    reason = shown_row(record)
    if reason is not None:
        raise InputError(reason)


def _cause_in_statistics(record: FitRecord) -> str | None:
    """The rows settle it if they are in memory. Otherwise the statistics are searched."""
    schema = record.schema
    by_class = record.estimator.statistics == "by class"
    cause = disclosure.small_class(schema, _rows_in_classes(record), by_class=by_class)
    if cause is not None:
        return cause
    means, squares = _means_and_squares(record)
    if means is not None and schema.whole_weights:
        cause = disclosure.rare_cell(schema, means, by_class=by_class)
    with suppress(RowsLost):
        if isinstance(record.training.source, Sample):
            sample = record.training.source.sample("Saving")
            return cause or disclosure.lone_row(schema, sample, by_class=by_class)
    if cause is not None or means is None or squares is None:
        return cause
    if squares.ndim == 2 and by_class:
        cause = disclosure.lone_value(schema, means, squares)
    return cause or disclosure.lone_value(schema, means, np.atleast_2d(squares).sum(axis=0))


def _rows_in_classes(record: FitRecord) -> Array:
    """A row counts once whatever its weight, where that can still be told."""
    source = record.training.source
    if isinstance(source, Sample):
        return np.bincount(source.codes, minlength=source.k)
    return record.schema.counts


def _means_and_squares(record: FitRecord) -> tuple[Array | None, Array | None]:
    """The class means, and the sums of squares about them: by class if known, or else pooled."""
    source, counts = record.training.source, record.schema.counts
    with suppress(UnavailableError, RowsLost):
        means, sd = record.totals.get(DESCRIPTIVES_TOTAL, lambda: means_and_deviations(source))
        return means, sd**2 * (counts[:, None] - 1)
    known = record.capabilities.class_means
    if known is None:
        return None, None
    if source.statistics is not None:
        return known.means, (source.statistics.within**2).sum(axis=0)
    sd = known.deviations
    return known.means, None if sd is None else sd**2 * (counts - 1).sum()


def statistics_only(record: FitRecord, source: Source) -> FitRecord:
    """A fit with a `source` that has no rows, and without what its notes and totals say of one."""
    schema = replace(record.schema, notes=tuple(map(_without_label, record.schema.notes)))
    training = replace(record.training, schema=schema, source=source)
    totals = {
        name: _without_label(total) if isinstance(total, Note) else total
        for name, total in record.totals.known.items()
    }
    if VARIANCES_TOTAL in totals and not keeps_whole(record.training):
        totals.pop(COVARIANCE_TOTAL, None)
    if (_rows_in_classes(record) == 2).any():
        totals[DESCRIPTIVES_TOTAL] = Note(
            "Each class's standard deviation was left out, since one class has only two rows, "
            "which it would show."
        )
    return replace(
        record,
        training=training,
        candidates=training,
        fit_notes=tuple(map(_without_label, record.fit_notes)),
        totals=Totals(totals),
    )


def _without_label(note: Note) -> Note:
    """A note that names its row by position alone, since a label is often a person's id."""
    if note.row is None:
        return note
    label = f" (index {listing([note.row])})"
    parts = [
        each.replace(label, "") if isinstance(each, str) else each for each in note.problem_parts
    ]
    return Note(tuple(parts), note.remedy_parts, column=note.column, category=note.category)


def save(record: FitRecord, path: PathLike, *, include_rows: bool = False) -> None:
    """Write a fit to a file, unless that gives a row away, and warn if it will need trust."""
    if _registry.of_estimator(record.estimator) is None:
        raise UnavailableError(
            f"{type(record.estimator).__name__} is not registered, so it cannot be saved.",
            "Call ldastats.extend.register first.",
        )
    if not include_rows:
        refuse_shown_row(record)
        record = statistics_only(record, _NO_ROWS)
    write_text(path, FORMAT.dumps(stored.fit_record(record)))
    for variable in stored.needing_trust(record.schema)[:1]:
        problem = f"The formula's {variable.name} runs Python that is not a known transform."
        warn(DataWarning, problem, ("The file will need ", _TRUSTED, " to load."))


def load(path: PathLike, trusted: bool, context: Context) -> tuple[_registry.ModelKind, FitRecord]:
    """The kind of model in a file of any version, and its fit."""
    version, content = FORMAT.loads(Path(path).read_bytes(), str(path))
    with FORMAT.reading(str(path)):
        fields = Fields(version1.fit_record(version1.decoded(content)) if version == 1 else content)
        if version < FORMAT.version:
            fields = Fields(version2.fit_record(fields))
        kind = _registry.named(fields.text("model"))
        training = stored.read_training(fields, _NO_ROWS)
        for variable in () if trusted else stored.needing_trust(training.schema):
            raise InputError(
                f"The formula's {variable.name} would run code that is not a known transform.",
                ("If you trust the file, load it with ", _TRUSTED, "."),
            )
        record = stored.read_fit(
            fields, kind.estimator_type, stored.with_context(training, context)
        )
    announce(stored.differences_from_r(record.schema))
    return kind, record
