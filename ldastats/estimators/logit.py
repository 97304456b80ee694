"""Multinomial logistic regression: its options, its fit, its capabilities and its stored fields."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, get_args

import numpy as np
import pandas as pd
from scipy import stats

from ldastats._checks import check_choice, check_whole
from ldastats._core.affine import AffineFit, total_whitener, whitened_rows
from ldastats._core.limits import check_dense
from ldastats._core.linear import Scorer
from ldastats._core.logit import LogitFit, newton
from ldastats._core.rows import Array
from ldastats._core.separation import Separation, Undecided, separate
from ldastats._core.whiten import Whitener
from ldastats._data.sample import Sample
from ldastats._io.records import numerics
from ldastats._io.records.fields import Fields, Record
from ldastats._messages import USE_LDA, plural, warn, warn_of
from ldastats.estimators.rank import warn_of_total_rank
from ldastats.exceptions import ConvergenceWarning, InputError, Note, Option, SeparationWarning
from ldastats.fitting.capabilities import Capabilities
from ldastats.fitting.estimator import Estimator
from ldastats.fitting.standard_errors import CovarianceType, SummedCovariance
from ldastats.fitting.training import Totals, Training
from ldastats.inference.covariance import Dense
from ldastats.inference.group_jackknife import LogitRefits
from ldastats.inference.log_odds import LogOdds, Uncertainty, estimable
from ldastats.inference.row_jackknife import LogitRows

_PAIRS_NAMED = 6
_NOT_YET = Dense(np.zeros(0))
_NO_MAXIMUM = Note(
    "There are no standard errors or p-values, since no maximum of the likelihood was found."
)


@dataclass(frozen=True)
class LogitEstimate:
    """The last iterate, whether it is a maximum, and the path to it.

    `known` marks the terms that the data determine. `loglikes` and `norms` are the log-likelihood
    and the length of the whitened slopes at each iterate.
    """

    affine: AffineFit
    whitener: Whitener
    known: Array
    converged: bool
    separation: Separation | None
    loglikes: Array
    norms: Array

    @property
    def df_model(self) -> int:
        """The number of slopes."""
        return self.whitener.rank * (len(self.affine.intercepts) - 1)

    @property
    def coefficient_count(self) -> int:
        """The number of slopes and intercepts."""
        return self.df_model + len(self.affine.intercepts) - 1

    @property
    def llr(self) -> float:
        """The likelihood-ratio statistic against intercepts alone."""
        return 2 * float(self.loglikes[-1] - self.loglikes[0])

    def llr_pvalue(self, worth: float) -> float:
        """The p-value of `llr`, given the schema's `worth`, or NaN if there is no maximum."""
        return float(stats.chi2.sf(self.llr * worth, self.df_model)) if self.converged else np.nan

    @property
    def pseudo_r_squared(self) -> float:
        """McFadden's."""
        return 1 - float(self.loglikes[-1] / self.loglikes[0])

    def log_odds(self, base: int) -> Array:
        """Terms x classes, against class `base`."""
        coefficients = self.affine.coefficients
        return coefficients - coefficients[:, [base]]


def separated_pairs(separation: Separation | None, classes: pd.Index) -> pd.DataFrame:
    """The pairs of classes that are separated, and how."""
    if separation is None:
        return pd.DataFrame({"class": classes[:0], "other": classes[:0], "kind": []})
    first, second = np.nonzero(np.triu(separation.partly))
    kinds = np.where(separation.completely[first, second], "complete", "quasi-complete")
    return pd.DataFrame({"class": classes[first], "other": classes[second], "kind": kinds})


def _warn_of_separation(separation: Separation, classes: pd.Index) -> None:
    pairs = separated_pairs(separation, classes).itertuples(index=False)
    phrases = [f"{first!r} from {second!r} ({kind})" for first, second, kind in pairs]
    named = ", ".join(phrases[:_PAIRS_NAMED])
    if len(phrases) > _PAIRS_NAMED:
        named += f" and {len(phrases) - _PAIRS_NAMED} more pairs"
    warn(
        SeparationWarning,
        f"No maximum-likelihood estimate exists: the predictors separate class {named}. The "
        "coefficients are only a point on the way to infinity.",
        USE_LDA,
    )


def _judge(
    result: LogitFit, whitened: Array, sample: Sample, beta: Array, classes: pd.Index
) -> tuple[Separation | None, bool]:
    """The outcome of any test for separation, and whether there is a maximum. If not, a warning."""
    separation = None
    if result.may_be_separated:
        try:
            separation = separate(whitened, sample.codes, sample.k, beta, sample.frequencies)
        except Undecided as error:
            if not result.ran_out_of_steps:
                warn_of(SeparationWarning, error.note)
                return None, False
    if separation is not None and separation.partly.any():
        _warn_of_separation(separation, classes)
        return separation, False
    steps = plural(len(result.path) - 1, "step")
    if result.ran_out_of_steps:
        problem = f"Newton's method had not converged after {steps}."
        raise InputError(problem, ("Raise ", Option("maxiter"), "."))
    if result.information is None:
        problem = (
            f"The likelihood stopped rising after {steps}, and is too flat there to determine the "
            "coefficients: the classes are all but separated."
        )
        warn(ConvergenceWarning, problem, USE_LDA)
        return separation, False
    return separation, True


@dataclass(frozen=True)
class LogitEstimator(Estimator[LogitEstimate]):
    """The options of `MultinomialLogit.fit`. `baseline` is a position among the classes."""

    baseline: int = 0
    maxiter: int = 100
    cov_type: CovarianceType = "jackknife"

    title: ClassVar[str] = "Multinomial Logit Results"

    def __post_init__(self) -> None:
        check_whole("baseline", self.baseline, 0)
        check_whole("maxiter", self.maxiter, 1)
        check_choice("cov_type", self.cov_type, get_args(CovarianceType))

    def fit(self, training: Training) -> LogitEstimate:
        sample = training.source.sample("MultinomialLogit")
        classes = sample.k
        moments = sample.accumulate(by_class=False)
        whitener = total_whitener(moments)
        warn_of_total_rank(whitener, moments, training.names)
        terms = whitener.rank + 1
        check_dense("The logit's information matrix", classes * terms, 4)
        whitened, origin = whitened_rows(sample.x, moments, whitener)
        result = newton(whitened, sample.codes, classes, sample.frequencies, self.maxiter)
        beta = np.vstack([np.zeros(terms), result.beta])
        separation, converged = _judge(result, whitened, sample, beta, training.classes)
        return LogitEstimate(
            affine=AffineFit(origin, beta[:, 0].copy(), whitener.back(beta[:, 1:].T)),
            whitener=whitener,
            known=estimable(whitener, moments.total, moments.n, origin),
            converged=converged,
            separation=separation,
            loglikes=result.loglikes,
            norms=np.linalg.norm(result.path[:, :, 1:], axis=(1, 2)),
        )

    def scorer(self, estimate: LogitEstimate, prior: Array) -> Scorer:
        return estimate.affine.scores

    def capabilities(
        self, estimate: LogitEstimate, training: Training, totals: Totals
    ) -> Capabilities:
        schema = training.schema
        df_resid = schema.nobs * schema.worth - estimate.coefficient_count
        fit = LogitRows(estimate.affine, estimate.whitener, schema)

        def uncertainty() -> Uncertainty:
            plain = Uncertainty(_NOT_YET, estimate.affine.origin, estimate.whitener, estimate.known)
            if schema.grouping is not None:  # the jackknife over groups fills it in
                return plain
            of_all = partial(
                fit.covariance, training.source, is_robust=self.cov_type == "jackknife"
            )
            return SummedCovariance.in_place_of(plain, training, totals, self.baseline, of_all)

        log_odds = LogOdds(
            coefficients=estimate.log_odds,
            classes=training.classes,
            terms=training.schema.terms,
            baseline=self.baseline,
            uncertainty=uncertainty if estimate.converged else _NO_MAXIMUM,
            df_resid=df_resid if df_resid > 0 else np.nan,
            without_groups=LogitRefits(fit, self.maxiter),
            cov_type=self.cov_type,
        )
        return replace(super().capabilities(estimate, training, totals), log_odds=log_odds)

    def facts(self, estimate: LogitEstimate, training: Training) -> Mapping[str, object]:
        facts = {
            "Converged": estimate.converged,
            "No. Iterations": len(estimate.loglikes) - 1,
            "Log-Likelihood": float(estimate.loglikes[-1]),
            "LL-Null": float(estimate.loglikes[0]),
        }
        if estimate.converged:
            facts["Pseudo R-squ."] = estimate.pseudo_r_squared
        if estimate.converged and training.schema.grouping is None:
            facts["LLR p-value"] = estimate.llr_pvalue(training.schema.worth)
        return facts

    def store(self, estimate: LogitEstimate) -> Record:
        separation = estimate.separation
        return {
            "affine": numerics.affine_record(estimate.affine),
            "whitener": numerics.whitener_record(estimate.whitener),
            "known": estimate.known,
            "converged": estimate.converged,
            "separation": separation
            and {
                "partly": separation.partly,
                "completely": separation.completely,
                "direction": separation.direction,
            },
            "loglikes": estimate.loglikes,
            "norms": estimate.norms,
        }

    def restore(self, fields: Fields, training: Training) -> LogitEstimate:
        classes, predictors = training.shape
        whitener = numerics.read_plain_whitener(fields.part("whitener"), predictors)
        terms = whitener.rank + 1
        loglikes = fields.array("loglikes", None)
        if self.baseline >= classes or not len(loglikes) or not loglikes[0]:
            raise fields.malformed("loglikes", "that of a fit to these classes")
        separation = None
        if fields.has("separation"):
            stored = fields.part("separation")
            separation = Separation(
                stored.marks("partly", classes, classes),
                stored.marks("completely", classes, classes),
                stored.array("direction", classes, terms),
            )
        return LogitEstimate(
            affine=numerics.read_affine(fields.part("affine"), classes, predictors),
            whitener=whitener,
            known=fields.marks("known", predictors + 1),
            converged=fields.flag("converged"),
            separation=separation,
            loglikes=loglikes,
            norms=fields.array("norms", len(loglikes)),
        )
