"""Whether posteriors can be taken at their word: by bins, and by a logistic line."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, log_expit, logit

from ldastats._core.rows import Array
from ldastats._messages import warn
from ldastats.exceptions import InferenceWarning, UnavailableError
from ldastats.inference.contrasts import critical_value
from ldastats.inference.events import Estimate, Evidence
from ldastats.inference.ranking import levels_of

_MOST_STEPS = 200
_NEGLIGIBLE_GAIN = 1e-20  # a Newton step's gain in log-likelihood, as a share of the loss
_ROUNDING = 1e-12


def binned(evidence: Evidence, bins: int) -> pd.DataFrame:
    """The count, mean posterior and observed share of each bin that has rows."""
    posterior = expit(evidence.strength)
    weights = evidence.inside + evidence.outside
    places = np.minimum((posterior * bins).astype(int), bins - 1)
    sizes = np.bincount(places, weights, bins)
    used = sizes > 0
    columns = {
        "count": sizes[used],
        "posterior": np.bincount(places, weights * posterior, bins)[used] / sizes[used],
        "observed": np.bincount(places, evidence.inside, bins)[used] / sizes[used],
    }
    edges = pd.IntervalIndex.from_breaks(np.arange(bins + 1) / bins, "left", name="bin")
    return pd.DataFrame(columns, edges[used])


def _loss(evidence: Evidence, log_odds: Array) -> float:
    return -float(evidence.inside @ log_expit(log_odds) + evidence.outside @ log_expit(-log_odds))


def _residuals(evidence: Evidence, log_odds: Array) -> Array:
    return evidence.inside * expit(-log_odds) - evidence.outside * expit(log_odds)


def _curvatures(evidence: Evidence, log_odds: Array) -> Array:
    return (evidence.inside + evidence.outside) * expit(log_odds) * expit(-log_odds)


def _check_fittable(evidence: Evidence) -> None:
    """Refuse evidence for which the likelihood has no maximum."""
    if not evidence.inside.any() or not evidence.outside.any():
        raise UnavailableError("it needs rows both of the positive class and of another.")
    if np.isinf(evidence.strength).any():
        raise UnavailableError(
            "some posteriors are exactly 0 or 1, as a prior of 0 or a unanimous vote makes them."
        )
    levels = levels_of(evidence)
    inside = np.flatnonzero(levels.inside)
    outside = np.flatnonzero(levels.outside)
    if len(levels.strength) == 1:
        raise UnavailableError("every row has the same posterior.")
    if inside[-1] <= outside[0] or outside[-1] <= inside[0]:
        raise UnavailableError("the posteriors separate the classes, so its slope is infinite.")


def _overall_log_odds(evidence: Evidence) -> float:
    return float(logit(evidence.inside.sum() / (evidence.inside + evidence.outside).sum()))


def _fit_line(evidence: Evidence, design: Array) -> Array:
    """Logistic regression by Newton's method, halving any step that loses."""
    coefficients = np.array([_overall_log_odds(evidence), 0.0])
    loss = _loss(evidence, design @ coefficients)
    for _ in range(_MOST_STEPS):
        log_odds = design @ coefficients
        gradient = _residuals(evidence, log_odds) @ design
        information = (design.T * _curvatures(evidence, log_odds)) @ design
        step = np.linalg.solve(information, gradient)
        if gradient @ step <= _NEGLIGIBLE_GAIN * loss:
            return coefficients + step
        while _loss(evidence, design @ (coefficients + step)) > loss * (1 + _ROUNDING):
            step /= 2
        coefficients = coefficients + step
        loss = _loss(evidence, design @ coefficients)
    raise UnavailableError("its fit did not converge.")


def _covariances(evidence: Evidence, design: Array, log_odds: Array) -> list[Array]:
    """The coefficients' covariance from the likelihood, and by a one-step jackknife of groups."""
    weighted = design.T * _curvatures(evidence, log_odds)
    information = weighted @ design
    covariances = [np.linalg.inv(information)]
    groups = evidence.groups
    if evidence.counts_once:  # the likelihood would take the weights for counts
        covariances, groups = [], np.arange(len(log_odds)) if groups is None else groups
    if groups is not None:
        scores = design.T * _residuals(evidence, log_odds)
        group_scores = np.array([np.bincount(groups, term) for term in scores]).T
        group_information = np.array(
            [[np.bincount(groups, left * right) for left in weighted] for right in design.T]
        ).T
        changes = (np.linalg.pinv(information - group_information) @ group_scores[..., None])[
            ..., 0
        ]
        covariances.append(changes.T @ changes)
    return covariances


def _line_and_variances(evidence: Evidence) -> Array:
    """The intercept and the slope, over their variances."""
    _check_fittable(evidence)
    # Centred, or log-odds that barely vary would be collinear with the intercept.
    centre = np.median(evidence.strength)
    design = np.column_stack([np.ones(len(evidence.strength)), evidence.strength - centre])
    uncentre = np.array([[1, -centre], [0, 1]])
    try:
        coefficients = _fit_line(evidence, design)
        covariances = _covariances(evidence, design, design @ coefficients)
    except np.linalg.LinAlgError:
        raise UnavailableError("its fit did not converge.") from None
    variances = [np.diag(uncentre @ covariance @ uncentre.T) for covariance in covariances]
    return np.array([uncentre @ coefficients, np.max(variances, axis=0)])


def _shift_and_variance(evidence: Evidence) -> Array:
    """The intercept when the slope is held at 1, over its variance."""
    strength = evidence.strength
    overall = _overall_log_odds(evidence)
    shift = brentq(
        lambda value: _residuals(evidence, strength + value).sum(),
        overall - strength.max() - 1,
        overall - strength.min() + 1,
        maxiter=_MOST_STEPS * 10,
    )
    log_odds = strength + shift
    if not _curvatures(evidence, log_odds).any():
        return np.full((2, 1), np.nan)
    covariances = _covariances(evidence, np.ones((len(strength), 1)), log_odds)
    return np.array([[shift], [np.max(covariances)]])


def under_prior(evidence: Evidence, prior: float) -> Evidence:
    """The evidence with the event's rows weighted to have this share."""
    inside, outside = evidence.inside, evidence.outside
    with np.errstate(divide="ignore", invalid="ignore"):
        scales = np.nan_to_num([prior / inside.sum(), (1 - prior) / outside.sum()], posinf=0)
    return evidence._replace(
        inside=inside * scales[0], outside=outside * scales[1], counts_once=True
    )


def line(repeats: Sequence[Evidence], alpha: float) -> dict[str, Estimate]:
    """The calibration line, as the mean of the repeats'. NaN, with a warning, if there is none."""
    names = ("intercept", "slope", "intercept at slope 1")
    groups = min(evidence.fewest_groups for evidence in repeats)
    quantile = critical_value(alpha, min(evidence.df for evidence in repeats))
    try:
        fits = [
            np.hstack([_line_and_variances(each), _shift_and_variance(each)]) for each in repeats
        ]
    except UnavailableError as error:
        warn(InferenceWarning, f"There is no calibration line, since {error}")
        return dict.fromkeys(names, Estimate(np.nan))
    values, variances = np.mean(fits, axis=0)
    margins = quantile * np.sqrt(variances)
    if groups < 2:
        problem = "The calibration line has no intervals, since each side needs two groups or more."
        warn(InferenceWarning, problem)
        margins = np.full(len(names), np.nan)
    return {
        name: Estimate(value, value - margin, value + margin)
        for name, value, margin in zip(names, values, margins, strict=True)
    }
