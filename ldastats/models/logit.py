"""Multinomial logistic regression."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, get_args

import numpy as np
import pandas as pd

from ldastats._checks import check_choice, check_whole
from ldastats._core.limits import check_dense
from ldastats._core.logit import LogitFit, newton
from ldastats._core.rows import Array
from ldastats._core.rules import LinearRule, total_whitener, whitened_rows
from ldastats._core.separation import Separation, Undecided, separate
from ldastats._core.whiten import Whitener
from ldastats._data.containers import Label
from ldastats._data.sample import Sample
from ldastats._io.records import numerics
from ldastats._io.records.fields import Fields, Record
from ldastats._messages import USE_LDA, plural, warn, warn_of
from ldastats.exceptions import (
    ConvergenceWarning,
    InferenceWarning,
    InputError,
    Note,
    Option,
    SeparationWarning,
)
from ldastats.fitting.capabilities import Capabilities, Likelihood
from ldastats.fitting.estimator import Description, Estimator, PValue
from ldastats.fitting.grouped import DEPENDENT_ROWS
from ldastats.fitting.options import option
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.standard_errors import (
    CovarianceType,
    SummedCovariance,
    baseline_class,
    covariance_type,
)
from ldastats.fitting.training import Totals, Training
from ldastats.inference.covariance import Dense
from ldastats.inference.group_jackknife import LogitRefits
from ldastats.inference.log_odds import LogOdds, Uncertainty, estimable
from ldastats.inference.row_jackknife import LogitRows
from ldastats.models.log_odds import LogOddsResults
from ldastats.models.model import Classifier
from ldastats.models.rank import warn_of_total_rank
from ldastats.models.results import Counterpart

_PAIRS_NAMED = 6
_ROUNDING = 1e-6  # as a share of the largest part of a direction
_NOT_YET = Dense(np.zeros(0))
_NO_MAXIMUM = Note(
    "There are no standard errors or p-values, since no maximum of the likelihood was found."
)
_CRITERIA_OF_ROWS = Note(
    "There is no AIC or BIC: they count the rows as independent, and these come in groups.",
    "Compare models by validation, which holds out whole groups.",
)


@dataclass(frozen=True)
class LogitEstimate:
    """The last iterate, whether it is a maximum, and the path to it.

    `known` marks the terms that the data determine. `loglikes` and `norms` are the log-likelihood
    and the length of the whitened slopes at each iterate.
    """

    affine: LinearRule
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
    def likelihood(self) -> Likelihood:
        """That of the last iterate, beside that of the first, which has intercepts alone."""
        value, null_value = float(self.loglikes[-1]), float(self.loglikes[0])
        return Likelihood(value, null_value, self.df_model, self.converged, self._runaways)

    def _runaways(self, base: int) -> Array:
        """Marks the terms x classes that grow for ever as the fit separates the classes."""
        if self.separation is None:
            return np.zeros(self.affine.coefficients.shape, bool)
        whitened = self.separation.direction - self.separation.direction[base]
        slopes = self.whitener.back(whitened[:, 1:].T)
        direction = LinearRule(self.affine.origin, whitened[:, 0], slopes).coefficients
        # Each term is compared with the most that it could move for a direction of this size.
        intercept_gain = 1 + np.linalg.norm(self.whitener.apply(self.affine.origin))
        gains = np.append(intercept_gain, self.whitener.gain)
        return np.asarray(np.abs(direction) > _ROUNDING * np.abs(whitened).max() * gains[:, None])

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

    baseline: int = baseline_class()
    maxiter: int = option(100, "the most Newton steps", tunable=False, stated="never")
    cov_type: CovarianceType = covariance_type()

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
            affine=LinearRule(origin, beta[:, 0].copy(), whitener.back(beta[:, 1:].T)),
            whitener=whitener,
            known=estimable(whitener, moments.total, moments.n, origin),
            converged=converged,
            separation=separation,
            loglikes=result.loglikes,
            norms=np.linalg.norm(result.path[:, :, 1:], axis=(1, 2)),
        )

    def rule(self, estimate: LogitEstimate, prior: Array) -> LinearRule:
        return estimate.affine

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
        parts = super().capabilities(estimate, training, totals)
        return replace(parts, log_odds=log_odds, likelihood=estimate.likelihood)

    def describe(self, estimate: LogitEstimate, training: Training) -> Description:
        kind = "binary" if len(training.classes) == 2 else "multinomial"
        sentence = "The coefficients were estimated by maximum likelihood."
        return Description(f"{kind} logistic regression", [sentence])

    def facts(self, estimate: LogitEstimate, training: Training) -> Mapping[str, object]:
        facts = {
            "Converged": estimate.converged,
            "No. Iterations": len(estimate.loglikes) - 1,
            "Log-Likelihood": float(estimate.loglikes[-1]),
            "LL-Null": float(estimate.loglikes[0]),
        }
        if estimate.converged:
            facts["Pseudo R-squ."] = estimate.likelihood.pseudo_r_squared
        if estimate.converged and training.schema.grouping is None:
            facts["LLR p-value"] = PValue(estimate.likelihood.p_value(training.schema.worth))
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


class MultinomialLogitResults(LogOddsResults):
    """A fitted `MultinomialLogit`, with LDA's log-odds tables and z tests, or t tests with groups.

    Parameters
    ----------
    model : MultinomialLogit
        The model that was fitted.
    fit_record : FitRecord
        What its `run` returned.

    Notes
    -----
    In R: the object that ``nnet::multinom`` returns.

    Examples
    --------
    >>> from ldastats import datasets
    >>> X = datasets.load("iris")
    >>> y = X.pop("Species")
    >>> res = MultinomialLogit(y, X[["Sepal.Width"]]).fit()
    >>> res.converged, res.df_model
    (True, 2)
    """

    fit_record: FitRecord[LogitEstimate]
    use_t = False

    def __init__(self, model: Classifier, fit_record: FitRecord[LogitEstimate]) -> None:
        super().__init__(model, fit_record)
        if self._has_groups:
            self.use_t = True

    @property
    def _has_groups(self) -> bool:
        return self.fit_record.schema.grouping is not None

    @property
    def converged(self) -> bool:
        """Whether a maximum exists and was reached."""
        return self.fit_record.estimate.converged

    @property
    def separation(self) -> pd.DataFrame:
        """The pairs of classes that are separated, and how. It is empty if an estimate exists."""
        return separated_pairs(self.fit_record.estimate.separation, self.classes)

    @property
    def history(self) -> pd.DataFrame:
        """For each iteration, the log-likelihood and the length of the whitened slopes."""
        estimate = self.fit_record.estimate
        columns = {"llf": estimate.loglikes, "norm": estimate.norms}
        return pd.DataFrame(columns).rename_axis("iteration")

    @property
    def llf(self) -> float:
        """The log-likelihood. In R: ``logLik(fit)``."""
        return float(self.fit_record.estimate.loglikes[-1])

    @property
    def llnull(self) -> float:
        """The log-likelihood with intercepts alone."""
        return float(self.fit_record.estimate.loglikes[0])

    @property
    def df_model(self) -> int:
        """The number of slopes that the data determine."""
        return self.fit_record.estimate.df_model

    @property
    def df_resid(self) -> float:
        """The rows less the coefficients, or 0 if the coefficients are more."""
        return max(self.nobs - self.fit_record.estimate.coefficient_count, 0)

    @property
    def llr(self) -> float:
        """The likelihood-ratio statistic against intercepts alone. In R: ``anova(null, fit)``."""
        return self.fit_record.estimate.likelihood.ratio

    @property
    def llr_pvalue(self) -> float:
        """The p-value of `llr`, or NaN with no maximum, after selection, or with groups."""
        reason = DEPENDENT_ROWS if self._has_groups else self.fit_record.no_tests
        if reason is not None:
            warn_of(InferenceWarning, reason)
            return np.nan
        return self.fit_record.estimate.likelihood.p_value(self.fit_record.schema.worth)

    @property
    def prsquared(self) -> float:
        """McFadden's pseudo R²."""
        return self.fit_record.estimate.likelihood.pseudo_r_squared

    @property
    def aic(self) -> float:
        """Akaike's criterion, or NaN with groups. In R: ``AIC(fit)``."""
        return self._criterion(2)

    @property
    def bic(self) -> float:
        """Schwarz's criterion, or NaN with groups. In R: ``BIC(fit)``."""
        return self._criterion(np.log(self.nobs))

    def counterpart(self) -> Counterpart:
        """``glm``, or ``nnet::multinom``."""
        obstacle = "The likelihood has no maximum here, so two fits cannot agree."
        return Counterpart("logit", {}, obstacle="" if self.converged else obstacle)

    def _criterion(self, penalty: float) -> float:
        if self._has_groups:
            warn_of(InferenceWarning, _CRITERIA_OF_ROWS)
            return np.nan
        return float(penalty * self.fit_record.estimate.coefficient_count - 2 * self.llf)


class MultinomialLogit(Classifier):
    """Logistic regression for two or more classes, by maximum likelihood.

    It has LDA's linear log-odds without its Gaussian assumption, and equals statsmodels'
    ``MNLogit``.

    Parameters
    ----------
    endog, exog, freq_weights, groups, missing, check_totals
        As in `Classifier`.
    prior : None
        This model has no priors, and refuses any.

    Notes
    -----
    In R: ``nnet::multinom``.

    Examples
    --------
    >>> from ldastats import datasets
    >>> res = MultinomialLogit.from_formula("Species ~ Sepal.Width", datasets.load("iris")).fit()
    >>> res.params.round(2).loc["Sepal.Width"].tolist()
    [-6.12, -4.08]
    """

    estimator_type = LogitEstimator

    def fit(
        self,
        *,
        baseline: Label | None = None,
        maxiter: int = 100,
        cov_type: CovarianceType = "jackknife",
    ) -> MultinomialLogitResults:
        """Newton-Raphson on the (p + 1)(K - 1) coefficients, halving any step that does not gain.

        If classes are separated no estimate exists. The fit then warns, names them, predicts with
        its last iterate, and has no standard errors.

        Parameters
        ----------
        baseline : label, optional
            The class that `params` sets the others against. The default is the first.
        maxiter : int
            The most Newton steps. A fit that needs more is refused.
        cov_type : {"jackknife", "nonrobust"}
            Standard errors that hold even if the log-odds are not linear, from one Newton step
            without each row; or those of the likelihood, as R and statsmodels give.

        Returns
        -------
        MultinomialLogitResults
            The fitted model.

        Notes
        -----
        In R: ``nnet::multinom(..., maxit)``, which does not detect separation.

        Examples
        --------
        >>> from ldastats import datasets
        >>> X = datasets.load("iris")
        >>> y = X.pop("Species")
        >>> MultinomialLogit(y, X[["Sepal.Width"]]).fit(baseline="virginica").baseline
        'virginica'
        """
        position = self.baseline_position(baseline)
        record = self.run_options(baseline=position, maxiter=maxiter, cov_type=cov_type)
        return MultinomialLogitResults(self, record)
