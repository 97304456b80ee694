"""Finding the threshold that does best on some rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats
from scipy.special import expit, logit

from ldastats._checks import check_fraction
from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._messages import warn
from ldastats.exceptions import InferenceWarning, InputError, Option, UnavailableError
from ldastats.inference.confusion import OPTIMISTIC, Confusion
from ldastats.inference.events import Evidence
from ldastats.inference.ranking import levels_of, shares_above

# `threshold` takes a posterior above 0 and below 1.
_LEAST_THRESHOLD = 1e-300
_GREATEST_THRESHOLD = 1 - 2.0**-52
# A threshold this near a row's log-odds could put it on either side, by rounding.
_CLEARANCE = 1e-10
_TIE = 1e-12
_TYPED_DIGITS = 6
_RATES = ("sensitivity", "specificity")


class ChosenThreshold(dict[Label, float]):
    """A threshold that remembers the `title` of the rows that chose it, so a paper can say so."""

    title = ""


@dataclass(frozen=True, repr=False)
class Cutoff:
    """A threshold that `Evaluation.cutoff` found, and how it does on the rows that chose it.

    Attributes
    ----------
    positive : label
        The class that is chosen above the cutoff.
    posterior : float
        The cutoff, as a posterior of that class.
    confusion : Confusion
        The counts at the cutoff. They are optimistic, so they have no intervals.
    assured : dict or None
        The "sensitivity" and the "specificity" that new rows will reach at least, each with chance
        `confidence`. The training rows can assure nothing.
    confidence : float or None
        That chance.

    Notes
    -----
    In R: what ``pROC::coords(roc, "best")`` returns.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> res = LDA.from_formula("diagnosis ~ .", datasets.load("breast_cancer")).fit()
    >>> cutoff = res.evaluate().cutoff()
    >>> res.confusion(threshold=cutoff.threshold).table.equals(cutoff.confusion.table)
    True
    """

    positive: Label
    posterior: float
    confusion: Confusion
    assured: Mapping[str, float] | None = None
    confidence: float | None = None

    @property
    def threshold(self) -> dict[Label, float]:
        """What to pass as `threshold` to `predict` or `confusion`. It names the class."""
        threshold = ChosenThreshold({self.positive: self.posterior})
        threshold.title = self.confusion.title
        return threshold

    @property
    def sensitivity(self) -> float:
        """The share of the positive class that is above the cutoff."""
        return float(self.confusion.diagnostics(self.positive).loc["sensitivity", "estimate"])

    @property
    def specificity(self) -> float:
        """The share of the other class that is below the cutoff."""
        return float(self.confusion.diagnostics(self.positive).loc["specificity", "estimate"])

    def __repr__(self) -> str:
        on_new_rows: str = OPTIMISTIC
        if self.assured is not None and self.confidence is not None:
            least = {name: np.floor(1e4 * rate) / 1e4 for name, rate in self.assured.items()}
            on_new_rows = (
                f"Those are optimistic. On new rows, each with {100 * self.confidence:g}% "
                f"confidence: sensitivity at least {least['sensitivity']:.4f}, specificity at "
                f"least {least['specificity']:.4f}"
            )
        return (
            f"Cutoff: class {self.positive} where its posterior is above {self.posterior!r}\n"
            f"Sensitivity {self.sensitivity:.4f}, specificity {self.specificity:.4f}\n"
            f"{on_new_rows}"
        )


@dataclass(frozen=True)
class Goal:
    """What a cutoff is to achieve. With nothing set, it is the greatest Youden's index.

    `costs` has rows actual and columns predicted, with the event first.
    """

    costs: Array | None = None
    sensitivity: float | None = None
    specificity: float | None = None

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if len(given) > 1:
            first, second, *_ = map(Option, given)
            raise InputError((first, " and ", second, " each set the cutoff."), "Give only one.")
        for name in given.keys() - {"costs"}:
            check_fraction(name, given[name], ends=True)

    def merits(self, tpr: Array, fpr: Array, prevalence: float) -> list[Array]:
        """How good each point of a ROC curve is. A later array settles the ties of an earlier."""
        if self.sensitivity is not None:
            return [np.where(tpr >= self.sensitivity - _TIE, -fpr, -np.inf), tpr]
        if self.specificity is not None:
            return [np.where(1 - fpr >= self.specificity - _TIE, tpr, -np.inf), -fpr]
        if self.costs is None:
            return [tpr - fpr]
        gain = prevalence * (self.costs[0, 1] - self.costs[0, 0])
        loss = (1 - prevalence) * (self.costs[1, 0] - self.costs[1, 1])
        return [(gain * tpr - loss * fpr) / (abs(gain) + abs(loss) or 1)]


@dataclass(frozen=True)
class Assurance:
    """What a cutoff will reach on new rows. `rows` are the event's, and then the rest's."""

    goal: Goal
    rows: Array
    confidence: float

    def _least(self, hits: Array | float, rows: float) -> Array:
        """The share that a cutoff below so many of a class's scores keeps: a tolerance bound."""
        bound = stats.beta.ppf(1 - self.confidence, np.maximum(hits, _TIE), rows - hits + 1)
        return np.where(np.asarray(hits) > 0, bound, 0.0)

    def _goal_on_these_rows(self) -> Goal:
        """The higher goal that these rows must meet, for new ones to meet the one that was set."""
        for name, rows in zip(_RATES, self.rows, strict=True):
            if (target := getattr(self.goal, name)) and rows:
                hits = rows - np.arange(np.floor(rows) + 1)
                enough = hits[self._least(hits, rows) >= target]
                return replace(self.goal, **{name: enough[-1] / rows if len(enough) else 1.0})  # type: ignore[arg-type]
        return self.goal

    def threshold(self, evidence: Evidence, final: Evidence | None) -> float:
        """The best threshold, moved as far as it takes for the `final` model to meet a set rate.

        That is the model's own scoring of its rows, where the `evidence` is from refits.
        """
        goal = self._goal_on_these_rows()
        best = best_threshold(evidence, goal)
        if final is None or (goal.sensitivity is None and goal.specificity is None):
            return best
        safest = max if goal.sensitivity is None else min
        return safest(best, best_threshold(final, goal))

    def stated_in(self, cutoff: Cutoff, final: Evidence | None) -> Cutoff:
        """The cutoff with its assured rates, and a warning if they fall short of the goal."""
        shares = [cutoff.sensitivity, cutoff.specificity]
        if final is not None:
            is_above = final.strength > logit(cutoff.posterior)
            own = [
                np.average(is_above, weights=final.inside),
                np.average(~is_above, weights=final.outside),
            ]
            shares = np.minimum(shares, own).tolist()
        targets = [getattr(self.goal, name) for name in _RATES]
        assured = {}
        for name, rows, target, share in zip(_RATES, self.rows, targets, shares, strict=True):
            if targets == [None, None]:  # this bound holds at every cutoff at once (Massart, 1990)
                least = share - np.sqrt(-np.log(1 - self.confidence) / (2 * rows))
            else:
                least = float(self._least(share * rows, rows))
            assured[name] = float(max(least, 0))
            if target is not None and target < 1 and assured[name] < target - _TIE:
                needed = int(np.ceil(np.log(1 - self.confidence) / np.log(target)))
                warn(
                    InferenceWarning,
                    f"No cutoff can assure a {name} of {target:g} from {rows:,.0f} rows of that "
                    f"class. This one misses none of them, which assures {least:.3f}.",
                    f"It takes {needed:,} independent rows.",
                )
        return replace(cutoff, assured=assured, confidence=self.confidence)


def _usable_thresholds(strength: Array) -> tuple[Array, Array]:
    """Posteriors midway between the levels, and how many levels are above each."""
    edges = np.concatenate([[1], expit(strength), [0]])
    thresholds = np.clip((edges[1:] + edges[:-1]) / 2, _LEAST_THRESHOLD, _GREATEST_THRESHOLD)
    # Counted as the rule will count them, since a posterior near 1 is coarser than its log-odds.
    log_odds = -np.log(1 / thresholds - 1)
    clearly_above = np.searchsorted(-strength, -log_odds - _CLEARANCE)
    nearly_above = np.searchsorted(-strength, -log_odds + _CLEARANCE)
    is_clear = clearly_above == nearly_above
    return thresholds[is_clear], clearly_above[is_clear]


def could_come_from(evidence: Evidence, posterior: float) -> bool:
    """Whether a threshold has the very digits of one that `best_threshold` tries on these rows."""
    if float(f"{posterior:.{_TYPED_DIGITS}g}") == posterior:
        return False
    thresholds, _ = _usable_thresholds(levels_of(evidence).strength)
    return bool(np.isclose(thresholds, posterior, rtol=1e-9, atol=0).any())


def best_threshold(evidence: Evidence, goal: Goal) -> float:
    """The event's posterior that best meets the goal. Of equals, it is the nearest to 1/2."""
    if not evidence.inside.any() or not evidence.outside.any():
        raise UnavailableError("A cutoff needs rows of both classes, and these rows lack one.")
    levels = levels_of(evidence)
    prevalence = levels.inside.sum() / (levels.inside + levels.outside).sum()
    merits = goal.merits(shares_above(levels.inside), shares_above(levels.outside), prevalence)
    thresholds, points = _usable_thresholds(levels.strength)
    best = merits[0][points].max(initial=-np.inf)
    saturated = "Some posteriors are so near 0 or 1 that no threshold can part them"
    if best == -np.inf:
        remedy = ("Ask for less, or name the other class with ", Option("positive"), ".")
        raise UnavailableError(f"{saturated}, so this goal cannot be met.", remedy)
    if best < merits[0].max() - _TIE:
        warn(InferenceWarning, f"{saturated}. The cutoff is the best of those that can be used.")
    for merit in merits:
        is_best = merit[points] >= merit[points].max() - _TIE
        thresholds = thresholds[is_best]
        points = points[is_best]
    return float(thresholds[np.argmin(np.abs(thresholds - 0.5))])
