"""What LDA and QDA share: their options, their robust fits' rows, and their rules' limits."""

import numbers
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import (
    ClassVar,
    Literal,
    NamedTuple,
    Protocol,
    TypeAlias,
    TypeVar,
    get_args,
)

import numpy as np

from ldastats._checks import check_choice, check_fraction, check_whole
from ldastats._core import paths
from ldastats._core.components import Components, principal_components
from ldastats._core.moments import Moments
from ldastats._core.relabelled import BatchRule
from ldastats._core.rows import Array, blocks, rowdot
from ldastats._core.whiten import deviations, reciprocal
from ldastats._data.sample import Sample
from ldastats._io.records import numerics
from ldastats._io.records.fields import Fields
from ldastats._messages import KFOLD, listing
from ldastats._render import apa
from ldastats._render.rich import phrase
from ldastats.exceptions import InputError, Note, Option
from ldastats.fitting.capabilities import Capabilities, PredictionMethod, ScoringRule
from ldastats.fitting.estimator import Description, Estimator, Metric, Path, Relabelling
from ldastats.fitting.marginal import MARGINALIZE
from ldastats.fitting.options import Setting, Value, declarations, option
from ldastats.fitting.training import Training
from ldastats.fitting.typicality import not_exact
from ldastats.models.gaussian import reduction
from ldastats.models.gaussian.reduction import Space
from ldastats.models.rank import check_within, was_given_spread

FitMethod: TypeAlias = Literal["moment", "mle", "t", "mve"]
Shrinkage: TypeAlias = float | Literal["auto"]
Degenerate: TypeAlias = Literal["raise", "warn"]

_DEFAULT_NU = 5
_MOST_COMPONENTS = 50
# Noisy wide data want the most of these, and smooth spectra the least.
_SHRINKAGES = (1.0, 0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.03, 0.01, 0.003, 1e-3, 1e-4, 1e-5, 1e-6)
# With any other option the rule is not the one that the shortcut for permutations has.
_ORDINARY_OPTIONS = ("method", "tol", "pca", "pca_scale", "cov_type", "baseline")
_SPREAD_NOT_ESTIMATED = Note(
    "There are no standard errors or tests: a column alone separates the classes, and its spread "
    "was not estimated.",
    ("Validate with ", KFOLD, "."),
)


class _Method(NamedTuple):
    """Whether a method down-weights or drops outlying rows, and what a paper says of it."""

    is_robust: bool
    sentence: str


_METHODS: dict[FitMethod, _Method] = {
    "moment": _Method(False, ""),
    "mle": _Method(False, "Covariances were estimated by maximum likelihood."),
    "t": _Method(
        True,
        "Means and covariances were estimated robustly, from a multivariate *t* distribution with "
        "{nu} degrees of freedom.",
    ),
    "mve": _Method(True, "Covariances were estimated robustly, by the minimum volume ellipsoid."),
}


class GaussianEstimate(Protocol):
    """What the estimates of both models have."""

    @property
    def shrinkage(self) -> float | Array:
        """The amount, or each class's."""

    @property
    def components(self) -> Components | None:
        """The principal components that it was fitted to."""


Estimate = TypeVar("Estimate", bound=GaussianEstimate)


def tolerance(default: float) -> float:
    """The declaration of `tol`."""
    return option(default, "the cut-off for collinearity", label="tolerance", stated="if changed")


@dataclass(frozen=True)
class GaussianEstimator(Estimator[Estimate]):
    """The options of both Gaussian models.

    With ``degenerate="warn"``, as scikit-learn needs, a separating column and wide data still fit.
    """

    method: FitMethod = option(
        "moment", ", ".join(_METHODS), label="method of estimation", stated="never"
    )
    tol: float = tolerance(1e-4)
    pca: int | float | None = option(
        None,
        "fit to so many principal components, or to a share of variance such as 0.95",
        label="number of components",
        candidates=range(1, _MOST_COMPONENTS + 1),
        stated="never",
    )
    shrinkage: Shrinkage | None = option(
        None,
        "from 0 to 1, or auto for Ledoit and Wolf's",
        label="amount of shrinkage",
        candidates=_SHRINKAGES,
        stated="never",
    )
    nu: float | None = option(
        None,
        f"the degrees of freedom of --method t, by default {_DEFAULT_NU}",
        label="number of degrees of freedom",
        stated="never",
        flag=float,
    )
    seed: int | None = option(None, "", tunable=False, stated="never")
    degenerate: Degenerate = option("raise", "", tunable=False, stated="never")
    pca_scale: bool = option(
        False, "scale the predictors for the PCA", label="scaling for the PCA", stated="never"
    )

    uses_prior: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_choice("method", self.method, get_args(FitMethod))
        check_choice("degenerate", self.degenerate, get_args(Degenerate))
        check_fraction("tol", self.tol)
        for name, value, method in (("nu", self.nu, "t"), ("seed", self.seed, "mve")):
            if value is not None and self.method != method:
                ending = ", or with tuning." if name == "seed" else "."
                raise InputError(
                    (Option(name), " applies only with ", Option("method", method), ending),
                    ("Set that method, or leave out ", Option(name), "."),
                )
        nu: object = self.degrees_of_freedom
        if not isinstance(nu, numbers.Real) or not 2 < float(nu) < np.inf:
            raise InputError((Option("nu"), f" must be a finite number above 2, not {nu!r}."))
        check_whole("seed", self.random_seed, 0)
        if isinstance(self.shrinkage, str):
            if self.shrinkage != "auto":
                raise InputError(
                    (f"{self.shrinkage!r} is not a choice for ", Option("shrinkage"), "."),
                    "Use a number from 0 to 1, or 'auto'. The models' own fit also takes 'cv'.",
                )
        elif self.shrinkage is not None:
            check_fraction("shrinkage", self.shrinkage, ends=True)
        if self.shrinkage and self.is_robust:
            raise InputError(
                (Option("shrinkage"), " cannot be used with ", Option("method", self.method), "."),
                "Choose one of them.",
            )
        self._check_pca()

    def _check_pca(self) -> None:
        object.__setattr__(self, "pca", reduction.checked_pca(self.pca))
        pca_scale: object = self.pca_scale
        if not isinstance(pca_scale, bool | np.bool_):
            raise InputError((Option("pca_scale"), f" must be True or False, not {pca_scale!r}."))
        object.__setattr__(self, "pca_scale", bool(pca_scale))
        if self.pca_scale and self.pca is None:
            raise InputError(
                (Option("pca_scale"), " applies only with ", Option("pca"), "."),
                ("Give a number of components, or leave out ", Option("pca_scale"), "."),
            )
        if self.pca is not None and self.is_robust:
            method = Option("method", self.method)
            raise InputError(
                (Option("pca"), " cannot be used with ", method, ": outliers would steer the PCA."),
                "Choose one of them.",
            )

    def space(self, moments: Moments, training: Training) -> Space:
        """The columns that the solver is to see."""
        if self.pca is None:
            return Space(moments, training.schema.message_names)
        return reduction.reduced(moments, training.names, self.pca, scaled=self.pca_scale)

    def checked_space(self, moments: Moments, training: Training) -> Space:
        """The same columns, which must vary within classes."""
        space = self.space(moments, training)
        # A robust fit takes its statistics from the rows again.
        lenient = self.degenerate == "warn" and not self.is_robust
        design = training.schema.design if space.components is None else None
        checked = check_within(space.moments, space.names, design, lenient=lenient)
        return replace(space, moments=checked)

    def without_void_parts(self, parts: Capabilities, moments: Moments) -> Capabilities:
        """Withhold whatever would rest on the spread that a separating column was given."""
        if self.degenerate == "raise" or not was_given_spread(moments):
            return parts
        void = _SPREAD_NOT_ESTIMATED
        if parts.log_odds is not None:
            log_odds = replace(parts.log_odds, uncertainty=void)
            parts = replace(parts, log_odds=log_odds, canonical=void, residuals=void)
        return replace(
            parts, covariance_tests=void, typicality=void, leaving_out=None, summary_totals=None
        )

    def read_components(self, fields: Fields, training: Training) -> Components | None:
        """The principal components in a stored estimate."""
        return None if self.pca is None else numerics.read_components(fields, len(training.names))

    @property
    def is_robust(self) -> bool:
        """Whether it down-weights or drops outlying rows."""
        return _METHODS[self.method].is_robust

    @property
    def needs_rows(self) -> bool:
        return self.is_robust or self.shrinkage == "auto"

    @property
    def ignores_rotation(self) -> bool:
        return self.pca is not None and not self.pca_scale

    @property
    def needs_memory(self) -> Option | None:
        return Option("method", self.method) if self.is_robust else None

    @property
    def draws_at_random(self) -> bool:
        return self.method == "mve"

    def usual_candidates(self, option: str, training: Training, counts: Array) -> Sequence[Value]:
        usual = super().usual_candidates(option, training, counts)
        most = min(len(training.names), self.most_components(counts))
        return usual[: max(most, 1)] if option == "pca" else usual

    def distances_between_classes(self, training: Training) -> Metric:
        if not (self.pca or self.shrinkage):
            return Metric(self.tol)
        estimate = self.fit(training)
        amount = float(np.mean(estimate.shrinkage))  # QDA has one for each class
        return Metric(self.tol, estimate.components, amount, bool(self.shrinkage))

    @abstractmethod
    def batch_rule(self, spent: int) -> BatchRule | None:
        """The rule for many labellings at once, where each class spends so many rows."""

    def relabelling(self) -> Relabelling | None:
        rule = self.batch_rule(0 if self.method == "mle" else 1)
        others = [
            each for name, each in declarations(self).items() if name not in _ORDINARY_OPTIONS
        ]
        if (
            not rule
            or self.is_robust
            or any(getattr(self, each.name) != each.default for each in others)
        ):
            return None
        if self.pca is None:
            return Relabelling(rule, self.tol, None)
        return Relabelling(rule, self.tol, lambda *data: self.space(*data).components)

    def describe(self, estimate: Estimate, training: Training) -> Description:
        sentences = [
            reduction.sentence(estimate.components, scaled=self.pca_scale),
            phrase(_METHODS[self.method].sentence, nu=f"{self.degrees_of_freedom:g}"),
        ]
        if self.shrinkage:
            amounts = np.atleast_1d(estimate.shrinkage)
            ends = dict.fromkeys(map(apa.setting, (amounts.min(), amounts.max())))
            source = ", by Ledoit and Wolf's formula" if self.shrinkage == "auto" else ""
            sentences.append(
                f"Covariances were shrunk towards their diagonal (shrinkage {' to '.join(ends)}"
                f"{source})."
            )
        is_held = self.shrinkage == "auto"
        return Description(
            sentences=sentences,
            steps=[] if self.pca is None else ["the principal component analysis"],
            held_steps=["the choice of shrinkage"] if is_held else [],
            shows_tables=False,  # the only one is of the components, which a sentence gives
        )

    def most_components(self, counts: Array) -> int:
        """The components that a pooled covariance can support in every row of class `counts`."""
        return int((counts - 1).sum(axis=1).min())

    @property
    def degrees_of_freedom(self) -> float:
        """`nu`, or its default."""
        return _DEFAULT_NU if self.nu is None else self.nu

    @property
    def random_seed(self) -> int:
        """`seed`, or its default."""
        return 0 if self.seed is None else self.seed

    def robust_rows(self, training: Training) -> Sample:
        """The rows for a robust fit. The ellipsoid draws rows, so weighted ones are repeated."""
        sample = training.source.sample("A robust fit")
        if self.method != "mve":
            return sample
        ellipsoid = Option("method", "mve")
        use_t = ("Use ", Option("method", "t"), " instead.")
        if not training.schema.whole_weights:
            problem = (ellipsoid, " draws rows, so ", Option("freq_weights"), " must be whole.")
            raise InputError(problem, use_t)
        sample = sample.expanded()
        x = sample.x[:]
        at_median = (x == np.quantile(x, 0.5, axis=0, method="lower")).mean(axis=0)
        dummies = training.names[(at_median >= 0.5) & (at_median < 1)]
        if len(dummies):
            doubt = (
                f"Column {listing(dummies)} has one value in half the rows, as a dummy does. ",
                ellipsoid,
                " would take the other rows for outliers, and overrate the column.",
            )
            raise InputError(doubt, use_t, column=dummies[0])
        return sample

    def no_typicality(self, *, shrunk: bool, pooled: bool = False) -> Note | None:
        """Why these options leave no exact p-value for a distance, if they do."""
        if self.is_robust:
            return not_exact("after the robust fit of ", Option("method", self.method))
        if self.pca is not None:
            return not_exact("after PCA")
        if shrunk:
            return not_exact("after shrinkage")
        return not_exact("after pooling") if pooled else None

    def no_marginal(self) -> Note | None:
        """Why a row cannot be scored from only some of its measurements, if it cannot."""
        if self.pca is None:
            return None
        return Note(
            (MARGINALIZE, " cannot be used after PCA: each component needs every measurement."),
            ("Refit with ", Option("shrinkage"), " in place of ", Option("pca"), "."),
        )

    def shared_facts(self, training: Training) -> dict[str, object]:
        """The method and the priors, for the header of the summary."""
        details = {"t": f", nu={self.degrees_of_freedom:g}", "mve": f", seed={self.random_seed:g}"}
        method = self.method + details.get(self.method, "")
        return {"Method": method, "Priors": describe_priors(training)}


def describe_priors(training: Training) -> str:
    """Where the priors came from."""
    if not training.prior_given:
        return "class shares"
    return "given" if np.ptp(training.prior) else "equal"


def check_prediction_method(rule: ScoringRule, *, regularised: bool, unbiased: bool) -> None:
    """Refuse a rule whose theory does not hold. `unbiased` says that the covariance is."""
    check_choice("method", rule.method, get_args(PredictionMethod))
    method = Option("method", rule.method)
    if rule.method != "plug-in" and regularised:
        raise InputError((method, " does not hold after shrinkage or pooling."), "Leave it out.")
    if rule.method in ("bayes", "unbiased") and (not unbiased or rule.dimen is not None):
        moment = Option("method", "moment")
        raise InputError(
            (method, " needs a model fitted with ", moment, ", and uses every axis."),
            ("Refit the model that way, and leave out ", Option("dimen"), "."),
        )


def standard_fourth_powers(
    training: Training, moments: Moments, space: Space
) -> tuple[Array, Array]:
    """What Ledoit and Wolf's amount needs beyond the statistics.

    That is 1 / sd of each column of the space, and by class the sum of the standardised residuals'
    norms to the fourth. `moments` are those of the predictors.
    """
    inverse_sd = reciprocal(deviations(space.moments.within, moments.n, space.moments.magnitude))
    projection = None if space.components is None else space.components.projection
    compute = partial(_fourth_powers, moments, projection, inverse_sd)
    return inverse_sd, training.source.total("Automatic shrinkage", compute)


def _fourth_powers(
    moments: Moments, projection: Array | None, inverse_sd: Array, sample: Sample
) -> Array:
    totals = np.zeros(sample.k)
    weights = sample.frequencies
    for rows in blocks(*sample.x.shape):
        codes = sample.codes[rows]
        residuals = (sample.x[rows] - moments.shift[codes]) - moments.offset[codes]
        standard = (residuals if projection is None else residuals @ projection) * inverse_sd
        totals += np.bincount(codes, weights[rows] * rowdot(standard, standard) ** 2, sample.k)
    return totals


def numbers_of_components(
    settings: Sequence[Setting],
    moments: Moments,
    divisors: Array,
    prior: Array,
    tol: float,
    *,
    scaled: bool,
) -> Path | None:
    """The shortcut for those settings that are a number of components, from one PCA."""
    wanted = [count for setting in settings if isinstance(count := setting["pca"], int)]
    if len(wanted) < len(settings) or divisors.min() <= 0:
        return None
    components = principal_components(moments, max(wanted), scaled=scaled)
    if not components.count:
        return None
    score, most = paths.components(moments, components, divisors, prior, tol)
    positions = [position for position, count in enumerate(wanted) if count <= most]
    layers = [int(wanted[position]) - 1 for position in positions]
    return Path(positions, lambda block: score(block)[layers]) if positions else None


def amounts_of_shrinkage(
    settings: Sequence[Setting], moments: Moments, divisor: float, prior: Array
) -> Path | None:
    """LDA's shortcut for the positive amounts, from one decomposition of the covariance."""
    wanted = [setting["shrinkage"] for setting in settings]
    amounts = np.array([0 if amount == "auto" else amount for amount in wanted], float)
    positions = np.flatnonzero(amounts)
    if divisor <= 0 or not len(positions):
        return None
    if not deviations(moments.within, divisor, moments.magnitude).any():
        return None
    return Path(positions.tolist(), paths.shrinkages(moments, divisor, prior, amounts[positions]))
