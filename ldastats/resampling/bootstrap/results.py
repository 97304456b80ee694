"""What a bootstrap found, and its summary."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd
from scipy import stats

from ldastats._checks import check_choice, check_fraction
from ldastats._core.rows import Array
from ldastats._data.groups import Grouping
from ldastats._messages import announce, listing
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.exceptions import InferenceWarning, Note, Option, UnavailableError
from ldastats.inference.confusion import with_notes
from ldastats.resampling.bootstrap.coefficients import Quantity
from ldastats.resampling.bootstrap.percentiles import ALWAYS_KEPT_ALPHA, Extremes, rank_of_limit

Method: TypeAlias = Literal["corrected", "percentile"]

_TITLES: dict[Quantity, str] = {
    "params": "Bootstrap intervals of the log-odds",
    "scaling": "Bootstrap intervals of the discriminant coefficients",
    "structure": "Bootstrap intervals of the loadings",
}

_CORRECTION = Note(
    "The corrected measures are out-of-bag: the whole procedure is redone on each resample, and "
    "scored on what was not drawn. A resample has about 63% of the data, so they tend to be "
    "pessimistic. The .632+ rule moves them towards the apparent ones, and can flatter."
)
_COVERAGE = Note(
    "The intervals hold the priors fixed, and are not adjusted for their number. After shrinkage, "
    "PCA or selection they show how the procedure's estimates vary about its own biased target, "
    "and are no tests of the true coefficient."
)
_UNSELECTED = Note("A predictor has coefficient 0 in a resample that did not select it.")
_SELECTED_MORE = Note(
    "A resample adds noise of its own, so it tends to select more predictors than the data do. "
    "Compare the shares with each other: they are not the chances that the predictors matter."
)


@dataclass(frozen=True)
class Correction:
    """What makes percentile limits cover.

    A fit's coefficients are too large by some factor, and a resample's by that `growth` again. The
    part that comes `from_priors` is not. And the resamples of few `units` vary too little, so their
    spread is widened as Hesterberg's (2015) is.
    """

    units: float
    growth: float = 1.0
    from_priors: Array | float = 0.0

    def applied(self, limits: Array, estimates: Array, which: Quantity, alpha: float) -> Array:
        """The corrected limits, given the lower and the upper ones as two rows."""
        df = max(self.units - 1, 1)
        stretch = stats.t.isf(alpha / 2, df) / stats.norm.isf(alpha / 2) * np.sqrt((df + 1) / df)
        with np.errstate(invalid="ignore"):  # a limit may be infinite
            if which == "structure":  # noise pulls a loading towards 0, by no one factor
                reflected = 2 * estimates - limits[::-1]
                limits = np.array(
                    [np.minimum(limits, reflected)[0], np.maximum(limits, reflected)[1]]
                )
            else:
                growth = self.growth if which == "params" else np.sqrt(self.growth)
                fixed = self.from_priors if which == "params" else 0
                excess = np.nan_to_num(estimates - fixed, posinf=0, neginf=0) * (1 - 1 / growth)
                limits = fixed + (limits - fixed) / growth - excess
            margin = np.nan_to_num((stretch - 1) * (limits[1] - limits[0]) / 2, posinf=0)
        limits = limits + np.array([-margin, margin])
        return np.clip(limits, -1, 1) if which == "structure" else limits


@dataclass(frozen=True)
class Findings:
    """What the intervals and the summary are made from.

    `reordered` counts the resamples whose axes came in another order. `in_model` is the predictors
    that were selected on all the rows, if there is a selection.
    """

    response: str
    drawn: str
    grouping: Grouping | None
    estimates: dict[Quantity, pd.Series]
    extremes: dict[Quantity, Extremes]
    lacking: dict[Quantity, Note]
    reordered: int
    in_model: pd.Index | None
    correction: Correction | None = None  # older pickles have none
    blind: tuple[str, ...] = ()  # the terms whose spread in some class no resample can show


class Bootstrap:
    """A model's whole procedure, redone on resamples of its rows. A model's `bootstrap` makes it.

    Attributes
    ----------
    measures : DataFrame
        A row for each of `accuracy`, `balanced_accuracy`, `kappa` and `auc`, and with posteriors
        `log_loss` and `brier`. The columns are `apparent`, on the training rows; `corrected`, on
        the out-of-bag rows; `.632+`, Efron and Tibshirani's blend of those; and `no information`,
        which the model's predictions would score if they were unrelated to the classes.
    selected : Series
        For each candidate predictor, the share of the resamples that selected it. It is 1
        throughout for a model without selection.
    resamples, failed : int
        How many were drawn, and how many of those could not be fitted.
    seed : int
        What they were drawn from.
    notes : tuple of Note
        The warnings that qualify the results.

    Notes
    -----
    In R: the nearest are ``rms::validate`` and ``boot::boot`` with ``strata``.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.bootstrap(200).measures.loc["accuracy", ["apparent", "corrected"]].round(2).tolist()
    [0.98, 0.97]
    """

    def __init__(
        self,
        *,
        measures: pd.DataFrame,
        selected: pd.Series,
        resamples: int,
        failed: int,
        seed: int,
        notes: tuple[Note, ...],
        findings: Findings,
    ) -> None:
        self.measures = with_notes(measures, notes)
        self.selected = selected
        self.resamples = resamples
        self.failed = failed
        self.seed = seed
        self.notes = notes
        self._findings = findings

    @property
    def _fitted(self) -> int:
        return self.resamples - self.failed

    def conf_int(
        self, alpha: float = 0.05, *, which: Quantity = "params", method: Method = "corrected"
    ) -> pd.DataFrame:
        """Give percentile intervals, corrected for the bias of the estimates and for few rows.

        After shrinkage, PCA or selection they show how the procedure's estimates vary, and need not
        cover the true coefficient.

        Parameters
        ----------
        alpha : float
            Intervals have level 1 - `alpha`. Very wide data may allow no more than 0.1.
        which : {"params", "scaling", "structure"}
            The log-odds coefficients, the discriminant coefficients, or the loadings within
            classes, as the model's members of those names give them. Each resample's axes are
            matched in order and sign to the model's own.
        method : {"corrected", "percentile"}
            The second gives the plain percentiles, which cover too seldom.

        Returns
        -------
        DataFrame
            `lower` and `upper`, with a row for each (class, term) or (axis, term). A limit is
            infinite if enough resamples of a logit separate the classes. They are NaN, with a
            warning, if too few resamples were drawn or could be fitted.

        Notes
        -----
        In R: ``boot::boot.ci(type = "perc")``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> boot = LDA.from_formula("Species ~ .", datasets.load("iris")).fit().bootstrap(200)
        >>> boot.conf_int().shape, boot.conf_int(which="structure").index[0]
        ((10, 2), ('Can1', 'Sepal.Length'))
        """
        check_fraction("alpha", alpha)
        check_choice("which", which, get_args(Quantity))
        check_choice("method", method, get_args(Method))
        limits = self._limits(alpha, which, method)
        announce(self._too_few_resamples(alpha))
        return with_notes(limits, self._interval_notes(alpha, which))

    def _limits(self, alpha: float, which: Quantity, method: Method = "corrected") -> pd.DataFrame:
        findings = self._findings
        if which in findings.lacking:
            raise UnavailableError(findings.lacking[which])
        rank = self._rank(alpha)
        if rank > findings.extremes[which].depth:
            raise UnavailableError(
                "With so many coefficients, only their most extreme resampled values were kept.",
                ("Use ", Option("alpha", ALWAYS_KEPT_ALPHA), " or less."),
            )
        lower, upper = findings.extremes[which].limits(rank) if rank > 0 else (np.nan, np.nan)
        estimate = findings.estimates[which]
        if rank > 0 and method == "corrected" and findings.correction is not None:
            plain = np.array([lower, upper])
            lower, upper = findings.correction.applied(plain, estimate.to_numpy(), which, alpha)
        limits = pd.DataFrame({"lower": lower, "upper": upper}, estimate.index)
        is_blind = estimate.index.get_level_values("term").isin(findings.blind)
        return limits.where(estimate.notna() & ~(is_blind & (method == "corrected")), axis=0)

    def _rank(self, alpha: float) -> int:
        """Which draw from each end is a limit. One that failed may have been beyond either."""
        return rank_of_limit(alpha, self.resamples) - self.failed

    def _too_few_resamples(self, alpha: float) -> list[Note]:
        if self._rank(alpha) > 0:
            return []
        none = f"There are no {100 * (1 - alpha):g}% intervals"
        if rank_of_limit(alpha, self.resamples):
            problem = f"{none}: too many resamples could not be fitted to place their limits."
            return [Note(problem, "Fit a simpler model.", category=InferenceWarning)]
        problem = f"{none}: {self.resamples:,} resamples are too few."
        remedy = f"Draw at least {math.ceil(2 / alpha) - 1:,}."
        return [Note(problem, remedy, category=InferenceWarning)]

    def _interval_notes(self, alpha: float, which: Quantity) -> tuple[Note, ...]:
        findings = self._findings
        notes = [*self.notes, _COVERAGE, *self._too_few_resamples(alpha)]
        if findings.blind:
            problem = (
                f"There is no interval for {listing(findings.blind)}: a class has too few rows, or "
                "only one value of it, so resampling cannot show how it varies."
            )
            notes.append(Note(problem))
        if findings.in_model is not None and which != "structure":
            notes.append(_UNSELECTED)
        if which != "params":
            notes.append(self._alignment())
        return tuple(notes)

    def _alignment(self) -> Note:
        text = (
            "Each resample's axes are given the order and signs of the model's own, by the "
            "correlations of their scores. That makes even an axis of noise look steadier than it "
            "is."
        )
        reordered = self._findings.reordered
        if reordered:
            text += f" The order differed in {reordered:,} of {self._fitted:,} resamples."
        return Note(text)

    def _interval_table(self, alpha: float, which: Quantity) -> Table:
        frame = self._limits(alpha, which)
        frame.insert(0, "estimate", self._findings.estimates[which])
        width = frame["upper"] - frame["lower"]
        steadiness = (frame["estimate"].abs() / width).fillna(0)
        return Table(
            _TITLES[which],
            frame,
            caption=f"{100 * (1 - alpha):g}% intervals, from corrected percentiles.",
            rank=steadiness.to_numpy(),
            notes=self._interval_notes(alpha, which),
        )

    def _selection_table(self, in_model: pd.Index) -> Table:
        shares = self.selected.sort_values(ascending=False, kind="stable")
        frame = shares.to_frame("share")
        frame["in the model"] = np.where(shares.index.isin(in_model), "yes", "no")
        notes = (*self.notes, _SELECTED_MORE)
        return Table("How often each predictor is selected", frame, most_rows=20, notes=notes)

    def summary(self, *, alpha: float = 0.05) -> Summary:
        """Gather the measures, any rates of selection, and the intervals, for printing.

        Parameters
        ----------
        alpha : float
            Intervals have level 1 - `alpha`.

        Returns
        -------
        Summary
            Its notes say what the intervals do and do not cover.

        Notes
        -----
        In R: the nearest is ``print(rms::validate(fit))``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> boot = LDA.from_formula("Species ~ .", datasets.load("iris")).fit().bootstrap(200)
        >>> list(boot.summary().frames)[1:3]
        ['Bootstrap measures', 'Bootstrap intervals of the log-odds']
        """
        check_fraction("alpha", alpha)
        findings = self._findings
        facts: dict[str, object] = {
            "Dep. Variable": findings.response,
            "No. Resamples": self.resamples,
            "Not fitted": self.failed,
            "Drawn": findings.drawn,
            "Correction": "out-of-bag",
            "Seed": self.seed,
        }
        if findings.grouping is not None:
            facts["Groups"] = findings.grouping.name
            facts["No. Groups"] = findings.grouping.count
        tables = [Table("Bootstrap measures", self.measures, notes=(*self.notes, _CORRECTION))]
        if findings.in_model is not None:
            tables.append(self._selection_table(findings.in_model))
        tables += [self._interval_table(alpha, which) for which in findings.estimates]
        no_intervals = [] if findings.estimates else [findings.lacking["params"]]
        return Summary("Bootstrap Results", facts, tables, no_intervals)

    def __repr__(self) -> str:
        accuracy = self.measures.loc["accuracy"]
        return (
            f"<Bootstrap of {self._findings.response}: {self.resamples:,} resamples, accuracy "
            f"{accuracy['apparent']:.3f} apparent and {accuracy['corrected']:.3f} corrected; see "
            ".summary()>"
        )
