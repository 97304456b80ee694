"""Linear hypotheses about the log-odds, and intervals for predictions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.utils.constraints import LinearConstraints
from scipy import stats
from scipy.special import expit

from ldastats._checks import check_fraction
from ldastats._core.rows import Array
from ldastats._messages import listing
from ldastats.exceptions import InputError


def critical_value(alpha: float, df: float) -> float:
    """The two-sided quantile of t; infinite `df` gives the normal's."""
    check_fraction("alpha", alpha)
    return float(stats.t.isf(alpha / 2, df))


def restrictions(
    hypothesis: Any, classes: Sequence[Any], terms: Sequence[str]
) -> tuple[Array, Array]:
    """R and q of Rθ = q, from a matrix, a pair (R, q), or text such as "b:x1 = c:x1"."""
    size = len(classes) * len(terms)
    if isinstance(hypothesis, list | tuple) and all(isinstance(part, str) for part in hypothesis):
        hypothesis = ", ".join(hypothesis)
    if isinstance(hypothesis, str):
        return _parse(hypothesis, classes, terms)
    pair = isinstance(hypothesis, tuple) and len(hypothesis) == 2 and np.ndim(hypothesis[0]) > 0
    matrix, target = hypothesis if pair else (hypothesis, 0)
    try:
        matrix = np.atleast_2d(np.asarray(matrix, dtype=float))
        target = np.broadcast_to(np.ravel(np.asarray(target, dtype=float)), len(matrix))
    except (TypeError, ValueError):
        raise InputError(
            "The hypothesis cannot be read.",
            "Give text, a matrix R, or a pair (R, q) with one q for each row of R.",
        ) from None
    if matrix.shape[1:] != (size,):
        raise InputError(
            f"The hypothesis has {matrix.shape[-1]} columns for {size} coefficients.",
            "Give one column for each row of cov_params(), in that order.",
        )
    return matrix, target


def _parse(text: str, classes: Sequence[Any], terms: Sequence[str]) -> tuple[Array, Array]:
    """A term without its class stands for that term in every class, a restriction for each."""
    names = [*(f"{label}:{term}" for label in classes for term in terms), *terms]
    present = {name: at for at, name in enumerate(names) if name in text}
    pattern = "|".join(map(re.escape, sorted(present, key=len, reverse=True))) or "(?!)"
    hidden = re.sub(rf"(?<![\w.])`?({pattern})`?(?![\w.])", lambda m: f"v{present[m[1]]}", text)
    try:
        found = LinearConstraints.from_spec(hidden, [f"v{at}" for at in present.values()])
        if not len(found.constraint_values):
            raise KeyError(text)
    except (FormulaicError, KeyError, ValueError, RuntimeError):
        raise InputError(
            f"The hypothesis {text!r} cannot be read.",
            f"Write linear equations in terms or class:term, such as '{names[1]} = 0'. "
            f"The terms are {listing(terms)}.",
        ) from None
    matrix = np.zeros((len(found.constraint_values), len(names)))
    matrix[:, list(present.values())] = found.constraint_matrix
    named, bare = matrix[:, : -len(terms)], matrix[:, -len(terms) :]
    parts = [
        row + np.kron(np.eye(len(classes)), each) if each.any() else row[None]
        for row, each in zip(named, bare, strict=True)
    ]
    return np.vstack(parts), np.repeat(found.constraint_values, [len(part) for part in parts])


def wald(excess: Array, covariance: Array) -> tuple[float, int]:
    """The Wald chi-square and its degrees of freedom, whatever the units."""
    sd = np.sqrt(np.diag(covariance))
    if not np.isfinite(sd).all():
        return np.nan, len(sd)
    values, vectors = np.linalg.eigh(covariance / np.outer(sd, sd))
    kept = values > 1e-13 * values[-1]
    return float((((excess / sd) @ vectors[:, kept]) ** 2 / values[kept]).sum()), int(kept.sum())


def against_the_rest(scores: Array, classes: Sequence[int]) -> Array:
    """The log-odds of some classes against all others; unlike a posterior, it never saturates."""
    columns = []
    with np.errstate(invalid="ignore", divide="ignore"):
        for g in classes:
            others = np.delete(scores.T, g, axis=0)
            top = np.nan_to_num(others.max(axis=0), neginf=0)
            columns.append(scores[:, g] - top - np.log(np.exp(others - top).sum(axis=0)))
    return np.array(columns).T


def logit_variances(log_posterior: Array, joint: Array) -> Array:
    """The delta-method variance of `against_the_rest`, given the log-odds' covariances."""
    k = log_posterior.shape[1]
    rest = log_posterior - against_the_rest(log_posterior, range(k))
    gradient = np.where(np.eye(k), 1, -np.exp(log_posterior[:, None] - rest[:, :, None]))
    return ((gradient @ joint) * gradient).sum(axis=2)


@dataclass(frozen=True, repr=False)
class Prediction:
    """Log-odds and posteriors of some rows, with standard errors and intervals.

    Attributes
    ----------
    log_odds, log_odds_se : DataFrame
        Each class against the baseline.
    posterior, posterior_se : DataFrame
        A column for every class. Intervals are built on the logit scale, so lie within 0 and 1.
    """

    log_odds: pd.DataFrame
    log_odds_se: pd.DataFrame
    _logit: pd.DataFrame
    _logit_se: pd.DataFrame
    _df: float

    @property
    def posterior(self) -> pd.DataFrame:
        return expit(self._logit)

    @property
    def posterior_se(self) -> pd.DataFrame:
        return self.posterior * expit(-self._logit) * self._logit_se

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row for each input row; columns are (quantity, class)."""
        margin = critical_value(alpha, self._df)
        parts = {
            "log_odds": self.log_odds,
            "log_odds_se": self.log_odds_se,
            "log_odds_lower": self.log_odds - margin * self.log_odds_se,
            "log_odds_upper": self.log_odds + margin * self.log_odds_se,
            "posterior": self.posterior,
            "posterior_se": self.posterior_se,
            "posterior_lower": expit(self._logit - margin * self._logit_se),
            "posterior_upper": expit(self._logit + margin * self._logit_se),
        }
        return pd.concat(parts, axis=1, names=["quantity", "class"])

    def __repr__(self) -> str:
        return repr(self.summary_frame())
