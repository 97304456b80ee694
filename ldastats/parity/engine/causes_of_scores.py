"""Why two scorers differ, found by running them: each known mistake is made, or undone, in turn."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from ldastats._core.rows import Array
from ldastats._messages import listing
from ldastats.exceptions import Note, Option
from ldastats.inference.decisions import make_rule
from ldastats.parity.engine.answers import NO_CLASS, Answers, has_answer, table
from ldastats.parity.engine.causes import Cause
from ldastats.parity.engine.domain import Domain, rounded
from ldastats.parity.engine.policy import Policy
from ldastats.parity.engine.running import Runner
from ldastats.parity.engine.search import Pair

Change = Callable[[pd.DataFrame], pd.DataFrame]

_MOST_SWAPS = 45
_MOST_COLUMNS = 12
_FIRST_LOOK = 60
_UNITS = (10, 100, 1000, 12, 2.54)
_ACCURATE = 1e-6  # smaller posteriors may have lost the digits that a ratio needs


@dataclass(frozen=True)
class Evidence:
    """Rows, how far each lies beyond the data, and each side's answers before any rule."""

    pair: Pair
    rows: pd.DataFrame
    reach: Array
    ours: Answers
    theirs: Answers

    def agree(self, ours: Answers, theirs: Answers) -> bool:
        """Whether these answers agree on every row that the sides answered before."""
        answered = has_answer(self.ours) & has_answer(self.theirs)
        if (answered & ~(has_answer(ours) & has_answer(theirs))).mean() > 0.5:
            return False
        return not self.pair.differs(ours, theirs, self.reach).any()

    def confirmed(self, cause: str, text: Note | str, rerun: str) -> Cause:
        """A cause, with what was done to confirm it."""
        outcome = f"The two then agree on all {len(self.rows):,} rows tried."
        return Cause(cause, text, True, f"{rerun} {outcome}")


def _from_posteriors(posterior: Array, columns: pd.Index) -> Answers:
    return {"posterior": table(posterior, None, columns)}


def label_cause(evidence: Evidence, their_classes: tuple[str, ...]) -> Cause | None:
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
            (
                "If they stand for the same classes, map them with ",
                Option("labels"),
                f"={{{pairs}}}.",
            ),
        )
        if not is_confirmed:
            return Cause("labels", text, False, "The sides still differ with the labels mapped.")
        return evidence.confirmed("labels", text, "Python's output was relabelled.")
    if is_confirmed and any(ours != theirs for ours, theirs in mapping.items()):
        text = Note(f"Python's labels are mixed up. Each of its classes is another in R: {pairs}.")
        return evidence.confirmed("labels", text, "Python's output was relabelled.")
    return None


def _threshold(evidence: Evidence) -> Iterator[Cause]:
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
        text = Note(
            f"Python chooses {classes[1]!r} where its posterior is above {cut:g}, which is not "
            "R's rule.",
            ("If that is the approved rule, audit with ", Option("threshold", cut), "."),
        )
        yield evidence.confirmed("threshold", text, f"R's posteriors were cut at {cut:g}.")


def _precision(evidence: Evidence) -> Iterator[Cause]:
    """Python's output is R's, held in single precision or rounded."""
    mine = evidence.ours["posterior"][evidence.theirs["posterior"].columns].to_numpy(float)
    other = evidence.theirs["posterior"].to_numpy(float)
    answered = has_answer(evidence.ours) & has_answer(evidence.theirs) & (evidence.reach == 0)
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
    worst = np.abs(mine - other).max(initial=0)
    text = Note(
        "Python computes in single precision (float32), which keeps about 7 digits.", accept
    )
    if is_single and worst <= np.finfo(np.float32).eps / 2:
        yield evidence.confirmed("float32", text, "R's posteriors were rounded to float32.")
    elif is_single and worst < 1e-3:
        rerun = "Its output is float32, and as near to R's as that allows. R cannot be rerun in it."
        yield Cause("float32", text, False, rerun)


def _log_odds_changes(evidence: Evidence, reference: Answers) -> Iterator[Cause]:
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
            if "prior" in reference:
                priors = reference["prior"].loc[columns].to_numpy()[:, 0] * ratio
                shares = ", ".join(f"{share:.6g}" for share in priors / priors.sum())
                text += f" It is as if its priors were {shares} for {listing(columns)}."
            yield evidence.confirmed("priors", text, "R's posteriors were reweighted so.")
        if "svd" in reference and "counts" in reference:
            rows = reference["counts"].sum().item()
            log_prior = np.log(reference["prior"].loc[columns].to_numpy()[:, 0])
            stretched = log_prior + (logs - log_prior) * rows / (rows - len(columns))
            if evidence.agree(evidence.ours, _from_posteriors(softmax(stretched, 1), columns)):
                text = (
                    'The Python model divides the scatter by n, not by n - K, as method="mle" and '
                    "scikit-learn 1.9 and later do."
                )
                yield evidence.confirmed(
                    "divisor", text, "R's log-odds were scaled by n / (n - K)."
                )


@dataclass(frozen=True)
class _Mistake:
    """Something done to the inputs, and its description if Python does it, or if only R does."""

    cause: str
    change: Change
    in_python: str
    only_in_r: str = ""


def _edited(name: str, edit: Callable[[pd.Series], pd.Series], rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{name: edit(rows[name].astype(float))})


def _swapped(first: str, second: str, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{first: rows[second], second: rows[first]})


def _in_single_precision(names: list[str], rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{name: rows[name].astype(np.float32).astype(float) for name in names})


def _standardised(centre: pd.Series, sd: pd.Series, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{name: (rows[name] - centre[name]) / sd[name] for name in sd.index})


def _unstandardised(centre: pd.Series, sd: pd.Series, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{name: rows[name] * sd[name] + centre[name] for name in sd.index})


def _flat_from(
    side: Runner, domain: Domain, row: pd.DataFrame, name: str, sign: int
) -> float | None:
    """The value beyond which one side's output no longer depends on a column, if there is one."""
    span = domain.spans[name]
    inner = span.low if sign > 0 else span.high
    outer = span.typical + sign * 1000 * span.width
    plateau = None
    for _ in range(9):
        values = span.tidy(np.linspace(inner, outer, 40))
        posterior = side.run(domain.changed(row, name, values))[0]["posterior"].to_numpy(float)
        plateau = posterior[-1] if plateau is None else plateau
        is_flat = np.isclose(posterior, plateau, 1e-11, 0).all(axis=1)
        if is_flat.all() or not is_flat[-1] or np.sort(plateau)[-2] < 1e-200:
            return None
        last_moving = np.flatnonzero(~is_flat)[-1]
        inner, outer = values[last_moving], values[last_moving + 1]
    simple = (float(rounded(outer, digits)[0]) for digits in range(1, 10))
    return next(
        (value for value in simple if abs(value - outer) <= 1e-7 * span.width), float(outer)
    )


def _caps(pair: Pair, domain: Domain, row: pd.DataFrame, names: list[str]) -> Iterator[_Mistake]:
    for name in names:
        for side in filter(None, (pair.reference, pair.subject)):
            for sign, word in ((1, "above"), (-1, "below")):
                cap = _flat_from(side, domain, row, name, sign)
                if cap is None:
                    continue
                edit = partial(pd.Series.clip, **{"upper" if sign > 0 else "lower": cap})
                capped = f"caps {name!r} at {cap:,.10g}, treating every value {word} it as that"
                yield _Mistake(
                    "cap",
                    partial(_edited, name, edit),
                    f"Python {capped}, and R does not.",
                    f"R {capped}, and Python does not.",
                )


def _mistakes(
    user_rows: pd.DataFrame, numeric: list[str], suspects: list[str]
) -> Iterator[_Mistake]:
    if not numeric:
        return
    single = "Python holds its inputs in single precision (float32), which keeps about 7 digits."
    yield _Mistake("float32", partial(_in_single_precision, numeric), single)
    centre = user_rows[numeric].mean()
    for ddof in (1, 0):
        sd = user_rows[numeric].std(ddof=ddof)
        left_out = "R's model takes centred and scaled columns, and Python leaves that scaling out."
        added = "Python centres and scales the columns, and R's model takes them as they are."
        yield _Mistake("scaling", partial(_unstandardised, centre, sd), left_out)
        yield _Mistake("scaling", partial(_standardised, centre, sd), added, left_out)
    for first, second in list(combinations(suspects, 2))[:_MOST_SWAPS]:
        text = f"Python has the columns {first!r} and {second!r} the wrong way round."
        yield _Mistake("column order", partial(_swapped, first, second), text)
    for name in suspects[:2]:
        for factor in (*_UNITS, *(1 / unit for unit in _UNITS)):
            text = (
                f"Python takes {name!r} in other units: as if it were multiplied by {factor:.6g}."
            )
            yield _Mistake("units", partial(_edited, name, partial(np.multiply, factor)), text)


def _tried(evidence: Evidence, mistake: _Mistake) -> Cause | None:
    """Make the mistake in R, or undo its absence in Python, and see if the sides then agree."""
    pair = evidence.pair
    changed = mistake.change(evidence.rows)
    if pair.reference is not None and evidence.agree(evidence.ours, pair.reference.run(changed)[0]):
        return evidence.confirmed(mistake.cause, mistake.in_python, "R was rerun with that change.")
    if mistake.only_in_r and evidence.agree(pair.subject.run(changed)[0], evidence.theirs):
        return evidence.confirmed(mistake.cause, mistake.only_in_r, "Python was rerun with it.")
    return None


def _input_changes(
    evidence: Evidence,
    domain: Domain,
    user_rows: pd.DataFrame,
    suspects: list[str],
    numeric: list[str],
) -> Iterator[Cause]:
    suspects = [name for name in suspects if name in numeric][:_MOST_COLUMNS] or numeric[
        :_MOST_COLUMNS
    ]
    mistakes = _mistakes(user_rows, numeric, suspects)
    if "posterior" in evidence.ours and "posterior" in evidence.theirs:
        caps = _caps(evidence.pair, domain, domain.typical(), suspects[:2])
        mistakes = (mistake for group in (caps, mistakes) for mistake in group)
    for mistake in mistakes:
        cause = _tried(evidence, mistake)
        if cause is not None:
            yield cause


def causes_of_scores(
    evidence: Evidence,
    reference_parameters: Answers,
    unscaled: Runner | None,
    live: tuple[Domain, pd.DataFrame, list[str], list[str]] | None,
) -> list[Cause]:
    """The first cause that a rerun confirms, or else any that are likely.

    `live` is there if the subject can be run: the domain, the user's rows, the columns that look
    responsible, and the numeric columns that the reference reads.
    """

    def candidates() -> Iterator[Cause]:
        if not evidence.pair.differs(evidence.ours, evidence.theirs, evidence.reach).any():
            return
        yield from _threshold(evidence)
        if "posterior" in evidence.ours and "posterior" in evidence.theirs:
            yield from _precision(evidence)
            yield from _log_odds_changes(evidence, reference_parameters)
        if unscaled is not None and evidence.agree(evidence.ours, unscaled.run(evidence.rows)[0]):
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
