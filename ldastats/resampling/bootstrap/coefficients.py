"""A resample's coefficients and loadings, laid out and aligned as the whole fit's are."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from ldastats._core.linear import AxesFit, log_prior
from ldastats._core.rows import Array
from ldastats._core.whiten import deviations, reciprocal
from ldastats._messages import LDA_MODEL, LOGIT_MODEL, USE_LDA
from ldastats.exceptions import Note
from ldastats.fitting.procedure import FitRecord, Refit
from ldastats.fitting.training import Training

Quantity: TypeAlias = Literal["params", "scaling", "structure"]

_NO_LOG_ODDS = Note(
    "This model has no table of linear log-odds, so the bootstrap gives no intervals for them.",
    ("Read the corrected measures, or fit ", LDA_MODEL, " or ", LOGIT_MODEL, "."),
)
_NO_AXES = Note("This model has no discriminant axes, and so no coefficients or loadings on them.")
_NO_MAXIMUM = Note(
    "There are no intervals, since no maximum of the likelihood was found for all the rows.",
    USE_LDA,
)


@dataclass(frozen=True)
class Coefficients:
    """One resample's values of each quantity, and whether its axes came in another order.

    `growth` is how much larger its log-odds are than the whole fit's, along those.
    """

    values: dict[Quantity, Array]
    is_reordered: bool = False
    growth: float = np.nan


@dataclass(frozen=True)
class Layout:
    """What the whole fit has, to which each resample is matched.

    `estimates` are its own values, in the order of a resample's, and `lacking` says why it has no
    others. `predictors` are the positions of its own among the candidates. `axes` are candidates x
    axes, and `total_root` is a factor of the candidates' total scatter.
    """

    estimates: dict[Quantity, pd.Series]
    lacking: dict[Quantity, Note]
    predictors: Array
    baseline: int
    axes: dict[Quantity, Array]
    total_root: Array

    def read(self, refit: Refit | None, resample: Training) -> Coefficients:
        """The coefficients of a resample's model. What it did not select is 0."""
        if not self.estimates:
            return Coefficients({})
        values = {name: np.zeros(len(estimate)) for name, estimate in self.estimates.items()}
        classes, candidates = resample.shape
        log_odds = np.zeros((candidates + 1, classes))
        is_reordered = False
        if refit is None:
            logs = log_prior(resample.prior)
            with np.errstate(invalid="ignore"):  # two priors of 0 have no ratio
                log_odds[0] = logs - logs[self.baseline]
        else:
            kept = np.asarray(refit.kept.positions or range(candidates))
            parts = refit.capabilities
            if parts.log_odds is not None:
                fitted = parts.log_odds.coefficients(self.baseline)
                if parts.likelihood is not None and parts.has_no_maximum:
                    grows = parts.likelihood.runaways(self.baseline)
                    fitted = np.where(grows, np.copysign(np.inf, fitted), fitted)
                log_odds[_with_intercept(kept)] = fitted
            if parts.axes is not None and self.axes:
                on_axes, is_reordered = self._on_axes(parts.axes.fit, kept, resample)
                values |= on_axes
        if "params" in values:
            own_terms = log_odds[_with_intercept(self.predictors)]
            values["params"] = np.delete(own_terms.T, self.baseline, axis=0).ravel()
        return Coefficients(values, is_reordered, self._growth(values))

    def _growth(self, values: dict[Quantity, Array]) -> float:
        if "params" not in values:
            return np.nan
        root = self.total_root[:, self.predictors]
        own, resampled = (
            each.reshape(-1, 1 + len(self.predictors))[:, 1:] @ root.T
            for each in (
                self.estimates["params"].to_numpy(),
                np.nan_to_num(values["params"], posinf=np.nan, neginf=np.nan),
            )
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            return float((own * resampled).sum() / (own * own).sum())

    def _on_axes(
        self, fit: AxesFit, kept: Array, resample: Training
    ) -> tuple[dict[Quantity, Array], bool]:
        scaling = np.zeros((resample.shape[1], fit.scaling.shape[1]))
        scaling[kept] = fit.scaling
        aligned, is_reordered = align(scaling, self.axes["scaling"], self.total_root)
        values: dict[Quantity, Array] = {"scaling": aligned[self.predictors].T.ravel()}
        if "structure" in self.axes:
            canonical = scaling @ _canonical_rotation(fit, resample.counts)
            aligned, _ = align(canonical, self.axes["structure"], self.total_root)
            values["structure"] = _loadings(aligned, resample)[self.predictors].T.ravel()
        return values, is_reordered


def layout_of(record: FitRecord) -> Layout:
    """What the resamples of this fit can give intervals for."""
    parts = record.capabilities
    candidates = record.candidates
    names = record.training.names
    estimates: dict[Quantity, pd.Series] = {}
    lacking: dict[Quantity, Note] = {}
    axes: dict[Quantity, pd.DataFrame] = {}
    if parts.log_odds is None:
        lacking["params"] = _NO_LOG_ODDS
    elif parts.has_no_maximum:
        lacking["params"] = _NO_MAXIMUM
    else:
        estimates["params"] = _stacked(parts.log_odds.params(), "class")
    if parts.axes is None or not parts.axes.count:
        lacking["scaling"] = lacking["structure"] = _NO_AXES
    else:
        axes["scaling"] = parts.axes.scaling
        estimates["scaling"] = _stacked(axes["scaling"], "axis")
        if parts.canonical is None or isinstance(parts.canonical, Note):
            lacking["structure"] = parts.canonical or _NO_AXES
        else:
            axes["structure"] = parts.canonical.tables.raw().loc[names]
            estimates["structure"] = _stacked(parts.canonical.tables.structure("within"), "axis")
    return Layout(
        estimates,
        lacking,
        predictors=candidates.names.get_indexer(names),
        baseline=0 if parts.log_odds is None else parts.log_odds.baseline,
        axes={
            name: table.reindex(candidates.names, fill_value=0).to_numpy()
            for name, table in axes.items()
        },
        total_root=candidates.source.moments().total if estimates else np.zeros((0, 0)),
    )


def align(axes: Array, reference: Array, total_root: Array) -> tuple[Array, bool]:
    """Give axes the order and signs of those whose scores on all the rows they correlate with.

    A reference axis that is left without a partner gets zeros. The flag marks a change of order.
    """
    correlations = _unit_columns(total_root @ reference).T @ _unit_columns(total_root @ axes)
    places, partners = linear_sum_assignment(np.abs(correlations), maximize=True)
    aligned = np.zeros_like(reference)
    aligned[:, places] = axes[:, partners] * np.where(correlations[places, partners] < 0, -1, 1)
    return aligned, bool((places != partners).any())


def _unit_columns(matrix: Array) -> Array:
    return matrix * reciprocal(np.linalg.norm(matrix, axis=0))


def _canonical_rotation(fit: AxesFit, counts: Array) -> Array:
    """Turns the axes, which weigh the classes by their priors, into those that weigh by counts."""
    centroids = fit.centred @ fit.scaling
    centroids = centroids - counts @ centroids / counts.sum()
    return np.linalg.svd(np.sqrt(counts)[:, None] * centroids, full_matrices=False)[2].T


def _loadings(axes: Array, resample: Training) -> Array:
    """Correlations within classes. They are 0 for a predictor that does not vary there."""
    moments = resample.source.moments()
    root = moments.within
    inverse_norms = reciprocal(deviations(root, moments.n, moments.magnitude)) / np.sqrt(moments.n)
    return inverse_norms[:, None] * (root.T @ _unit_columns(root @ axes))


def _with_intercept(predictors: Array) -> Array:
    return np.append(0, predictors + 1)


def _stacked(table: pd.DataFrame, outer: str) -> pd.Series:
    """One column after another, indexed by (`outer`, term)."""
    codes = np.indices(table.T.shape).reshape(2, -1)
    index = pd.MultiIndex([table.columns, table.index], codes, names=[outer, "term"])
    return pd.Series(table.to_numpy().T.ravel(), index)
