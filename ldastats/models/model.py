"""What every model shares before it is fitted: the ways in for its data."""

import sys
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from statsmodels.base.model import Model

from ldastats._core.rows import Array
from ldastats._data import assembly, intake
from ldastats._data import chunks as chunked
from ldastats._data.formula import Plan, overruled, parse
from ldastats._data.frames import as_frame, is_lazy
from ldastats._data.levels import as_index
from ldastats._data.priors import resolve_prior
from ldastats._data.sample import WITHOUT_ROWS, Schema, Source
from ldastats._messages import listing, plural, warn
from ldastats.exceptions import DataWarning, InputError


class Classifier(Model):
    """Base of the models: checked data, classes and priors. A subclass adds `fit`."""

    _has_prior: ClassVar[bool] = False
    _by_class: ClassVar[bool] = False
    _lenient = False  # set by the scikit-learn estimators, which must fit degenerate folds

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        prior: Any = None,
        freq_weights: Any = None,
        missing: str = "raise",
    ) -> None:
        if isinstance(endog, str):
            name = type(self).__name__
            raise InputError(
                f"endog is the text {endog!r}: pass the column of classes itself, or for a formula "
                f"use {name}.from_formula(formula, data)."
            )
        self._adopt(*self._read(endog, exog, freq_weights, missing, None), prior)

    @classmethod
    def _read(
        cls, endog: Any, exog: Any, weights: Any, missing: str, plan: Plan | None
    ) -> tuple[Schema, Source]:
        missing = intake.missing_policy(missing)
        if not any(map(is_lazy, (endog, exog, weights))):
            return assembly.prepare(endog, exog, weights, missing, plan)
        from ldastats._data import partitions

        parts = partitions.split(endog, exog, weights)
        return partitions.prepare(parts, missing, cls._by_class, plan)

    @classmethod
    def _of(cls, schema: Schema, source: Source, prior: Any = None) -> Self:
        model = cls.__new__(cls)
        model._adopt(schema, source, prior)
        return model

    def _adopt(self, schema: Schema, source: Source, prior: Any) -> None:
        if prior is not None and not self._has_prior:
            raise InputError(f"{type(self).__name__} has no priors: leave out prior, or use LDA.")
        self._schema, self._source = schema, source
        self._prior = resolve_prior(prior, schema.classes, schema.counts)
        self._prior_given, self._selected = prior is not None, False
        self._names = pd.Index(schema.design.names)
        self.classes = as_index(schema.classes)
        self.formula = schema.design.formula
        # statsmodels gets the names alone: given the rows it would scan and copy them.
        endog = pd.Series([], name=schema.response.name, dtype=float)
        exog = pd.DataFrame(np.zeros((0, len(self._names))), columns=self._names)
        super().__init__(endog, exog, hasconst=False)
        del self.endog, self.exog

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        *,
        subset: Any = None,
        prior: Any = None,
        freq_weights: Any = None,
        missing: str = "drop",
        context: Mapping[str, Any] | None = None,
    ) -> Self:
        """Make the model from an R-style formula, whose transforms are reapplied in `predict`.

        Parameters
        ----------
        formula : str
            Such as ``"Species ~ ."`` or ``"y ~ log(x) + f * z"``. It is code: use trusted text.
        data : DataFrame
            pandas, Polars or Dask, or a dict of columns.
        subset : boolean mask or index labels, optional
            The rows to use.
        prior, missing
            As in the constructor, but rows with missing values are dropped by default, as in R.
        freq_weights : array-like or str, optional
            The weights, or the name of their column. ``.`` leaves that column out.
        context : mapping, optional
            The formula's functions and constants. The default is the caller's variables.
        """
        given = context or {}
        if context is None:
            caller = sys._getframe(1)
            context = ChainMap(dict(caller.f_locals), caller.f_globals)
        named = isinstance(freq_weights, str)
        weights_name = freq_weights if named else getattr(freq_weights, "name", None)
        if not is_lazy(data):
            if not isinstance(data, pd.DataFrame) and isinstance(freq_weights, pd.Series):
                freq_weights = freq_weights.to_numpy()
            data = as_frame(data, "data")
        if named:
            freq_weights = intake.column_of(data, freq_weights)
        columns = list(map(str, data.columns))
        reserved = [name for name in columns if name == weights_name]
        plan = parse(formula, columns, context, reserved)
        plan = replace(plan, notes=plan.notes + overruled(plan, given))
        if subset is not None:
            whole, (data, freq_weights) = data, intake.subset_rows(data, freq_weights, subset)
            note = f"The subset has {len(data):,} of {len(whole):,} rows."
            plan = replace(plan, notes=(*plan.notes, note))
        return cls._of(*cls._read(None, data, freq_weights, missing, plan), prior)

    @classmethod
    def from_chunks(
        cls, chunks: Iterable[Any], *, prior: Any = None, missing: str = "raise"
    ) -> Self:
        """Make the model from ``(endog, exog)`` or ``(endog, exog, freq_weights)`` parts.

        They are read once, now, in any order, and only their class statistics are kept.
        """
        missing = intake.missing_policy(missing)
        schema, moments = chunked.finish(
            chunked.read_once(chunks, missing, cls._by_class, None), missing
        )
        return cls._of(schema, Source(f"from_chunks keeps none. {WITHOUT_ROWS}", moments), prior)

    @classmethod
    def _from_parts(
        cls, parts: Callable[[], Iterable[Any]], plan: Plan, prior: Any, missing: str
    ) -> Self:
        """Like `from_chunks`, for parts that can be produced again."""
        schema, moments = chunked.finish(
            chunked.read_once(parts(), missing, cls._by_class, plan), missing
        )
        return cls._of(schema, chunked.Rereadable(schema, moments, parts), prior)

    @cached_property
    def endog(self) -> Array:
        """Each row's position in `classes`."""
        return self._source.sample("endog").codes.astype(int)

    @cached_property
    def exog(self) -> Array:
        """The numeric predictors, with factors coded and no constant."""
        return self._source.sample("exog").x[:]

    def _start_notes(self) -> list[str]:
        """The notes that every fit of these data carries."""
        notes = list(self._schema.notes)
        if not self._prior.all():
            never = listing(self.classes[self._prior == 0])
            notes.append(warn(DataWarning, f"Class {never} has prior 0, so is never predicted."))
        return notes

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of {self._schema.response.name}: {len(self.classes)} classes, "
            f"{plural(len(self._names), 'predictor')}; call .fit()>"
        )
