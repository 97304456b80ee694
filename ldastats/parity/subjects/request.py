"""What an audit was given beside its subject."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

import pandas as pd

from ldastats._data.alignment import Given, align
from ldastats._data.containers import ColumnLike, TableLike, as_frame, is_lazy
from ldastats._data.priors import PriorLike
from ldastats.exceptions import InputError, Option
from ldastats.fitting.capabilities import PredictionMethod
from ldastats.models import Results
from ldastats.parity.engine.promises import Promises


class Predicts(Protocol):
    """An estimator or a Pipeline."""

    def predict(self, rows: pd.DataFrame, /) -> object:
        """Each row's class."""


class PredictsProbabilities(Protocol):
    """An estimator or a Pipeline that gives posteriors."""

    def predict_proba(self, rows: pd.DataFrame, /) -> object:
        """Each row's posteriors."""


Scorer: TypeAlias = (
    Results
    | Predicts
    | PredictsProbabilities
    | Callable[[pd.DataFrame], object]
    | pd.DataFrame
    | pd.Series
)


@dataclass(frozen=True)
class AuditRequest:
    """The data, the options of `predict`, and the names that differ between the sides.

    `is_refit` says that R is to fit the model again, and so to give its tables and leave-one-out
    too, unless `tables` or `loo` says otherwise.
    """

    endog: ColumnLike | None = None
    exog: TableLike | None = None
    prior: PriorLike | None = None
    dimen: int | None = None
    method: PredictionMethod = "plug-in"
    rename: Mapping[str, str] = field(default_factory=dict)
    promises: Promises = field(default_factory=dict)
    is_refit: bool = False
    tables: bool = True
    loo: bool = True

    @property
    def has_options(self) -> bool:
        """Whether any option of `predict` was given."""
        return self.prior is not None or self.dimen is not None or self.method != "plug-in"

    def rows(self) -> pd.DataFrame | None:
        """The rows that were given, under Python's names even if they came with R's."""
        if self.exog is None:
            if self.endog is not None:
                raise InputError(
                    (Option("endog"), " needs its rows."), ("Pass ", Option("exog"), " too.")
                )
            return None
        if is_lazy(self.exog):
            raise InputError(
                "An audit needs its rows in memory.", "Pass exog.compute(), or a sample."
            )
        frame = as_frame(self.exog)
        to_python = {theirs: ours for ours, theirs in self.rename.items() if ours not in frame}
        return frame.rename(columns=to_python)

    def actual(self) -> pd.Series | None:
        """The classes of the rows, if they were given."""
        if self.endog is None or self.exog is None:
            return None
        return align(Given(self.endog, self.exog)).partners["endog"]

    def needed_rows(self, what: str) -> pd.DataFrame:
        """The rows, for a subject that has none of its own."""
        rows = self.rows()
        if rows is None:
            raise InputError(
                f"{what} holds no rows to be audited on.", ("Pass some as ", Option("exog"), ".")
            )
        return rows
