"""Linear hypotheses about the log-odds, and intervals for predictions."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.utils.constraints import LinearConstraints
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import expit

from ldastats._checks import check_fraction
from ldastats._core.rows import Array, rowdot
from ldastats._messages import listing
from ldastats.exceptions import InputError

Hypothesis: TypeAlias = str | Sequence[str] | ArrayLike | tuple[ArrayLike, ArrayLike]

_REDUNDANT = 1e-13  # an eigenvalue below this share of the largest is a repeated restriction


def critical_value(alpha: float, df: float) -> float:
    """The two-sided quantile of t; infinite `df` gives the normal's."""
    check_fraction("alpha", alpha)
    return float(stats.t.isf(alpha / 2, df))


def restrictions(
    hypothesis: Hypothesis, classes: Sequence[Hashable], terms: Sequence[str]
) -> tuple[Array, Array]:
    """R and q of Rθ = q, from a matrix, a pair (R, q), or text such as "b:x1 = c:x1"."""
    if isinstance(hypothesis, str):
        return _parse(hypothesis, classes, terms)
    if isinstance(hypothesis, list | tuple) and all(isinstance(part, str) for part in hypothesis):
        return _parse(", ".join(map(str, hypothesis)), classes, terms)
    try:
        matrix, target = _as_arrays(hypothesis)
    except (TypeError, ValueError):
        raise InputError(
            "The hypothesis cannot be read.",
            "Give text, a matrix R, or a pair (R, q) with one q for each row of R.",
        ) from None
    size = len(classes) * len(terms)
    if matrix.shape[1:] != (size,):
        raise InputError(
            f"The hypothesis has {matrix.shape[-1]} columns for {size} coefficients.",
            "Give one column for each row of cov_params(), in that order.",
        )
    return matrix, target


def _as_arrays(hypothesis: Hypothesis) -> tuple[Array, Array]:
    """R and q from a pair of them, or from R alone with q = 0."""
    matrix: object = hypothesis
    target: object = 0
    # A tuple of two numbers is one row of R, not a pair.
    if isinstance(hypothesis, tuple) and len(hypothesis) == 2 and np.ndim(hypothesis[0]) > 0:
        matrix, target = hypothesis
    rows = np.atleast_2d(np.asarray(matrix, dtype=float))
    targets = np.asarray(target, dtype=float).ravel()
    return rows, np.broadcast_to(targets, len(rows))


def _parse(text: str, classes: Sequence[Hashable], terms: Sequence[str]) -> tuple[Array, Array]:
    """A term without its class stands for that term in every class, a restriction for each."""
    with_class = [f"{label}:{term}" for label in classes for term in terms]
    equations = _read_equations(text, [*with_class, *terms])
    if equations is None:
        raise InputError(
            f"The hypothesis {text!r} cannot be read.",
            f"Write linear equations in terms or class:term, such as '{with_class[1]} = 0'. "
            f"The terms are {listing(terms)}.",
        )
    matrix, targets = equations
    expanded = []
    for equation in matrix:
        of_named_classes = equation[: len(with_class)]
        of_every_class = equation[len(with_class) :]
        if of_every_class.any():
            expanded.append(of_named_classes + np.kron(np.eye(len(classes)), of_every_class))
        else:
            expanded.append(of_named_classes[None])
    return np.vstack(expanded), np.repeat(targets, [len(rows) for rows in expanded])


def _read_equations(text: str, names: Sequence[str]) -> tuple[Array, Array] | None:
    """The multiples of `names` and the right side of each equation; None if it is not equations."""
    positions = {name: position for position, name in enumerate(names) if name in text}
    # A name may hold spaces and operators, which formulaic would read as arithmetic.
    placeholders = {name: f"v{position}" for name, position in positions.items()}
    try:
        constraints = LinearConstraints.from_spec(
            _substitute(text, placeholders), list(placeholders.values())
        )
    except (FormulaicError, KeyError, ValueError, RuntimeError):
        return None
    targets = np.asarray(constraints.constraint_values)
    if not len(targets):
        return None
    matrix = np.zeros((len(targets), len(names)))
    matrix[:, list(positions.values())] = constraints.constraint_matrix
    return matrix, targets


def _substitute(text: str, replacements: Mapping[str, str]) -> str:
    """Replace whole names, in backticks or not, preferring the longest."""
    if not replacements:
        return text
    longest_first = sorted(replacements, key=len, reverse=True)
    any_name = "|".join(map(re.escape, longest_first))
    pattern = rf"(?<![\w.])`?({any_name})`?(?![\w.])"
    return re.sub(pattern, lambda match: replacements[match[1]], text)


def wald(excess: Array, covariance: Array) -> tuple[float, int]:
    """The Wald chi-square of Rθ - q and its degrees of freedom, whatever the units."""
    sd = np.sqrt(np.diag(covariance))
    if not np.isfinite(sd).all():
        return np.nan, len(sd)
    variances, directions = np.linalg.eigh(covariance / np.outer(sd, sd))
    kept = variances > _REDUNDANT * variances[-1]
    components = (excess / sd) @ directions[:, kept]
    chi2 = (components**2 / variances[kept]).sum()
    return float(chi2), int(kept.sum())


def against_the_rest(scores: Array, position: int) -> Array:
    """The log-odds of one class against all others; unlike a posterior, it never saturates."""
    with np.errstate(invalid="ignore", divide="ignore"):  # a prior of 0 gives a score of -inf
        return scores[:, position] - _log_total(np.delete(scores.T, position, axis=0))


def _log_total(logs: Array) -> Array:
    """The log of the sum of each column's exponentials."""
    largest = np.nan_to_num(logs.max(axis=0), neginf=0)
    return largest + np.log(np.exp(logs - largest).sum(axis=0))


def _best_and_rest(scores: Array) -> tuple[tuple[Array, Array], Array]:
    """Where each row's highest score is, and the scores with -inf in its place."""
    best = (np.arange(len(scores)), scores.argmax(axis=1))
    rest = scores.copy()
    rest[best] = -np.inf
    return best, rest


def each_against_the_rest(scores: Array) -> Array:
    """`against_the_rest` for every class, in time that grows only as the classes do.

    A posterior of at most a half leaves an accurate complement, so only the best class's others
    need to be summed.
    """
    best, rest = _best_and_rest(scores)
    with np.errstate(invalid="ignore", divide="ignore"):
        log_posterior = rest - _log_total(scores.T)[:, None]
        logits = log_posterior - np.log1p(-np.exp(log_posterior))
        logits[best] = scores[best] - _log_total(rest.T)
    return logits


def logit_variances(
    log_posterior: Array, variances: Array, times: Callable[[Array], Array]
) -> Array:
    """The delta-method variance of `each_against_the_rest`.

    `variances` are those of the log-odds, and `times` multiplies each row of some weights by that
    row's covariance of the log-odds. A class's gradient is (its indicator - the posteriors) over
    its complement; the best class's is its indicator less the shares of the rest.
    """

    def variances_from(shares: Array) -> Array:
        """Of each class's log-odds less their mean under these shares."""
        covariances = times(shares)
        return variances - 2 * covariances + rowdot(shares, covariances)[:, None]

    best, rest = _best_and_rest(log_posterior)
    result = variances_from(np.exp(log_posterior)) / np.expm1(rest) ** 2
    shares_of_rest = np.exp(rest - _log_total(rest.T)[:, None])
    result[best] = variances_from(shares_of_rest)[best]
    return np.where(np.isneginf(log_posterior), np.nan, result)  # a prior of 0 leaves no logit


@dataclass(frozen=True, repr=False)
class Prediction:
    """Log-odds and posteriors of some rows, with standard errors and intervals.

    It is made by a fitted model's `get_prediction`.

    Attributes
    ----------
    log_odds, log_odds_se : DataFrame
        Each class against the baseline.
    posterior, posterior_se : DataFrame
        A column for every class. Intervals are built on the logit scale, so lie within 0 and 1.

    Notes
    -----
    In R: ``predict(glm(...), se.fit = TRUE)``, for two classes of a logit. MASS has none.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> iris = datasets.load("iris")
    >>> prediction = LDA.from_formula("Species ~ .", iris).fit().get_prediction(iris.loc[[70]])
    >>> prediction.posterior.loc[70].round(3).to_dict()
    {'setosa': 0.0, 'versicolor': 0.253, 'virginica': 0.747}
    """

    log_odds: pd.DataFrame
    log_odds_se: pd.DataFrame
    _logit: pd.DataFrame
    _logit_se: pd.DataFrame
    _df: float

    @property
    def posterior(self) -> pd.DataFrame:
        """The probability of each class."""
        return expit(self._logit)

    @property
    def posterior_se(self) -> pd.DataFrame:
        """The standard error of each posterior, by the delta method."""
        complement = expit(-self._logit)  # 1 - posterior, accurate where that is near 1
        return self.posterior * complement * self._logit_se

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Gather the estimates, their standard errors and their intervals.

        Parameters
        ----------
        alpha : float
            The intervals have level 1 - `alpha`.

        Returns
        -------
        DataFrame
            A row for each input row. The columns are (quantity, class), where a quantity is
            ``log_odds`` or ``posterior``, alone or followed by ``_se``, ``_lower`` or ``_upper``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.get_prediction().summary_frame().loc[70, "posterior_upper"].round(3).tolist()
        [0.0, 0.738, 0.961]
        """
        quantile = critical_value(alpha, self._df)
        log_odds_margin = quantile * self.log_odds_se
        logit_margin = quantile * self._logit_se
        quantities = {
            "log_odds": self.log_odds,
            "log_odds_se": self.log_odds_se,
            "log_odds_lower": self.log_odds - log_odds_margin,
            "log_odds_upper": self.log_odds + log_odds_margin,
            "posterior": self.posterior,
            "posterior_se": self.posterior_se,
            "posterior_lower": expit(self._logit - logit_margin),
            "posterior_upper": expit(self._logit + logit_margin),
        }
        return pd.concat(quantities, axis=1, names=["quantity", "class"])

    def __repr__(self) -> str:
        return repr(self.summary_frame())
