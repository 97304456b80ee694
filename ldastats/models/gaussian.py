"""What LDA and QDA share: fitting options, robust statistics, leave-one-out and diagnostics."""

import numbers
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ldastats._checks import check_choice, check_fraction, check_whole
from ldastats._core.leave_out import LeaveOut, without_each
from ldastats._core.linear import Scorer
from ldastats._core.moments import Moments
from ldastats._core.rows import Array, blocks, map_rows, rowdot
from ldastats._data.sample import Sample
from ldastats._messages import listing, warn
from ldastats._render.table import Table
from ldastats.exceptions import DataWarning, InputError, Option, UnavailableError
from ldastats.inference import assumptions
from ldastats.inference.confusion import Confusion
from ldastats.inference.evaluation import Evaluation
from ldastats.models.model import Classifier
from ldastats.models.results import Results

ORDINARY, ROBUST = ("moment", "mle"), ("t", "mve")  # a model read from R has method "imported"
_RULES = ("plug-in", "predictive", "debiased", "bayes", "unbiased")
_SUMMARY_WORK = 5e10  # floating-point operations, a few seconds
_REFIT_OVERHEAD = 2e7
KFOLD = Option("kfold", advice="kfold()")


def fit_options(
    method: str, tol: float, nu: float | None, seed: int | None, shrinkage: Any
) -> dict[str, Any]:
    """Check the options that both models take, and fill in the defaults of those that apply."""
    check_choice("method", method, (*ORDINARY, *ROBUST))
    check_fraction("tol", tol)
    options: dict[str, Any] = {"method": method, "tol": float(tol)}
    for name, value, owner in (("nu", nu, "t"), ("seed", seed, "mve")):
        if value is not None and method != owner:
            raise InputError(
                (Option(name), " applies only with ", Option("method", owner), "."),
                ("Set that method, or leave out ", Option(name), "."),
            )
    if method == "t":
        options["nu"] = 5 if nu is None else nu
        if not isinstance(options["nu"], numbers.Real) or not 2 < float(options["nu"]) < np.inf:
            raise InputError((Option("nu"), f" must be a finite number above 2, not {nu!r}."))
    if method == "mve":
        options["seed"] = 0 if seed is None else seed
        check_whole("seed", options["seed"], 0)
    if isinstance(shrinkage, str):
        check_choice("shrinkage", shrinkage, ["auto"])
    elif shrinkage is not None:
        check_fraction("shrinkage", shrinkage, ends=True)
    if shrinkage and method in ROBUST:
        raise InputError(
            (Option("shrinkage"), " cannot be combined with ", Option("method", method), "."),
            "Choose one of them.",
        )
    return options | {"shrinkage": shrinkage or None}


def robust_rows(model: Classifier, method: str, notes: list[str]) -> Sample:
    rows = model._source.sample("A robust fit")
    if method == "mve" and not model._schema.whole_weights:
        raise InputError(
            (
                Option("method", "mve"),
                " draws rows, so ",
                Option("freq_weights"),
                " must be whole numbers.",
            ),
            ("Use ", Option("method", "t"), " instead."),
        )
    if method != "mve":
        return rows
    x = (rows := rows.expanded()).x[:]
    tied = (x == np.quantile(x, 0.5, axis=0, method="lower")).mean(axis=0)
    if len(few := model._names[(tied >= 0.5) & (tied < 1)]):
        problem = (
            f"Column {listing(few)} has one value in half the rows, as a dummy does. ",
            Option("method", "mve"),
            " may take the other rows for outliers, and overrate the column.",
        )
        remedy = ("Prefer ", Option("method", "t"), ".")
        notes.append(warn(DataWarning, problem, remedy, column=few[0]))
    return rows


def standard_fourth_powers(moments: Moments, inverse_sd: Array, part: Sample) -> Array:
    """By class, the sum of the standardised residuals' norms to the fourth, for Ledoit-Wolf."""
    totals, mass = np.zeros(part.k), part.frequencies
    for rows in blocks(*part.x.shape):
        codes = part.codes[rows]
        z = ((part.x[rows] - moments.shift[codes]) - moments.offset[codes]) * inverse_sd
        totals += np.bincount(codes, mass[rows] * rowdot(z, z) ** 2, part.k)
    return totals


def _leave_out(
    closed: LeaveOut | None,
    refit: Callable[[Moments], Scorer | None],
    by_class: bool,
    counts: Array,
    most_refits: float,
    part: Sample,
) -> Array:
    """Closed-form scores, and a refit for each row that has none."""
    x, codes = part.x, part.codes
    if closed is None:
        scores = np.full((len(codes), part.k), np.nan)
    else:
        scores = map_rows(lambda at: closed(x[at], codes[at]), len(codes), part.k, x.shape[1])
    targets = np.flatnonzero(np.isnan(scores.max(axis=1)))
    scores[targets] = np.nan
    targets = targets[counts[codes[targets]] > 1]
    if len(targets) and part.frequencies.sum() < counts.sum():
        raise UnavailableError(
            "Leave-one-out must refit this model for some rows, which needs every row at once.",
            "Fit the model on data in memory instead of chunks.",
        )
    if len(targets) > most_refits:
        raise UnavailableError(
            f"Leave-one-out is not shown, because it needs {len(targets):,} refits.",
            ("Use ", KFOLD, " instead, or call loo()."),
        )
    others = without_each(x, codes, part.k, part.weights, by_class, targets)
    for row, moments in zip(targets, others, strict=True):
        if (score := refit(moments)) is not None:
            scores[row] = score(x[row : row + 1])[0]
    return scores


class GaussianResults(Results):
    """Base of LDA's and QDA's results, whose estimate holds the class `moments`."""

    @property
    def method(self) -> str:
        return str(self._options["method"])

    @property
    def prior(self) -> pd.Series:
        return pd.Series(self._prior, self.classes, name="prior", copy=True)

    @property
    def means(self) -> pd.DataFrame:
        """Classes x predictors."""
        moments = self._estimate.moments
        return pd.DataFrame(moments.shift + moments.offset, self.classes, self._names)

    @property
    def _regularised(self) -> bool:
        return bool(np.any(self._estimate.shrinkage) or self._options.get("pooling"))

    def _check_rule(self, prior: Any, dimen: int | None, method: str) -> None:
        check_choice("method", method, _RULES)
        if method != "plug-in" and self._regularised:
            raise InputError(
                (Option("method", method), " does not hold after shrinkage or pooling."),
                "Leave it out.",
            )
        if method in ("bayes", "unbiased") and (self.method != "moment" or dimen is not None):
            raise InputError(
                (
                    Option("method", method),
                    " needs a model fitted with ",
                    Option("method", "moment"),
                    ", and uses every axis.",
                ),
                ("Refit the model that way, and leave out ", Option("dimen"), "."),
            )

    def _closed_form(self) -> LeaveOut | None:
        raise NotImplementedError

    def _refitter(self) -> Callable[[Moments], Scorer | None]:
        """Takes class statistics to this fit's plug-in rule on them, if it exists."""
        raise NotImplementedError

    def _loo(self, most_refits: float) -> Evaluation:
        if self.method in ROBUST:
            raise UnavailableError(
                ("Leave-one-out has no closed form for ", Option("method", self.method), "."),
                ("Use ", KFOLD, " instead."),
            )
        self._check_validation("Leave-one-out")
        closed = None if self._regularised else self._closed_form()
        counts, by_class = self._schema.counts, self.model._by_class
        score = partial(_leave_out, closed, self._refitter(), by_class, counts, most_refits)
        return self._evaluation("Leave-one-out", self._source, score, self._prior)

    def loo(self) -> Evaluation:
        """Leave-one-out predictions, as ``CV=TRUE`` in MASS: priors and shrinkage are held fixed.

        The result equals refitting without each row, but only a row whose removal changes the
        rank is refitted. A row without which no model exists is NaN, and is in `.flagged`.
        """
        result = self._loo(np.inf)
        if isinstance(self._source, Sample) and len(rows := result.flagged):
            problem = (
                f"Leave-one-out has no prediction for index {listing(rows)}: without the row, its "
                "class is empty or singular."
            )
            warn(DataWarning, problem, "See .flagged.", row=rows[0])
        return result

    def _loo_confusion(self) -> Confusion:
        p, k = len(self._names), len(self.classes) if self.model._by_class else 1
        work = k * (_REFIT_OVERHEAD + 20 * min(self.nobs, p) ** 2 * p)
        return self._kept_confusion("Leave-one-out", partial(self._loo, _SUMMARY_WORK / work))

    def _confusions(self) -> list[Callable[[], Confusion]]:
        return [self.confusion, self._loo_confusion]

    def _keep_totals(self) -> None:
        for total in (*self._confusions(), self._logdets, lambda: self.box_m_nonsingular):
            with suppress(UnavailableError):
                total()

    def _logdets(self) -> tuple[Array, float, int]:
        """Each class's log determinant less the pooled one; the pooled one; and the rank."""
        raise NotImplementedError

    def _pooled_logdet(self, among: Array) -> float:
        """The log determinant pooled over the marked classes, less that pooled over all."""
        raise NotImplementedError

    @property
    def log_determinants(self) -> pd.DataFrame:
        """Of each class's covariance and of the pooled one, with divisors n_k - 1 and n - K."""
        excess, pooled, _ = self._logdets()
        counts = self._schema.counts
        columns = {
            "count": np.append(counts, counts.sum()),
            "log det": np.append(excess, 0) + pooled,
        }
        return pd.DataFrame(columns, pd.Index([*self._schema.classes, "(pooled)"], dtype=object))

    @property
    def box_m(self) -> pd.DataFrame:
        """Box's test that the classes share a covariance, in its chi-square and F forms."""
        excess, _, rank = self._logdets()
        return assumptions.box_m(excess, self._schema.counts, rank, self._schema.classes)

    @property
    def box_m_nonsingular(self) -> pd.DataFrame:
        """Box's test among the classes whose covariances are not singular, as SPSS prints it.

        The classes left out are those with no value in `log_determinants`.
        """
        excess, _, rank = self._logdets()
        among = ~np.isnan(excess)
        if among.all():
            return self.box_m
        if among.sum() < 2:
            raise UnavailableError("Box's M needs two classes whose covariances are not singular.")
        excess = excess[among] - self._pooled_logdet(among)
        counts = self._schema.counts[among]
        return assumptions.box_m(excess, counts, rank, list(self.classes[among]))

    def _facts(self) -> dict[str, Any]:
        extra = "".join(
            f", {key}={self._options[key]:g}" for key in ("nu", "seed") if key in self._options
        )
        given = "given" if np.ptp(self._prior) else "equal"
        priors = given if self.model._prior_given else "class shares"
        return {"Method": self.method + extra, "Priors": priors}

    def _class_tables(self, **extra: Array) -> list[Table]:
        classes = pd.DataFrame({"count": self.counts, "prior": self.prior, **extra})
        return [
            Table("Classes", classes.rename_axis("class"), {"count": "count"}),
            Table(
                "Class means",
                self.means.T,
                beside=True,
                most_rows=20 if len(self._names) > 40 else 40,
            ),
        ]

    def _covariance_tables(self, notes: list[str]) -> list[Table]:
        tables = []
        try:
            tables.append(Table("Log determinants", self.log_determinants, {"count": "count"}))
            tables.append(Table("Box's M test of equal covariances", self.box_m, TEST_FORMATS))
        except UnavailableError as error:
            notes.append(error.note)
            with suppress(UnavailableError):  # the note above says why
                tables.append(self._nonsingular_box_table())
        return tables

    def _nonsingular_box_table(self) -> Table:
        singular = np.isnan(self._logdets()[0])
        caption = (
            f"This tests classes {listing(self.classes[~singular])} only, against their own pooled "
            f"covariance. Class {listing(self.classes[singular])} is left out."
        )
        title = "Box's M test of the non-singular classes"
        return Table(title, self.box_m_nonsingular, TEST_FORMATS, caption)


TEST_FORMATS = {
    **dict.fromkeys(("df", "df1", "df2"), "count"),
    **dict.fromkeys(("p", "chi2 p"), "p"),
    **dict.fromkeys(("F", "chi2", "statistic"), ".2f"),
    "Wilks": "#.4g",
}
