"""The one table of tolerances, and the one rule that may widen them."""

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
_SAME = "As for posteriors."
_DECISIONS = (
    "Decisions must be identical, except where MASS's best posteriors are within a relative 1e-5: "
    "it breaks those ties at random."
)
QUANTITIES = {
    "counts": Quantity("Class counts", 0, "1", "Both sides must use the same rows."),
    "prior": Quantity("Priors", 1e-12, "1", "One division."),
    "means": Quantity("Class means", 1e-9, "the mean, or the within-class sd if larger", _SAME),
    "scaling": Quantity("Scaling", 1e-9, "the axis's largest standardised coefficient", _SAME),
    "svd": Quantity("Singular values", 1e-9, "the value, or 1 if larger", _SAME),
    "params": Quantity(
        "Log-odds coefficients",
        1e-9,
        "the largest standardised slope; for const, its terms",
        f"{_SAME} Taken against the class whose label sorts first.",
    ),
    "covariances": Quantity("Class covariances", 1e-9, "the product of the two sds", _SAME),
    "ldet": Quantity("Log determinants", 1e-9, "the value, or 1 if larger", _SAME),
    "posterior": Quantity("Posteriors", 1e-9, "1", _ROUNDING),
    "log_odds": Quantity(
        "Log-odds",
        1e-9,
        "the value, or 1 if larger",
        "Posteriors saturate, and would hide an error. Taken against each row's likeliest class, "
        "where R's posterior is above 1e-290.",
    ),
    "scores": Quantity("Scores", 1e-9, "the value, or 1 if larger", _SAME),
    "class": Quantity("Decisions", 0, "1", _DECISIONS),
    "loo_posterior": Quantity("Leave-one-out posteriors", 1e-9, "1", _SAME),
    "loo_class": Quantity("Leave-one-out decisions", 0, "1", "As for decisions."),
}
TIE = 1e-5
WIDENING = (
    "Rounding grows with the condition number κ: the larger of mean/sd and the ratio of the "
    "standardised within-class singular values. Limits of 1e-9 are multiplied by κ/1e5 where that "
    "is above 1, and by at most 100."
)


def widening(condition: float) -> float:
    return min(max(condition / 1e5, 1.0), 100.0)


def limits(condition: float, overrides: Mapping[str, float] | None = None) -> dict[str, float]:
    """The limit of each quantity for data of this condition number."""
    for name, value in (overrides or {}).items():
        check_choice("tolerances", name, [key for key, q in QUANTITIES.items() if q.limit])
        if not isinstance(value, numbers.Real) or not 0 <= float(value) < 1:
            raise InputError(
                f"The tolerance of {name} must be at least 0 and below 1, not {value!r}."
            )
    factor = widening(condition)
    usual = {name: q.limit * (factor if q.limit == 1e-9 else 1) for name, q in QUANTITIES.items()}
    return usual | dict(overrides or {})
