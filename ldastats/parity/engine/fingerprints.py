"""SHA-256 hashes that are the same for the same values, whatever their type, index or platform."""

from collections.abc import Mapping
from hashlib import sha256

import numpy as np
import pandas as pd

from ldastats._data.frames import is_number, numbers
from ldastats.parity.engine.answers import NO_CLASS
from ldastats.parity.engine.sides import Subject


def of_text(text: str) -> str:
    """The hash of some text."""
    return sha256(text.encode(errors="replace")).hexdigest()


def of_column(column: pd.Series) -> str:
    """The hash of a column's values. Recordings hold these, so the method must never change."""
    if is_number(column.dtype):
        values = np.nan_to_num(numbers(column) + 0.0, nan=np.inf)
        return sha256(values.astype("<f8").tobytes()).hexdigest()
    codes, distinct = pd.factorize(column)
    cells = np.array([*map(str, distinct), NO_CLASS], dtype=object)[codes]
    return of_text("\0".join(cells))


def combined(columns: Mapping[str, str]) -> str:
    """One hash for the hashes of several columns, in any order."""
    return of_text(repr(sorted(columns.items())))


def of_frame(frame: pd.DataFrame) -> str:
    """The hash of a table."""
    return combined({str(name): of_column(column) for name, column in frame.items()})


def of_training_columns(subject: Subject) -> dict[str, str]:
    """The hash of each training column.

    A formula's are the raw ones, as `log` varies by platform.
    """
    training, design = subject.training, subject.design
    if training is None or design is None:
        return {}
    job = training.job
    if training.raw is None:
        frame = pd.DataFrame(job.x, columns=job.names)
    else:
        frame = training.raw[list(design.inputs)]
    columns = {name: of_column(column) for name, column in frame.items()}
    columns["(class)"] = of_column(pd.Series(np.array(job.classes, dtype=object)[job.codes]))
    if job.weights is not None:
        columns["(weights)"] = of_column(pd.Series(job.weights))
    return columns
