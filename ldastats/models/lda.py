"""Linear discriminant analysis: the model and its fit."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ldastats._checks import check_choice
from ldastats._core import linear, robust
from ldastats._core.moments import Moments, accumulate
from ldastats._core.whiten import deviations, exhausts, ledoit_wolf, reciprocal
from ldastats._data.priors import class_position
from ldastats._messages import listing, warn, warn_of
from ldastats.exceptions import InferenceWarning, InputError, Option, SeparationWarning
from ldastats.models import gaussian
from ldastats.models.lda_results import LDAResults, LinearEstimate
from ldastats.models.model import Classifier
from ldastats.models.rank import check_within, rank_notes
from ldastats.models.selection import SELECTED, Stepwise, stepwise


class LDA(Classifier):
    """Linear discriminant analysis: Gaussian classes with one covariance. R's ``MASS::lda``.

    Parameters
    ----------
    endog : array-like, n
        The class of each row. Their order is a categorical's own, or else sorted.
    exog : array-like or DataFrame, n x p
        The predictors. Text and categorical columns become dummies; no constant is needed.
    prior : "equal", mapping or sequence, optional
        By label, or in class order. The default is the class shares.
    freq_weights : array-like, n, optional
        How often each row occurs.
    missing : {"raise", "drop"}
        What to do with rows that have a missing value.

    Examples
    --------
    >>> from ldastats import datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.svd.round(4).tolist()
    [48.6426, 4.58]
    """

    _has_prior = True

    def fit(
        self,
        *,
        method: str = "moment",
        tol: float = 1e-4,
        cov_type: str = "nonrobust",
        baseline: Any = None,
        shrinkage: float | str | None = None,
        nu: float | None = None,
        seed: int | None = None,
    ) -> LDAResults:
        """Estimate the class means and their shared covariance S, and solve Ba = λSa.

        Parameters
        ----------
        method : {"moment", "mle", "t", "mve"}
            Divisor n - K; divisor n; or robustly, by the multivariate t with `nu` (5) degrees of
            freedom, or by the minimum volume ellipsoid with `seed` (0).
        tol : float
            A combination of standardised columns whose within-class sd is below this is cut,
            with a warning. So is one that varies only by rounding, however small this is.
        cov_type : {"nonrobust", "jackknife"}
            Standard errors from normal theory, or valid without it.
        baseline : label, optional
            The class that `params` sets the others against. The default is the first.
        shrinkage : float or "auto", optional
            From 0 to 1: move S this far towards its diagonal. "auto" is Ledoit and Wolf's amount.
        """
        options = gaussian.fit_options(method, tol, nu, seed, shrinkage)
        check_choice("cov_type", cov_type, ("nonrobust", "jackknife"))
        if cov_type == "jackknife" and (shrinkage or method in gaussian.ROBUST):
            raise InputError(
                "There are no standard errors after shrinkage or robust fitting.",
                ("Leave out ", Option("cov_type"), "."),
            )
        base = 0 if baseline is None else class_position(baseline, self._schema.classes, "baseline")
        notes, k = self._start_notes(), len(self.classes)
        moments = self._source.moments()
        notes += check_within(moments, self._names, self._lenient)
        moments, divisor = self._statistics(moments, options, notes)
        amount = self._shrinkage(moments, shrinkage)
        fit = linear.solve(
            moments, divisor, k if method == "mle" else k - 1, self._prior, tol, amount
        )
        separating = linear.separating_columns(moments, divisor, fit, tol)
        wide = bool(fit.whitener.aliased.any()) and exhausts(fit.whitener, moments.n - k)
        notes += rank_notes(fit.whitener, self._names, wide, "within classes", has_tol=True)
        if separating.any() and not wide:
            columns = self._names[separating]
            problem = (
                f"Columns {listing(columns)} together separate the classes: a combination of them "
                "is constant within classes and differs between them. LDA cannot use it."
            )
            remedy = ("Check whether they leak the class, or use ", Option("shrinkage"), ".")
            notes.append(warn(SeparationWarning, problem, remedy, column=columns[0]))
        if not len(fit.svd):
            message = (
                "The class means do not differ: there are no axes, and the posteriors equal the "
                "priors."
            )
            notes.append(warn(SeparationWarning, message))
        if self._selected:
            notes.append(warn_of(InferenceWarning, SELECTED))
        estimate = LinearEstimate(moments, divisor, fit, amount, bool(separating.any()))
        results = LDAResults(
            self, options | {"cov_type": cov_type, "baseline": base}, estimate, notes
        )
        if cov_type == "jackknife":
            results._uncertainty()
        return results

    def _statistics(
        self, moments: Moments, options: dict[str, Any], notes: list[str]
    ) -> tuple[Moments, float]:
        """The statistics and the divisor that make MASS's S for each method."""
        n, k, method = moments.n, len(self.classes), options["method"]
        if method not in gaussian.ROBUST:
            return moments, n if method == "mle" else n - k
        rows = gaussian.robust_rows(self, method, notes)
        x = rows.x[:]
        if method == "t":
            nu = options["nu"]
            moments, divisor = robust.student(x, rows.codes, k, rows.weights, nu, options["tol"])
            return moments, divisor * (nu - 2) / nu
        moments = accumulate(x, rows.codes, k)
        residuals = robust.residuals(x, rows.codes, moments)
        good = robust.ellipsoid(residuals, np.random.default_rng(options["seed"]), options["tol"])
        return replace(moments, roots=good.roots), (good.n - 1) * (n - k) / n

    def _shrinkage(self, moments: Moments, shrinkage: Any) -> float:
        if shrinkage != "auto":
            return float(shrinkage or 0)
        inverse_sd = reciprocal(deviations(moments.within, moments.n, moments.magnitude))
        compute = partial(gaussian.standard_fourth_powers, moments, inverse_sd)
        fourth = self._source.total("Automatic shrinkage", compute).sum()
        return ledoit_wolf(
            moments.within * inverse_sd, moments.n, fourth, int(np.count_nonzero(inverse_sd))
        )

    def stepwise(
        self, direction: str = "both", *, enter: float = 0.15, stay: float = 0.15
    ) -> Stepwise:
        """Select predictors on Wilks' lambda, as SAS's PROC STEPDISC does.

        `direction` is "forward", "backward" or "both". A predictor enters if its p-value is below
        `enter`, and is removed if it is above `stay`. Each dummy of a factor stands alone.
        """
        return stepwise(self, direction, enter, stay)
