"""Filling gaps: a number with its training mean, and a factor with its commonest level."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.design import Design
from ldastats._data.formula import Variable
from ldastats._data.formula.tree import is_recoded_column
from ldastats._data.levels import NUMBER_TYPES, factorize


def numeric_inputs(frame: pd.DataFrame, variables: Iterable[Variable]) -> list[str]:
    """The columns that have a mean. One that a formula declares a factor has none."""
    declared = {
        variable.inputs[0]
        for variable in variables
        if not variable.is_column and is_recoded_column(variable.expression)
    }
    return [
        str(name)
        for name, dtype in frame.dtypes.items()
        if name not in declared
        and (dtype.kind in "iuf" or pd.api.types.infer_dtype(frame[name]) in NUMBER_TYPES)
    ]


def learned_fills(frame: pd.DataFrame, numeric: Sequence[str], weights: Array) -> dict[str, Label]:
    """What fills each column that has any value in a row of some weight."""
    cells = frame[list(numeric)].to_numpy(float, na_value=np.nan)
    is_known = ~np.isnan(cells)
    totals = weights @ is_known
    # An infinite cell is refused later, by its row.
    means = weights @ np.where(np.isfinite(cells), cells, 0) / np.where(totals > 0, totals, 1)
    fills: dict[str, Label] = {
        name: mean
        for name, mean, total in zip(numeric, means.tolist(), totals, strict=True)
        if total
    }
    for name in frame.columns.difference(numeric, sort=False):
        factor = factorize(frame[name], name)
        counts = np.bincount(factor.codes + 1, weights, len(factor.levels.labels) + 1)[1:]
        if counts.any():
            fills[name] = factor.levels.labels[int(counts.argmax())]
    return fills


@dataclass(frozen=True)
class Gaps:
    """The training rows' `inputs` before filling, so that a fold can fill them anew."""

    design: Design
    inputs: pd.DataFrame

    def take(self, positions: Array) -> "Gaps":
        """Those of some rows."""
        return replace(self, inputs=self.inputs.iloc[positions])

    @cached_property
    def _is_missing(self) -> pd.DataFrame:
        marks = self.inputs[list(self.design.inputs)].isna()
        return marks.loc[:, marks.any()]

    @cached_property
    def _predictors(self) -> tuple[dict[int, str], list[int]]:
        """Those with gaps that are a column of numbers as it stands, and the others with gaps."""
        design, with_gaps = self.design, set(self._is_missing.columns)
        if not design.variables:
            return {place: name for place, name in enumerate(design.names) if name in with_gaps}, []
        plain, derived = {}, []
        for place, parts in enumerate(design.columns):
            first, *others = (design.variables[part.variable] for part in parts)
            if with_gaps.isdisjoint(name for each in (first, *others) for name in each.inputs):
                continue
            if first.is_column and first.levels is None and not others:
                plain[place] = first.inputs[0]
            else:
                derived.append(place)
        return plain, derived

    def refilled(self, x: Array, weights: Array) -> Array:
        """The predictors `x`, with the fills that rows of these weights would give."""
        inputs = self.inputs[self._is_missing.columns]
        numeric = numeric_inputs(inputs, self.design.variables)
        # Where those rows have no value at all, any fill makes the same constant of the column.
        fills: Mapping[str, Label] = self.design.fills | learned_fills(inputs, numeric, weights)
        plain, derived = self._predictors
        x = np.array(x)
        is_missing = self._is_missing[list(plain.values())].to_numpy()
        means = np.array([fills[name] for name in plain.values()], float)
        x[:, list(plain)] = np.where(is_missing, means, x[:, list(plain)])
        if derived:
            design = replace(self.design.select(derived), fills=dict(fills))
            rows = np.flatnonzero(self._is_missing.any(axis=1))
            x[np.ix_(rows, derived)] = design.matrix(self.inputs.iloc[rows][list(design.inputs)])[:]
        return x
