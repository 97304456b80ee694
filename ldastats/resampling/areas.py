"""Each class's AUC in a validation that holds out single rows or groups.

A model that lacks a row leans away from it, so two rows' scores are comparable only if both were
held out together. On noise, pooling them all gives an area below a half.
"""

import numpy as np

from ldastats._core.leave_out import LeavePairOut
from ldastats._core.rows import Array
from ldastats._data.sample import Sample
from ldastats._messages import collected_warnings
from ldastats.exceptions import UnavailableError
from ldastats.fitting.capabilities import LeavingOut
from ldastats.fitting.procedure import FitRecord
from ldastats.inference import ranking
from ldastats.inference.contrasts import against_the_rest
from ldastats.inference.evaluation import evidence_in
from ldastats.resampling.folds import kfold

_POOLED_WITHOUT_HARM = 5000  # rows of the smallest class, beyond which the bias is under 0.005
_MOST_PAIRS = 250_000
_MOST_CELLS = 10_000_000
_MOST_FOLDS = 20
_MOST_FITS = 40
_MOST_ROWS_DEALT = 1000  # more deals of more rows would change the area by little
_TIE = 1e-11


def areas_without_pooling(record: FitRecord) -> Array | None:
    """From pairs in closed form, or else from small folds. None if pooling does no harm."""
    schema, sample = record.schema, record.candidates.source
    units = schema.counts.min() if schema.grouping is None else schema.grouping.count / 2
    if units > _POOLED_WITHOUT_HARM or not isinstance(sample, Sample):
        return None
    rule = record.capabilities.leaving_out
    is_plain = record.procedure.selection is None and record.procedure.tuning is None
    if is_plain and schema.grouping is None and isinstance(rule, LeavingOut) and rule.pairs:
        assert rule.closed_form is not None
        sample = sample.sample("The AUC")
        x = sample.x[:]
        singly = rule.closed_form()(x, sample.codes)
        events = [1, 1] if sample.k == 2 else list(range(sample.k))
        areas = {each: _of_pairs(rule.pairs(), sample, x, singly, each) for each in set(events)}
        return np.array([areas[each] for each in events])
    folds = int(np.clip(units, 2, _MOST_FOLDS))
    repeats = int(max(min(_MOST_FITS // folds, _MOST_ROWS_DEALT // schema.nobs), 1))
    try:
        with collected_warnings():  # they repeat those of the validation itself
            return kfold(record, folds, 0, repeats, lenient=True).class_auc.to_numpy()
    except UnavailableError:
        return None


def _pairs(sample: Sample, event: int, is_scored: Array) -> tuple[Array, Array, Array]:
    """Rows of the event, rows of the rest, and each pair's weight: all the pairs, or a sample."""
    weights = sample.frequencies
    sides = [
        np.flatnonzero(is_scored & marks)
        for marks in (sample.codes == event, sample.codes != event)
    ]
    most = min(_MOST_PAIRS, _MOST_CELLS // max(sample.x.shape[1], sample.k)) // (sample.k - 1)
    if len(sides[0]) * len(sides[1]) <= most:
        inside, outside = (each.ravel() for each in np.meshgrid(*sides))
        return inside, outside, weights[inside] * weights[outside]
    random = np.random.default_rng(0)
    inside, outside = (
        random.choice(rows, most, p=weights[rows] / weights[rows].sum()) for rows in sides
    )
    return inside, outside, np.ones(most)


def _wins(margins: Array) -> Array:
    return np.where(np.abs(margins) <= _TIE, 0.5, margins > 0)


def _of_pairs(without: LeavePairOut, sample: Sample, x: Array, singly: Array, event: int) -> float:
    """The pooled area, plus what leaving out both rows changes in each pair."""
    with np.errstate(divide="ignore", invalid="ignore"):  # as where a prior is 0
        strength = against_the_rest(singly, event)
        inside, outside, weights = _pairs(sample, event, ~np.isnan(strength))
        first, second = (
            against_the_rest(without(x, sample.codes, *rows), event)
            for rows in ((inside, outside), (outside, inside))
        )
        margins, pooled = first - second, strength[inside] - strength[outside]
    changes = np.where(np.isnan(margins + pooled), 0, _wins(margins) - _wins(pooled))
    if not len(changes):
        return np.nan
    area = ranking.auc([evidence_in(sample, singly, event, has_posteriors=True)])
    return float(np.clip(area + np.average(changes, weights=weights), 0, 1))
