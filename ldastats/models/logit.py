"""Multinomial logistic regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ldastats._checks import check_whole
from ldastats._core.affine import AffineFit, total_whitener, whitened_rows
from ldastats._core.limits import check_dense
from ldastats._core.logit import newton
from ldastats._core.rows import Array
from ldastats._core.separation import Separation, separate
from ldastats._core.whiten import Whitener
from ldastats._data.priors import class_position
from ldastats._messages import warn, warn_of
from ldastats.exceptions import ConvergenceWarning, Note, Option, SeparationWarning
from ldastats.inference.covariance import Dense
from ldastats.models.log_odds import LogOddsResults, Uncertainty, estimable
from ldastats.models.model import Classifier
from ldastats.models.rank import total_rank_notes

_PAIRS_NAMED = 6


@dataclass(frozen=True)
class LogitEstimate:
    """The last iterate, its covariance if that means anything, and the path to it."""

    affine: AffineFit
    whitener: Whitener
    known: Array
    covariance: Dense | None
    separation: Separation | None
    converged: bool
    loglikes: Array
    norms: Array


def _separated_pairs(separation: Separation | None, classes: pd.Index) -> pd.DataFrame:
    a, b = np.nonzero(np.triu(separation.partly)) if separation else np.zeros((2, 0), int)
    kinds: Any = (
        np.where(separation.completely[a, b], "complete", "quasi-complete") if separation else []
    )
    return pd.DataFrame({"class": classes[a], "other": classes[b], "kind": kinds})


class MultinomialLogit(Classifier):
    """Logistic regression for two or more classes, by maximum likelihood.

    It has LDA's linear log-odds without its Gaussian assumption, and equals statsmodels'
    ``MNLogit`` and R's ``nnet::multinom``. The data are given as for `LDA`.

    Examples
    --------
    >>> from ldastats import datasets
    >>> res = MultinomialLogit.from_formula("Species ~ Sepal.Width", datasets.load("iris")).fit()
    >>> res.params.round(2).loc["Sepal.Width"].tolist()
    [-6.12, -4.08]
    """

    def fit(self, *, baseline: Any = None, maxiter: int = 100) -> "MultinomialLogitResults":
        """Newton-Raphson on the (p + 1)(K - 1) coefficients, halving any step that does not gain.

        If classes are separated no estimate exists. The fit then warns, names them, predicts with
        its last iterate, and has no standard errors.
        """
        check_whole("maxiter", maxiter, 1)
        base = 0 if baseline is None else class_position(baseline, self._schema.classes, "baseline")
        rows, k = self._source.sample("MultinomialLogit"), len(self.classes)
        moments = rows.moments()
        whitener = total_whitener(moments)
        notes = self._start_notes() + total_rank_notes(whitener, moments, self._names)
        q = whitener.rank + 1
        check_dense("The logit's information matrix", k * q, 4)
        z, origin = whitened_rows(rows.x, moments, whitener)
        found = newton(z, rows.codes, k, rows.frequencies, maxiter)
        beta = np.vstack([np.zeros(q), found.beta])
        separation = separate(z, rows.codes, k, beta) if found.may_be_separated else None
        covariance = None
        if separation is not None and separation.partly.any():
            notes.append(warn_of(SeparationWarning, self._separation_note(separation)))
        elif found.converged:
            inverse = np.linalg.inv(found.information).reshape(k - 1, q, k - 1, q)
            covariance = Dense(np.pad(inverse, [(1, 0), (0, 0)] * 2))
        else:
            problem = f"Newton's method had not converged after {len(found.path) - 1} steps."
            notes.append(warn(ConvergenceWarning, problem, ("Raise ", Option("maxiter"), ".")))
        estimate = LogitEstimate(
            AffineFit(origin, beta[:, 0].copy(), whitener.back(beta[:, 1:].T)),
            whitener,
            estimable(whitener, moments.total, moments.n, origin),
            covariance,
            separation,
            covariance is not None,
            found.loglikes,
            np.linalg.norm(found.path[:, :, 1:], axis=(1, 2)),
        )
        return MultinomialLogitResults(
            self, {"baseline": base, "maxiter": maxiter}, estimate, notes
        )

    def _separation_note(self, separation: Separation) -> Note:
        pairs = [
            f"{a!r} from {b!r} ({kind})"
            for a, b, kind in _separated_pairs(separation, self.classes).itertuples(index=False)
        ]
        more = f" and {len(pairs) - _PAIRS_NAMED} more pairs" if len(pairs) > _PAIRS_NAMED else ""
        return Note(
            "No maximum-likelihood estimate exists: the predictors separate class "
            f"{', '.join(pairs[:_PAIRS_NAMED])}{more}. The coefficients shown are a point on the "
            "way to infinity.",
            "Use LDA, or fewer predictors.",
        )


class MultinomialLogitResults(LogOddsResults):
    """A fitted `MultinomialLogit`, with LDA's log-odds tables and z tests."""

    _title = "Multinomial Logit Results"
    use_t = False
    _estimate: LogitEstimate

    @property
    def converged(self) -> bool:
        """Whether a maximum exists and was reached."""
        return self._estimate.converged

    @property
    def separation(self) -> pd.DataFrame:
        """The pairs of classes that are separated, and how. Empty if an estimate exists."""
        return _separated_pairs(self._estimate.separation, self.classes)

    @property
    def history(self) -> pd.DataFrame:
        """For each iteration, the log-likelihood and the length of the whitened slopes."""
        columns = {"llf": self._estimate.loglikes, "norm": self._estimate.norms}
        return pd.DataFrame(columns).rename_axis("iteration")

    @property
    def llf(self) -> float:
        return float(self._estimate.loglikes[-1])

    @property
    def llnull(self) -> float:
        """The log-likelihood with intercepts alone."""
        return float(self._estimate.loglikes[0])

    @property
    def df_model(self) -> int:
        return self._estimate.whitener.rank * (len(self.classes) - 1)

    @property
    def _coefficient_count(self) -> int:
        return self.df_model + len(self.classes) - 1

    @property
    def df_resid(self) -> float:
        """The rows less the coefficients, or 0 if the coefficients are more."""
        return max(self.nobs - self._coefficient_count, 0)

    @property
    def llr(self) -> float:
        """The likelihood-ratio statistic against intercepts alone."""
        return 2 * (self.llf - self.llnull)

    @property
    def llr_pvalue(self) -> float:
        return float(stats.chi2.sf(self.llr, self.df_model)) if self.converged else np.nan

    @property
    def prsquared(self) -> float:
        """McFadden's pseudo R²."""
        return 1 - self.llf / self.llnull

    @property
    def aic(self) -> float:
        return 2 * (self._coefficient_count - self.llf)

    @property
    def bic(self) -> float:
        return float(np.log(self.nobs) * self._coefficient_count - 2 * self.llf)

    def _coefficients(self, base: int) -> Array:
        coefficients = self._estimate.affine.coefficients
        return coefficients - coefficients[:, [base]]

    @property
    def _no_inference(self) -> Note | None:
        if self.converged:
            return None
        return Note(
            "There are no standard errors or p-values, since no maximum of the likelihood was "
            "found."
        )

    def _uncertainty(self) -> Uncertainty:
        found = self._estimate
        assert found.covariance is not None
        return Uncertainty(found.covariance, found.affine.origin, found.whitener, found.known)

    def _facts(self) -> dict[str, Any]:
        facts = {
            "Converged": self.converged,
            "No. Iterations": len(self._estimate.loglikes) - 1,
            "Log-Likelihood": self.llf,
            "LL-Null": self.llnull,
        }
        if self.converged:
            facts |= {"Pseudo R-squ.": self.prsquared, "LLR p-value": self.llr_pvalue}
        return facts
