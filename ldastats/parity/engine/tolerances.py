"""The one table of tolerances, and the one rule that may widen them."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass

from ldastats._checks import check_choice
from ldastats.exceptions import InputError


@dataclass(frozen=True)
class Quantity:
    """An error is a difference over the `scale` described here, and must not exceed `limit`."""

    title: str
    limit: float
    scale: str
    reason: str


_ROUNDING = (
    "Correct programs differ by about 1e-13; the slightest wrong divisor seen moves a posterior by "
    "over 1e-5."
)
_VALUE_OR_1 = "the value, or 1 if larger"
_SAME = "As for posteriors."
_DECISIONS = (
    "Decisions must be identical, except where MASS's best posteriors are within a relative 1e-5: "
    "it breaks those ties at random."
)
QUANTITIES = {
    "counts": Quantity("Class counts", 0, "1", "Both sides must use the same rows."),
    "prior": Quantity("Priors", 1e-12, "1", "One division."),
    "means": Quantity("Class means", 1e-9, "the mean, or the within-class sd if larger", _SAME),
    "components": Quantity(
        "Principal components",
        1e-9,
        "the value",
        "Each component's sd. Both sides must keep the same number.",
    ),
    "scaling": Quantity("Scaling", 1e-9, "the axis's largest standardised coefficient", _SAME),
    "svd": Quantity("Singular values", 1e-9, _VALUE_OR_1, _SAME),
    "params": Quantity(
        "Log-odds coefficients",
        1e-9,
        "the largest standardised slope; for const, its terms",
        f"{_SAME} Taken against the class whose label sorts first.",
    ),
    "covariances": Quantity("Class covariances", 1e-9, "the product of the two sds", _SAME),
    "precisions": Quantity(
        "Class precisions",
        1e-9,
        "the class's largest standardised value",
        "After PCA, the diagonal of each class's inverse covariance in the original variables.",
    ),
    "ldet": Quantity("Log determinants", 1e-9, _VALUE_OR_1, _SAME),
    "canonical": Quantity("Canonical correlations", 1e-9, _VALUE_OR_1, _SAME),
    "raw": Quantity(
        "Raw canonical coefficients", 1e-9, "the axis's largest standardised coefficient", _SAME
    ),
    "standardized": Quantity("Standardised coefficients", 1e-9, _VALUE_OR_1, _SAME),
    "structure": Quantity("Structure matrix", 1e-9, "1", _SAME),
    "centroids": Quantity("Class centroids", 1e-9, _VALUE_OR_1, _SAME),
    "univariate": Quantity("Univariate F tests", 1e-9, _VALUE_OR_1, _SAME),
    "multivariate": Quantity(
        "Multivariate tests",
        1e-9,
        _VALUE_OR_1,
        "Each statistic, with its F and degrees of freedom. The F of the Hotelling-Lawley trace is "
        "left out, since ours is SAS's approximation and R has another.",
    ),
    "posterior": Quantity("Posteriors", 1e-9, "1", _ROUNDING),
    "log_odds": Quantity(
        "Log-odds",
        1e-9,
        _VALUE_OR_1,
        "Posteriors saturate, and would hide an error. Taken against each row's likeliest class, "
        "where R's posterior is above 1e-290. If a side's tiny posteriors are inexact, as 1 - p "
        "is, any that break the limit are left out where the posteriors agree to 1e-13, or to "
        "their own limit if that was widened.",
    ),
    "scores": Quantity("Scores", 1e-9, _VALUE_OR_1, _SAME),
    "class": Quantity("Decisions", 0, "1", _DECISIONS),
    "loo_posterior": Quantity("Leave-one-out posteriors", 1e-9, "1", _SAME),
    "loo_class": Quantity("Leave-one-out decisions", 0, "1", "As for decisions."),
    "generated": Quantity(
        "Generated rows",
        0,
        "1",
        "None may differ. A row that lies d ranges beyond the data has the limits of its "
        "posteriors and log-odds multiplied by (1 + d)², since rounding grows as fast, and by at "
        "most a million. Where a change of 1e-12 in a row's own values already breaks the limits, "
        "they start from 1e-6.",
    ),
    "altered": Quantity("Altered rows", 0, "1", "As for generated rows."),
    "company": Quantity(
        "Rows in other company",
        0,
        "1",
        "No row's answer may change, by more than the limits, when it is scored alone, in another "
        "batch or order, under another index, or again.",
    ),
    "reference": Quantity(
        "The R model's inputs",
        0,
        "1",
        "The rows must be of the kind that R's model was fitted to, or agreement shows nothing.",
    ),
}
MOST_WIDENING = 1e6
NUDGE = 1e-12
MOST_FROM_ROUNDING = 1e-6
TIE = -math.log1p(-1e-5)  # in log-odds: MASS's is 1e-5 of the larger posterior
# A posterior that is computed as 1 - p, or that R's glm has cut off, is no more accurate than this.
TAIL_SLACK = 1e-13


@dataclass(frozen=True)
class IterativeLimit:
    """The limit where R stops short of the exact answer: in a separate fit, or by rounding."""

    limit: float
    reason: str


# Fewer decimals than these are more likely to be exact shares, as of a forest's votes.
ROUNDED_DECIMALS = range(5, 9)
ITERATIVE = {
    "glm": IterativeLimit(
        1e-6, "R's glm stops once the deviance changes by 1e-8, so a separate fit differs a little."
    ),
    "multinom": IterativeLimit(
        1e-3,
        "By default nnet::multinom stops about 2e-5 from the maximum, and further if the "
        "predictors differ in size, so a separate fit differs by as much.",
    ),
    **{
        f"rounded to {decimals}": IterativeLimit(
            10.0**-decimals,
            f"R gives its posteriors rounded to {decimals} decimals, so it cannot show more.",
        )
        for decimals in ROUNDED_DECIMALS
    },
    "multinom, to convergence": IterativeLimit(
        1e-6, "nnet::multinom was run as far as it goes, which is about 1e-9 at best."
    ),
}
_MOVED_BY_ITERATION = ("params", "posterior", "log_odds")
WIDENING = (
    "Rounding grows with the condition number κ: the larger of mean/sd and the ratio of the "
    "standardised within-class singular values. Limits of 1e-9 are multiplied by κ/1e5 where that "
    "is above 1, and by at most 100."
)


def widening(condition: float) -> float:
    """The factor on the limits for data of this condition number."""
    return min(max(condition / 1e5, 1.0), 100.0)


def check_overrides(overrides: Mapping[str, float] | None) -> None:
    """Refuse limits of the user's own that cannot be meant."""
    for name, value in (overrides or {}).items():
        check_choice("tolerances", name, [key for key, each in QUANTITIES.items() if each.limit])
        if not isinstance(value, numbers.Real) or not 0 <= float(value) < 1:
            raise InputError(
                f"The tolerance of {name} must be at least 0 and below 1, not {value!r}."
            )


def limits(
    condition: float, overrides: Mapping[str, float] | None = None, iterative: str = ""
) -> dict[str, float]:
    """The limit of each quantity. `iterative` names R's routine, if it is one of `ITERATIVE`."""
    check_overrides(overrides)
    factor = widening(condition)
    usual = {
        name: quantity.limit * (factor if quantity.limit == 1e-9 else 1)
        for name, quantity in QUANTITIES.items()
    }
    if iterative:
        usual |= dict.fromkeys(_MOVED_BY_ITERATION, ITERATIVE[iterative].limit)
    return usual | dict(overrides or {})
