"""Confusion tables and the rates that come from them."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from ldastats._checks import check_fraction
from ldastats._core.limits import check_total_weight
from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.priors import class_position
from ldastats._messages import KFOLD, plural, warn_of
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.exceptions import InferenceWarning, Note
from ldastats.inference.decisions import ABSTAINED, UNSCORED, Rule
from ldastats.inference.diagnostics import GroupEffects, Rates, inflation_by_validation
from ldastats.inference.effective_rows import NEW_ROWS_LACK_GROUPS, EffectiveRows
from ldastats.inference.events import Estimate, estimates_table, event_position

TRAINING = "Training"  # the title of the rows that a model was fitted to
NEW_DATA = "New data"  # and of those that played no part in it; any other is a validation
OPTIMISTIC = Note(
    "The cutoff was chosen on these rows, so its measures on them are optimistic, and have no "
    "intervals.",
    "Judge it on rows that played no part in the choice.",
)
UNSETTLED = Note(
    "The fit did not converge, so its refits may be far from it, and validated measures have no "
    "intervals.",
    "Judge it on new rows.",
)
WEIGHTS_ARE_NOT_COUNTS = Note(
    "The weights are not whole numbers, so each row is scored with all its weight, and counts once "
    "in the intervals."
)
_WEIGHTS_ARE_GONE = Note(
    "There are no intervals, since each row's fractional weight is not at hand."
)
_OF_TRAINING_ROWS = Note(
    "Measures of the training rows flatter the model, so they have no intervals.",
    ("Take those of ", KFOLD, ", or of new rows."),
)


def why_no_intervals(title: str, notes: tuple[Note, ...]) -> Note | None:
    """Why intervals would be false for the measures that have this title and these notes."""
    if title == TRAINING:
        return _OF_TRAINING_ROWS
    reasons = (OPTIMISTIC, NEW_ROWS_LACK_GROUPS, UNSETTLED)
    return next((note for note in notes if note in reasons), None)


def is_validation(title: str) -> bool:
    """Whether the rows with this title were each scored by a model of the others."""
    return title not in (TRAINING, NEW_DATA)


def count(actual: Array, decided: Array, weights: Array | None, classes: int) -> Array:
    """K x (K + 2) counts. The last two columns are the rows that ABSTAINED or were UNSCORED."""
    width = classes + 2
    cells = actual.astype(np.intp) * width + np.where(decided < 0, decided + width, decided)
    return np.bincount(cells, weights, classes * width).reshape(classes, width).astype(float)


def _ratio(part: Array, whole: Array) -> Array:
    return part / np.where(whole > 0, whole, np.nan)


def with_notes(frame: pd.DataFrame, notes: tuple[Note, ...]) -> pd.DataFrame:
    """Attach whatever qualifies a table's numbers, as ``attrs["notes"]``."""
    if notes:
        frame.attrs["notes"] = list(notes)
    return frame


class Confusion:
    """Actual against predicted classes. Rates are over the rows that were given a class.

    A model's or an evaluation's `confusion` makes it.

    Attributes
    ----------
    table : DataFrame
        K x K counts: rows actual, columns predicted.
    abstained, unclassified : Series
        By actual class, the rows below `abstain` or `min_typicality`, and those with no score.
    nobs : float
        The rows in `table`.
    notes : tuple of Note
        Whatever qualifies the counts. The summary and the tables' ``attrs`` carry them too.
    group_effects : tuple, or None
        If the rows are in groups, how much that widens each interval.

    Notes
    -----
    In R: ``table(actual, predicted)``, or ``caret::confusionMatrix`` for the rates.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.confusion().rates["sensitivity"].tolist()
    [1.0, 0.96, 0.98]
    """

    notes: tuple[Note, ...] = ()  # older pickles have none
    group_effects: GroupEffects | None = None  # nor these
    _baseline = 0
    _positive: Label | None = None
    _prior_given = False

    def __init__(
        self,
        title: str,
        counts: Array,
        classes: pd.Index,
        prior: Array,
        rule: Rule,
        dropped: int = 0,
        notes: tuple[Note, ...] = (),
        *,
        group_effects: GroupEffects | None = None,
        baseline: int = 0,
        positive: Label | None = None,
        prior_given: bool = False,
    ) -> None:
        check_total_weight(counts.sum())
        self._title = title
        self._prior = prior
        self._prior_given = prior_given
        self._rule = rule
        self._dropped = dropped
        self._cells = counts[:, :ABSTAINED]
        self.notes = notes
        self.group_effects = group_effects
        self._baseline = baseline
        self._positive = positive
        if positive is not None:
            class_position(positive, list(classes), "positive")
        if (counts == np.round(counts)).all():
            counts = counts.astype(np.int64)
        actual = classes.rename("actual")
        table = pd.DataFrame(counts[:, :ABSTAINED], actual, classes.rename("predicted"))
        self.table = with_notes(table, notes)
        self.abstained = pd.Series(counts[:, ABSTAINED], actual, name="abstained")
        self.unclassified = pd.Series(counts[:, UNSCORED], actual, name="unclassified")
        total = counts[:, :ABSTAINED].sum().item()
        # Repeats share each row's weight, and the shares add up only to within rounding.
        self.nobs = round(total) if math.isclose(total, round(total), rel_tol=1e-12) else total

    @property
    def title(self) -> str:
        """Which rows it counts, such as "Training" or "Leave-one-out"."""
        return self._title

    @property
    def rule(self) -> str:
        """Any threshold, costs or abstention behind the decisions, in words."""
        return self._rule.description

    @property
    def dropped(self) -> int:
        """How many rows were left out for a missing value."""
        return self._dropped

    @property
    def baseline(self) -> Label:
        """The model's baseline class. It is the first unless the fit named another."""
        return self.table.index.tolist()[self._baseline]

    @property
    def effective_rows(self) -> EffectiveRows | None:
        """With groups, the independent `rows` that accuracy is worth, and that estimate's `df`."""
        return None if self.group_effects is None else self.group_effects.accuracy

    @property
    def counts(self) -> Array:
        """`table`, `abstained` and `unclassified` side by side, as one array."""
        return np.column_stack([self._cells, self.abstained.values, self.unclassified.values])

    @property
    def accuracy(self) -> float:
        """The share of the rows that were given their own class.

        In R: ``mean(actual == predicted)``.
        """
        return float(_ratio(np.trace(self._cells), self._cells.sum()))

    @property
    def error(self) -> float:
        """The share of the rows that were given another class.

        In R: ``mean(actual != predicted)``.
        """
        return float(_ratio(self.nobs - np.trace(self._cells), self._cells.sum()))

    @property
    def _no_intervals(self) -> Note | None:
        if WEIGHTS_ARE_NOT_COUNTS in self.notes and self.group_effects is None:
            return _WEIGHTS_ARE_GONE
        return why_no_intervals(self._title, self.notes)

    def _rates(self, alpha: float) -> Rates:
        rates = Rates(self._cells, self.group_effects, 1.0, alpha)
        if not is_validation(self._title) or not self.nobs:
            return rates
        # The skill that counts is the least that the table is consistent with.
        by_chance = self._cells.sum(axis=0) @ self._cells.sum(axis=1) / self._cells.sum() ** 2
        skill = _ratio(rates.accuracy().lower - by_chance, 1 - by_chance)
        return replace(rates, inflation=inflation_by_validation(float(skill)))

    def accuracy_interval(self, alpha: float = 0.05) -> tuple[float, float]:
        """Give the exact (Clopper-Pearson) interval for `accuracy`.

        In a validation, and if the rows are in groups or have fractional weights, it is the same
        interval for the number of independent rows that they are worth, which is fewer.

        Parameters
        ----------
        alpha : float
            Intervals have level 1 - `alpha`.

        Returns
        -------
        tuple of float
            The lower and upper limits. For the training rows they are NaN, with a warning.

        Notes
        -----
        In R: ``binom.test(right, n)$conf.int``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> [round(limit, 4) for limit in res.loo().confusion().accuracy_interval()]
        [0.9425, 0.9959]
        """
        check_fraction("alpha", alpha)
        if self._no_intervals is not None:
            warn_of(InferenceWarning, self._no_intervals)
            return np.nan, np.nan
        if not self.nobs:
            return 0.0, 1.0
        _, lower, upper = self._rates(alpha).accuracy()
        return lower, upper

    def diagnostics(self, positive: Label | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """Give sensitivity, specificity, predictive values and likelihood ratios, with intervals.

        A proportion's interval is exact, and a likelihood ratio's is Simel's. Both allow for any
        groups and validation. Predictive values hold only where the positive class is as common as
        in these rows. The training rows have no intervals.

        Parameters
        ----------
        positive : label, optional
            The class to set against the rest. The default is the one that `confusion` was given,
            or else the one of two that is not the model's baseline.
        alpha : float
            Intervals have level 1 - `alpha`.

        Returns
        -------
        DataFrame
            `estimate`, `lower` and `upper` of "sensitivity", "specificity", "ppv", "npv", "lr+" and
            "lr-". Its ``attrs`` have the `positive` class and any `notes`.

        Notes
        -----
        In R: ``epiR::epi.tests``, or ``binom.test`` for each proportion.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("diagnosis ~ .", datasets.load("breast_cancer")).fit()
        >>> res.loo().confusion().diagnostics().loc["sensitivity"].round(3).tolist()
        [0.896, 0.847, 0.934]
        """
        check_fraction("alpha", alpha)
        named = self._positive if positive is None else positive
        event = event_position(named, self.table.index, self._baseline)
        estimates = self._rates(alpha).diagnostics(event)
        label = self.table.index.tolist()[event]
        return estimates_table(estimates, label, [*self.notes, *self.left_out], self._no_intervals)

    def under_priors(self, positive: Label | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """Give the measures that depend on how common each class is, under other shares than these.

        Parameters
        ----------
        positive : label, optional
            The class that predictive values are of. The default is as in `diagnostics`. With more
            than two classes and none named, there are none.
        alpha : float
            Intervals have level 1 - `alpha`.

        Returns
        -------
        DataFrame
            `estimate`, `lower` and `upper` of "balanced accuracy", which is under equal shares, and
            of "accuracy under priors", "ppv under priors" and "npv under priors".

        Notes
        -----
        In R: ``caret::confusionMatrix(..., prevalence =)``, which gives no intervals for these.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> rows = datasets.load("breast_cancer")
        >>> res = LDA.from_formula("diagnosis ~ .", rows, prior=[0.99, 0.01]).fit()
        >>> res.loo().confusion().under_priors().index.tolist()[:2]
        ['balanced accuracy', 'accuracy under priors']
        """
        check_fraction("alpha", alpha)
        rates = self._rates(alpha)
        has_rows = self._cells.any(axis=1)
        equal = has_rows / has_rows.sum() if has_rows.sum() > 1 else np.ones(len(has_rows))
        estimates = {
            "balanced accuracy": rates.accuracy_under(equal),
            "accuracy under priors": rates.accuracy_under(self._prior),
        }
        named, label = self._positive if positive is None else positive, None
        if named is not None or len(has_rows) == 2:
            event = event_position(named, self.table.index, self._baseline)
            label = self.table.index.tolist()[event]
            values = rates.predictive_values_under(self._prior, event)
            estimates |= dict(zip(("ppv under priors", "npv under priors"), values, strict=True))
        return estimates_table(estimates, label, [*self.notes, *self.left_out], self._no_intervals)

    def independent_rows(self, alpha: float = 0.05) -> Array:
        """Give the independent rows that each class's are worth, after any groups or weights.

        Parameters
        ----------
        alpha : float
            They are fewer for an interval of a higher level, 1 - `alpha`, if they are uncertain.

        Returns
        -------
        ndarray
            In the order of the classes.

        Notes
        -----
        In R: the nearest is a count over ``survey::deff``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.confusion().independent_rows().tolist()
        [50.0, 50.0, 50.0]
        """
        rates = Rates(self._cells, self.group_effects, 1.0, alpha)
        return np.array([each.rows for each in rates.within_classes(np.diag(self._cells))])

    @property
    def has_other_priors(self) -> bool:
        """Whether priors were given that are not the classes' shares of these rows."""
        rows = self.counts.sum(axis=1)
        return self._prior_given and not np.allclose(self._prior * rows.sum(), rows, 1e-6)

    @property
    def chance(self) -> pd.Series:
        """The accuracy to expect by chance, and Huberty's improvement over it.

        "proportional" is from guessing at the classes' shares of these rows, and "maximum" from
        always naming the largest class. Each has an "improvement over ...", which is
        (accuracy - chance) / (1 - chance).
        """
        shares = _ratio(self._cells.sum(axis=1), self._cells.sum())
        criteria = {"proportional": shares @ shares, "maximum": shares.max()}
        improvements = {
            f"improvement over {name}": _ratio(self.accuracy - chance, 1 - chance)
            for name, chance in criteria.items()
        }
        return pd.Series(criteria | improvements, name="chance", dtype=float)

    @property
    def rates(self) -> pd.DataFrame:
        """For each class against the rest: count, sensitivity, specificity, precision and error.

        In R: ``caret::confusionMatrix(...)$byClass``.
        """
        right = np.diag(self._cells)
        actual = self._cells.sum(axis=1)
        predicted = self._cells.sum(axis=0)
        others = self.nobs - actual
        columns = {
            "count": self.table.to_numpy().sum(axis=1),
            "sensitivity": _ratio(right, actual),
            "specificity": _ratio(others - (predicted - right), others),
            "precision": _ratio(right, predicted),
            "error": _ratio(actual - right, actual),
        }
        return with_notes(pd.DataFrame(columns, self.table.index.rename("class")), self.notes)

    @property
    def prior_weighted_error(self) -> float:
        """The classes' error rates weighted by prior, as in SAS. NaN if a class has no rows."""
        actual = self._cells.sum(axis=1)
        errors = _ratio(actual - np.diag(self._cells), actual)
        return float(self._prior @ np.where(self._prior > 0, errors, 0))

    @property
    def kappa(self) -> float:
        """Cohen's kappa. In R: ``caret::confusionMatrix(...)$overall["Kappa"]``."""
        chance = self._cells.sum(axis=0) @ self._cells.sum(axis=1)
        total = self._cells.sum()
        return float(_ratio(total * np.trace(self._cells) - chance, total**2 - chance))

    @property
    def mean_cost(self) -> float:
        """The cost of a row on average. Without `costs`, it is the error rate."""
        if self._rule.costs is None:
            return self.error
        return float(_ratio((self._rule.costs * self._cells).sum(), self._cells.sum()))

    @property
    def left_out(self) -> list[Note]:
        """A note for each reason that some rows are not in the table."""
        counts = {
            "abstained": self.abstained.sum(),
            "could not be classified": self.unclassified.sum(),
            "had missing values": self._dropped,
        }
        return [
            Note(f"Not counted: {plural(rows, 'row')} that {reason}.")
            for reason, rows in counts.items()
            if rows
        ]

    def as_table(self, alpha: float = 0.05, *, beside: bool = False) -> Table:
        """The counts as a table of a summary, with the headline rates as their caption.

        Parameters
        ----------
        alpha : float
            Intervals have level 1 - `alpha`.
        beside : bool
            Set it next to the table before it, where there is room.

        Returns
        -------
        Table
            With the `notes`.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.confusion().as_table().title
        'Training confusion'
        """
        check_fraction("alpha", alpha)
        interval = self._interval_in_words(self._rates(alpha).accuracy(), alpha)
        rates = [f"Accuracy {self.accuracy:.4f}{interval}"]
        if not np.isnan(self.prior_weighted_error):
            rates.append(f"prior-weighted error {self.prior_weighted_error:.4f}")
        rates.append(f"kappa {self.kappa:z.4f}.")
        sentences = [
            ", ".join(rates),
            self._under_priors_in_words(alpha),
            self._rule.description,
            *self.left_out,
        ]
        return Table(
            f"{self._title} confusion",
            self.table,
            formats=dict.fromkeys(self.table.columns, "count"),
            caption=" ".join(filter(None, sentences)),
            beside=beside,
            corner="actual \\ pred.",
            notes=self.notes,
        )

    def _interval_in_words(self, estimate: Estimate, alpha: float) -> str:
        if self._no_intervals is not None or np.isnan(estimate.lower):
            return ""
        has_groups = self.group_effects is not None and WEIGHTS_ARE_NOT_COUNTS not in self.notes
        limits = f"{estimate.lower:.4f} to {estimate.upper:.4f}"
        return f" ({100 * (1 - alpha):g}% CI {limits}{', allowing for groups' * has_groups})"

    def _under_priors_in_words(self, alpha: float) -> str:
        if not self.has_other_priors or np.isnan(self.prior_weighted_error):
            return ""
        accuracy = self._rates(alpha).accuracy_under(self._prior)
        interval = self._interval_in_words(accuracy, alpha)
        return f"Under the priors, accuracy is {accuracy.estimate:.4f}{interval}."

    def summary(self) -> Summary:
        """The table and the rates, for printing.

        Returns
        -------
        Summary
            Each of its tables carries the `notes`.

        Notes
        -----
        In R: ``print(caret::confusionMatrix(...))``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> list(res.confusion().summary().frames)[1:]
        ['Training confusion', 'Rates by class']
        """
        facts = {"No. Observations": self.nobs, "Error rate": self.error}
        if self._rule.costs is not None:
            facts["Mean cost"] = self.mean_cost
        rates = self.rates
        if self._rule.may_abstain:
            rates["abstained"] = self.abstained.to_numpy()
        formats = {"count": "count", "abstained": "count"}
        by_class = Table("Rates by class", rates, formats, notes=self.notes)
        return Summary("Classification Results", facts, [self.as_table(), by_class], [])

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()
