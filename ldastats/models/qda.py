"""Quadratic discriminant analysis."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ldastats._checks import check_fraction
from ldastats._core import leave_out, quadratic, robust
from ldastats._core.limits import check_dense
from ldastats._core.linear import Scorer
from ldastats._core.moments import Moments, side_by_side, take
from ldastats._core.quadratic import QuadraticFit
from ldastats._core.rows import Array
from ldastats._core.whiten import Whitener, deviations, ledoit_wolf, reciprocal, whiten
from ldastats._messages import listing, plural
from ldastats._render.table import Table
from ldastats.exceptions import InputError, Option, UnavailableError
from ldastats.inference import assumptions
from ldastats.models import gaussian
from ldastats.models.model import Classifier
from ldastats.models.rank import check_within, rank_notes


@dataclass(frozen=True)
class QuadraticEstimate:
    """Each class's statistics, divisor and shrinkage, and the rule that they give."""

    moments: Moments
    divisors: Array
    fit: QuadraticFit
    shrinkage: Array


class SingularClass(InputError):
    """A class's covariance has no inverse."""


def _singular(fit: QuadraticFit, rank: int) -> list[int]:
    return [k for k, whitener in enumerate(fit.whiteners) if whitener.rank < rank]


class QDA(Classifier):
    """Quadratic discriminant analysis: Gaussian classes, each with its own covariance.

    R's ``MASS::qda``. The parameters are those of `LDA`.

    Examples
    --------
    >>> from ldastats import datasets
    >>> res = QDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> round(res.loo().confusion().error, 4)
    0.0267
    """

    _has_prior = _by_class = True

    def fit(
        self,
        *,
        method: str = "moment",
        tol: float = 1e-7,
        shrinkage: float | str | None = None,
        pooling: float = 0.0,
        nu: float | None = None,
        seed: int | None = None,
    ) -> "QDAResults":
        """Estimate each class's mean and covariance.

        Parameters
        ----------
        method, nu, seed
            As for `LDA.fit`, class by class: "moment" divides by n_k - 1 and "mle" by n_k.
        tol : float
            A class is singular if a combination of its standardised columns has an sd below this.
        pooling : float
            Friedman's λ, from 0 (QDA) to 1 (LDA): blend each class's scatter with the pooled one.
        shrinkage : float or "auto", optional
            Friedman's second parameter: then move it this far towards a multiple of the pooled
            variances. "auto" is Ledoit and Wolf's amount for each class.
        """
        options = gaussian.fit_options(method, tol, nu, seed, shrinkage)
        check_fraction("pooling", pooling, ends=True)
        if pooling and (shrinkage == "auto" or method in gaussian.ROBUST):
            raise InputError(
                (
                    Option("pooling"),
                    " cannot be combined with a robust method, or with ",
                    Option("shrinkage", "auto"),
                    ".",
                ),
                ("Use ", Option("method", "moment"), ", and give any shrinkage as a number."),
            )
        check_dense(
            "A covariance for each class",
            int(min(len(self._names), self._schema.counts.max())),
            len(self.classes),
        )
        notes, moments = self._start_notes(), self._source.moments(by_class=True)
        notes += check_within(moments, self._names, self._lenient)
        divisors = moments.counts - (method != "mle")
        amounts = self._shrinkage(moments, shrinkage)
        fit = quadratic.solve(moments, divisors, tol, pooling, amounts)
        self._check_regular(fit, moments, bool(amounts.any()))
        if method in gaussian.ROBUST:
            moments, divisors = self._robust(options, notes)
            fit = quadratic.solve(moments, divisors, tol, 0, amounts)
            self._check_regular(fit, moments, False)
        notes += rank_notes(fit.whiteners[0], self._names, False, "within classes")
        estimate = QuadraticEstimate(moments, divisors, fit, amounts)
        return QDAResults(self, options | {"pooling": float(pooling)}, estimate, notes)

    def _check_regular(self, fit: QuadraticFit, moments: Moments, shrunk: bool) -> None:
        """Name a singular class. A column that is constant in all of them only drops out."""
        varying = deviations(moments.within, moments.n, moments.magnitude) > 0
        for k in _singular(fit, int(varying.sum())):
            whitener, n = fit.whiteners[k], self._schema.counts[k]
            columns = self._names[:0]
            if n <= varying.sum():
                why = (
                    f"it has {plural(n, 'row')}, and needs more than the {varying.sum():,} "
                    "predictors"
                )
            elif (flat := whitener.constant & varying).any():
                columns = self._names[flat]
                why = f"column {listing(columns)} is constant within it"
            else:
                columns = self._names[whitener.aliased]
                why = f"columns {listing(columns)} are collinear within it"
            if shrunk or n <= 1:
                options = (Option("pooling", 0.5), " with ", Option("shrinkage"))
            else:
                options = (Option("shrinkage", 0.1), " or ", Option("pooling", 0.5))
            raise SingularClass(
                f"The covariance of class {listing(self.classes[[k]])} is singular: {why}.",
                ("Use ", *options, ", fewer predictors, or LDA."),
                column=next(iter(columns), None),
            )

    def _shrinkage(self, moments: Moments, shrinkage: Any) -> Array:
        if shrinkage != "auto":
            return np.full(len(self.classes), float(shrinkage or 0))
        inverse_sd = reciprocal(deviations(moments.within, moments.n, moments.magnitude))
        compute = partial(gaussian.standard_fourth_powers, moments, inverse_sd)
        fourths = self._source.total("Automatic shrinkage", compute)
        p = int(np.count_nonzero(inverse_sd))
        parts = zip(moments.roots, moments.counts, fourths, strict=True)
        return np.array([ledoit_wolf(root * inverse_sd, n, fourth, p) for root, n, fourth in parts])

    def _robust(self, options: dict[str, Any], notes: list[str]) -> tuple[Moments, Array]:
        rows, tol = gaussian.robust_rows(self, options["method"], notes), options["tol"]
        rng, parts = np.random.default_rng(options.get("seed")), []
        for k in range(rows.k):
            at = np.flatnonzero(rows.codes == k)
            x, one = rows.x[at], np.zeros(len(at), int)
            if options["method"] == "t":
                parts.append(robust.student(x, one, 1, take(rows.weights, at), options["nu"], tol))
                continue
            try:
                good = robust.ellipsoid(x, rng, tol)
            except InputError as error:
                raise InputError(
                    error.note.after(f"In class {listing(self.classes[[k]])}:")
                ) from None
            parts.append((good, good.n - 1))
        return side_by_side([moments for moments, _ in parts]), np.array([df for _, df in parts])


def _refit(
    options: dict[str, Any], prior: Array, shrinkage: Array, moments: Moments
) -> Scorer | None:
    divisors = moments.counts - (options["method"] != "mle")
    fit = quadratic.solve(moments, divisors, options["tol"], options["pooling"], shrinkage)
    ranks = {whitener.rank for whitener in fit.whiteners}
    regular = ranks == {np.count_nonzero(deviations(moments.within, moments.n, moments.magnitude))}
    return quadratic.scorer(fit, moments.counts, prior, "plug-in") if regular else None


class QDAResults(gaussian.GaussianResults):
    """A fitted `QDA`. `prior`, `counts`, `means` and `ldet` are MASS's."""

    _title = "Quadratic Discriminant Analysis Results"
    _estimate: QuadraticEstimate

    @property
    def rank(self) -> int:
        """The rank of every class's covariance."""
        return self._estimate.fit.whiteners[0].rank

    @property
    def ldet(self) -> pd.Series:
        """The log determinant of each covariance in `covariances`."""
        return pd.Series(self._estimate.fit.logdets, self.classes, name="ldet")

    @property
    def shrinkage(self) -> pd.Series:
        """The amount used for each class."""
        return pd.Series(self._estimate.shrinkage, self.classes, name="shrinkage", copy=True)

    def _stack(self, matrices: list[Array], columns: pd.Index) -> pd.DataFrame:
        frames = [pd.DataFrame(matrix, self._names, columns) for matrix in matrices]
        return pd.concat(frames, keys=self.classes, names=["class", "term"])

    @property
    def covariances(self) -> pd.DataFrame:
        """The covariances that the rule uses, indexed by (class, term): use ``.loc[label]``."""
        check_dense("covariances", len(self._names), len(self.classes))
        found, matrices = self._estimate, []
        variances = deviations(found.moments.within, 1, found.moments.magnitude) ** 2
        roots, divisors = quadratic.blend(found.moments, found.divisors, self._options["pooling"])
        for root, divisor, amount in zip(roots, divisors, found.shrinkage, strict=True):
            plain = root.T @ root / divisor
            level = np.diag(plain) @ reciprocal(variances) / self.rank
            matrices.append((1 - amount) * plain + amount * level * np.diag(variances))
        return self._stack(matrices, self._names)

    @property
    def scaling(self) -> pd.DataFrame:
        """For each class a matrix A with A'SA = I, indexed by (class, term). It is not unique."""
        check_dense("scaling", len(self._names), len(self.classes))
        identity = np.eye(len(self._names))
        matrices = [whitener.apply(identity) for whitener in self._estimate.fit.whiteners]
        matrices = [matrix[:, matrix.any(axis=0)] for matrix in matrices]
        return self._stack(matrices, pd.RangeIndex(1, matrices[0].shape[1] + 1))

    def _check_rule(self, prior: Any, dimen: int | None, method: str) -> None:
        if dimen is not None:
            raise InputError("QDA has no axes.", ("Leave out ", Option("dimen"), ", or use LDA."))
        super()._check_rule(prior, dimen, method)
        least = {"unbiased": self.rank + 2, "debiased": len(self.classes)}.get(method, 0)
        if len(small := self.classes[self._schema.counts <= least]):
            raise InputError(
                (
                    Option("method", method),
                    f" needs more than {least} rows of class {listing(small)}.",
                ),
                ("Use ", Option("method", "bayes"), " instead."),
            )

    def _scorer(self, prior: Array, dimen: int | None, method: str) -> Scorer:
        return quadratic.scorer(self._estimate.fit, self._schema.counts, prior, method)

    def _axes(self, prior: Array, dimen: int | None) -> tuple[Scorer, pd.Index]:
        raise UnavailableError(
            "QDA has no axes, so it has no scores.",
            ("Use ", Option("which", "log_posterior"), ", or LDA."),
        )

    def _closed_form(self) -> leave_out.LeaveOut | None:
        found = self._estimate
        return leave_out.quadratic(found.fit, self._schema.counts, found.divisors, self._prior)

    def _refitter(self) -> Callable[[Moments], Scorer | None]:
        return partial(_refit, self._options, self._prior, self._estimate.shrinkage)

    def _pooled_whitener(self) -> Whitener:
        if self.method not in gaussian.ORDINARY:
            raise UnavailableError(
                "Box's M describes the ordinary fit.",
                ("Refit with ", Option("method", "moment"), "."),
            )
        moments = self._estimate.moments
        return whiten(moments.within, moments.n - len(self.classes), moments.magnitude, 1e-7)

    def _logdets(self) -> tuple[Array, float, int]:
        moments, pooled = self._estimate.moments, self._pooled_whitener()
        return assumptions.logdets_of(moments, pooled.matrix), pooled.logdet, pooled.rank

    def _pooled_logdet(self, among: Array) -> float:
        basis = self._pooled_whitener().matrix
        return assumptions.pooled_logdet(self._estimate.moments, basis, among)

    def _facts(self) -> dict[str, Any]:
        pooling, shrinkage = self._options["pooling"], self._options["shrinkage"]
        extra = {"Pooling": f"{pooling:g}", "Shrinkage": str(shrinkage or 0)}
        return super()._facts() | (extra if pooling or shrinkage else {})

    def _tables(self, notes: list[str]) -> list[Table]:
        auto = (
            {"shrinkage": self._estimate.shrinkage} if self._options["shrinkage"] == "auto" else {}
        )
        return self._class_tables(**{"log det": self._estimate.fit.logdets}, **auto)

    def _more_tables(self, notes: list[str]) -> list[Table]:
        return [] if self._regularised else self._covariance_tables(notes)
