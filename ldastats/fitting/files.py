"""Saved models: a fit's stored record in a versioned JSON file, with no training rows."""

from pathlib import Path

from ldastats import _registry
from ldastats._data.formula.variable import Context
from ldastats._data.sample import OR_NEW_ROWS, Source
from ldastats._io.records import version1
from ldastats._io.records.envelope import Format
from ldastats._io.records.fields import Fields
from ldastats._io.writing import PathLike, write_text
from ldastats._messages import announce, warn
from ldastats.exceptions import DataWarning, InputError, Note, Option, UnavailableError
from ldastats.fitting import stored
from ldastats.fitting.procedure import FitRecord

FORMAT = Format("ldastats model", 2, "Save the model again, with its save().")

_TRUSTED = Option("trusted", True)


def save(record: FitRecord, path: PathLike) -> None:
    """Write a fit to a file, and warn if it will need trust."""
    if _registry.of_estimator(record.estimator) is None:
        raise UnavailableError(
            f"{type(record.estimator).__name__} is not registered, so it cannot be saved.",
            "Call ldastats.extend.register first.",
        )
    write_text(path, FORMAT.dumps(stored.fit_record(record)))
    for variable in stored.needing_trust(record.schema)[:1]:
        problem = f"The formula's {variable.name} runs Python that is not a known transform."
        warn(DataWarning, problem, ("The file will need ", _TRUSTED, " to load."))


def load(path: PathLike, trusted: bool, context: Context) -> tuple[_registry.ModelKind, FitRecord]:
    """The kind of model in a file of any version, and its fit."""
    version, content = FORMAT.loads(Path(path).read_bytes(), str(path))
    with FORMAT.reading(str(path)):
        fields = Fields(version1.fit_record(version1.decoded(content)) if version == 1 else content)
        kind = _registry.named(fields.text("model"))
        no_rows = Source(Note("a saved model holds none.", OR_NEW_ROWS))
        training = stored.read_training(fields, no_rows)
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
