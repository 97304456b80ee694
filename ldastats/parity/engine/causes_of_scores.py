"""Why two scorers differ, found by running them: each known mistake is made, or undone, in turn."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from ldastats._core.rows import Array
from ldastats._messages import listing
from ldastats.exceptions import Note, Option
from ldastats.inference.decisions import make_rule
from ldastats.parity.engine.answers import NO_CLASS, Answers, has_answer, of_rows, table
from ldastats.parity.engine.causes import Cause
from ldastats.parity.engine.domain import Domain, rounded
from ldastats.parity.engine.mistakes import Mistake, caps, changed_inputs, closed_sides
from ldastats.parity.engine.policy import Policy
from ldastats.parity.engine.running import Runner
from ldastats.parity.engine.search import Pair
from ldastats.parity.engine.sides import Reference

_WIDEST_EXACT_CUT = 1e-4
_MOST_COLUMNS = 12
_MOST_ROWS_OF_A_FIT = 1e7  # beyond this, any small stretch is n / (n - K) for some n
_ACCURATE = 1e-6  # smaller posteriors may have lost the digits that a ratio needs


@dataclass(frozen=True)
class ScoredRows:
    """Rows, how far each lies beyond the data, and each side's answers before any rule."""

    pair: Pair
    rows: pd.DataFrame
    reach: Array
    ours: Answers
    theirs: Answers

    @cached_property
    def differs(self) -> Array:
        """Marks the rows that a cause has to explain."""
        return self._differently_scored(self.ours, self.theirs)

    def _differently_scored(self, ours: Answers, theirs: Answers) -> Array:
        may_abstain = self.pair.yardstick.policy.rule.abstain is not None
        is_scored = has_answer(theirs) & (has_answer(ours) | may_abstain)
        return self.pair.differs(ours, theirs, self.reach) & is_scored

    def only(self, positions: Array) -> "ScoredRows":
        """Some of the rows."""
        rows = self.rows.iloc[positions].reset_index(drop=True)
        ours, theirs = of_rows(self.ours, positions), of_rows(self.theirs, positions)
        return ScoredRows(self.pair, rows, self.reach[positions], ours, theirs)

    def sample(self, most: int) -> "ScoredRows":
        """Complete rows that R scores: about so many that differ, and as many that do not."""
        is_usable = has_answer(self.theirs) & self.rows.notna().all(axis=1).to_numpy()
        if self.pair.yardstick.policy.rule.abstain is None:
            is_usable &= has_answer(self.ours)
        groups = [np.flatnonzero(is_usable & marks) for marks in (self.differs, ~self.differs)]
        return self.only(
            np.sort(np.concatenate([each[:: len(each) // most + 1] for each in groups]))
        )

    def agree(self, ours: Answers, theirs: Answers) -> bool:
        """Whether these answers agree, on every row that differed and on most of the others."""
        answered = has_answer(self.ours) & has_answer(self.theirs)
        is_lost = answered & ~(has_answer(ours) & has_answer(theirs))
        if is_lost.mean() > 0.5 or (is_lost.any() and (is_lost & self.differs).any()):
            return False
        return not self._differently_scored(ours, theirs).any()

    def confirmed(self, cause: str, text: Note | str, rerun: str) -> Cause:
        """A cause, with what was done to confirm it."""
        outcome = f"The two then agree on a sample of {len(self.rows):,} rows."
        return Cause(cause, text, True, f"{rerun} {outcome}")


def _from_posteriors(posterior: Array, columns: pd.Index) -> Answers:
    return {"posterior": table(posterior, None, columns)}


def label_cause(evidence: ScoredRows, their_classes: tuple[str, ...]) -> Cause | None:
    """Python's classes have other labels than R's, or have R's in another order."""
    plain = Policy()
    mine = plain.applied(evidence.ours)["class"].to_numpy()[:, 0]
    other = evidence.pair.yardstick.policy.applied(evidence.theirs)["class"].to_numpy()[:, 0]
    has_posteriors = "posterior" in evidence.ours
    labels = list(
        evidence.ours["posterior"].columns if has_posteriors else pd.unique(mine[mine != NO_CLASS])
    )
    counts = pd.crosstab(mine, other).reindex(
        index=labels, columns=list(their_classes), fill_value=0
    )
    rows, columns = linear_sum_assignment(counts.to_numpy(), maximize=True)
    mapping = {
        labels[row]: their_classes[column] for row, column in zip(rows, columns, strict=True)
    }
    are_others = not set(labels) <= set(their_classes)
    renamed = {name: frame.rename(columns=mapping) for name, frame in evidence.ours.items()}
    if "class" in renamed:
        renamed["class"] = table(pd.Series(mine).replace(mapping).to_numpy(object))
    is_confirmed = len(mapping) == len(labels) and evidence.agree(renamed, evidence.theirs)
    pairs = ", ".join(f"{ours!r}: {theirs!r}" for ours, theirs in mapping.items())
    if are_others:
        problem = (
            f"The labels differ: Python has {listing(labels)}, and R has {listing(their_classes)}."
        )
        text = Note(
            problem,
            ("If they stand for the same classes, map them with ", Option("labels", mapping), "."),
        )
        if not is_confirmed:
            return Cause("labels", text, False, "The sides still differ with the labels mapped.")
        return evidence.confirmed("labels", text, "Python's output was relabelled.")
    if is_confirmed and any(ours != theirs for ours, theirs in mapping.items()):
        text = Note(f"Python's labels are mixed up. Each of its classes is another in R: {pairs}.")
        return evidence.confirmed("labels", text, "Python's output was relabelled.")
    return None


def _threshold(evidence: ScoredRows) -> Iterator[Cause]:
    theirs = evidence.theirs
    if (
        "posterior" not in theirs
        or "class" not in evidence.ours
        or theirs["posterior"].shape[1] != 2
    ):
        return
    classes = tuple(theirs["posterior"].columns)
    chance = theirs["posterior"].to_numpy(float)[:, 1]
    decisions = evidence.ours["class"].to_numpy()[:, 0]
    below = np.nanmax(chance[decisions == classes[0]], initial=0)
    above = np.nanmin(chance[decisions == classes[1]], initial=1)
    middle = (below + above) / 2
    simple = (float(rounded(middle, digits)[0]) for digits in range(1, 8))
    cut = next((value for value in simple if below - 1e-7 <= value <= above + 1e-7), middle)
    if not 0 < cut < 1:
        return
    policy = Policy(classes, make_rule(classes, None, cut, None))
    pair = evidence.pair
    at_cut = replace(
        pair, yardstick=replace(pair.yardstick, policy=policy), subject_has_own_rule=True
    )
    if replace(evidence, pair=at_cut).agree(evidence.ours, theirs):
        where = f"{cut:g}"
        if above - below > _WIDEST_EXACT_CUT:
            where = f"a threshold between {below:.4g} and {above:.4g}, such as {where}"
        text = Note(
            f"Python chooses {classes[1]!r} where its posterior is above {where}, which is not "
            "R's rule.",
            (
                "If that is the approved rule, audit with ",
                Option("threshold", {classes[1]: cut}),
                ".",
            ),
        )
        yield evidence.confirmed("threshold", text, f"R's posteriors were cut at {cut:g}.")


def _precision(evidence: ScoredRows) -> Iterator[Cause]:
    """Python's output is R's, held in single precision or rounded."""
    mine = evidence.ours["posterior"][evidence.theirs["posterior"].columns].to_numpy(float)
    other = evidence.theirs["posterior"].to_numpy(float)
    answered = has_answer(evidence.ours) & has_answer(evidence.theirs)
    mine, other = mine[answered], other[answered]
    accept = ("If that is acceptable, set a wider limit with ", Option("tolerances"), ".")
    for decimals in range(1, 9):
        if np.allclose(mine, np.round(mine, decimals), 0, 1e-15):
            if np.abs(mine - other).max(initial=0) <= 0.5001 * 10.0**-decimals:
                text = Note(f"Python's posteriors are rounded to {decimals} decimals.", accept)
                yield evidence.confirmed("rounding", text, "R's were rounded likewise.")
            return
    # One of two columns may be 1 minus the other, worked out afterwards in double precision.
    is_single = (mine == mine.astype(np.float32)).all(axis=0).any()
    gaps = np.abs(mine - other).max(axis=1)
    text = Note(
        "Python computes in single precision (float32), which keeps about 7 digits.", accept
    )
    if is_single and (gaps <= np.finfo(np.float32).eps / 2).all():
        yield evidence.confirmed("float32", text, "R's posteriors were rounded to float32.")
    elif is_single and (gaps < 1e-3 * (1 + evidence.reach[answered])).all():
        rerun = "Its output is float32, and as near to R's as that allows. R cannot be rerun in it."
        yield Cause("float32", text, False, rerun)


def _log_odds_changes(evidence: ScoredRows, reference: Reference) -> Iterator[Cause]:
    """Python's log-odds are R's with other priors, or with another divisor."""
    columns = evidence.theirs["posterior"].columns
    mine = evidence.ours["posterior"][columns].to_numpy(float)
    other = evidence.theirs["posterior"].to_numpy(float)
    accurate = np.flatnonzero((mine > _ACCURATE).all(axis=1) & (other > _ACCURATE).all(axis=1))
    if not len(accurate):
        return
    best = accurate[np.argmax(other[accurate].min(axis=1))]
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(other)
        ratio = mine[best] / other[best]
        if evidence.agree(
            evidence.ours, _from_posteriors(softmax(logs + np.log(ratio), 1), columns)
        ):
            text = "Python's log-odds are R's plus a constant: other priors, or another intercept."
            if "prior" in reference.answers:
                priors = reference.answers["prior"].loc[columns].to_numpy()[:, 0] * ratio
                shares = ", ".join(f"{share:.6g}" for share in priors / priors.sum())
                text += f" It is as if its priors were {shares} for {listing(columns)}."
            yield evidence.confirmed("priors", text, "R's posteriors were reweighted so.")
    if "Divisor" in reference.settings:
        yield from _divisor(evidence, np.log(mine[accurate]), logs, accurate)


def _divisor(evidence: ScoredRows, mine: Array, logs: Array, accurate: Array) -> Iterator[Cause]:
    """Apart from the priors, Python's log-odds are R's times n / (n - K), or divided by that."""
    columns = evidence.theirs["posterior"].columns
    ours, theirs = (each - each.mean(axis=1)[:, None] for each in (mine, logs[accurate]))
    spread = theirs - theirs.mean(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = (ours * spread).sum() / (spread**2).sum()
        rows = np.round(len(columns) * max(slope, 1) / abs(slope - 1))
    if not len(columns) < rows < _MOST_ROWS_OF_A_FIT:
        return
    stretch = (rows / (rows - len(columns))) ** np.sign(slope - 1)
    stretched = softmax(stretch * logs + (ours - stretch * theirs).mean(axis=0), 1)
    if evidence.agree(evidence.ours, _from_posteriors(stretched, columns)):
        by_n, other = ("Python", "R") if slope > 1 else ("R", "Python")
        text = (
            f'The {by_n} model divides the scatter by n, as method="mle" and scikit-learn 1.9 and '
            f"later do, and the {other} model by n - K."
        )
        rerun = f"R's log-odds were rescaled so, with n = {rows:,.0f}."
        yield evidence.confirmed("divisor", text, rerun)


def _tried(evidence: ScoredRows, mistake: Mistake) -> Cause | None:
    """Make the mistake in R, or undo its absence in Python, and see if the sides then agree."""
    pair = evidence.pair
    changed = mistake.change(evidence.rows)

    def is_reproduced(rows: pd.DataFrame) -> bool:
        in_r = pair.reference
        return in_r is not None and evidence.agree(evidence.ours, in_r.answers(rows))

    if is_reproduced(changed):
        if mistake.opposite is not None and is_reproduced(mistake.opposite(evidence.rows)):
            return None
        return evidence.confirmed(mistake.cause, mistake.in_python, "R was rerun with that change.")
    if mistake.only_in_r and evidence.agree(pair.subject.answers(changed), evidence.theirs):
        return evidence.confirmed(mistake.cause, mistake.only_in_r, "Python was rerun with it.")
    return None


def _not_dates(domain: Domain, names: list[str]) -> list[str]:
    return [name for name in names if not domain.spans[name].dates]


def _input_changes(
    evidence: ScoredRows,
    domain: Domain,
    user_rows: pd.DataFrame,
    suspects: list[str],
    numeric: list[str],
) -> Iterator[Cause]:
    suspects = ([name for name in suspects if name in numeric] or numeric)[:_MOST_COLUMNS]
    have_posteriors = "posterior" in evidence.ours and "posterior" in evidence.theirs
    if evidence.agree(evidence.pair.subject.answers(evidence.rows), evidence.theirs):
        return  # a plain rerun hides the difference, so any change would seem to cure it
    for mistake in chain(
        caps(evidence.pair, domain, domain.typical(), suspects[:2]) if have_posteriors else (),
        closed_sides(evidence.rows[evidence.differs], suspects),
        changed_inputs(user_rows, _not_dates(domain, numeric), _not_dates(domain, suspects)),
    ):
        cause = _tried(evidence, mistake)
        if cause is not None:
            yield cause


def causes_of_scores(
    evidence: ScoredRows,
    reference: Reference,
    unscaled: Runner | None,
    live: tuple[Domain, pd.DataFrame, list[str], list[str]] | None,
) -> list[Cause]:
    """The first cause that a rerun confirms, or else any that are likely.

    `live` is there if the subject can be run: the domain, the user's rows, the columns that look
    responsible, and the numeric columns that the reference reads.
    """

    def candidates() -> Iterator[Cause]:
        if not evidence.differs.any():
            return
        yield from _threshold(evidence)
        if "posterior" in evidence.ours and "posterior" in evidence.theirs:
            yield from _precision(evidence)
            yield from _log_odds_changes(evidence, reference)
        if unscaled is not None and evidence.agree(evidence.ours, unscaled.answers(evidence.rows)):
            text = "R centres and scales the columns first, and Python leaves that scaling out."
            yield evidence.confirmed("scaling", text, "R was rerun without it.")
        if live is not None:
            yield from _input_changes(evidence, *live)

    likely = []
    for cause in candidates():
        if cause.confirmed:
            return [cause]
        likely.append(cause)
    return likely
