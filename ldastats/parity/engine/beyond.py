"""The second stage of a search: what the scorer's own code names, and the generated rows lack.

Texts are never recorded, since one might be a password. And a recording may be older than the
scorer, so it may lack that scorer's numbers too.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats.parity.engine.answers import Answers, has_answer, of_rows, placed
from ldastats.parity.engine.constants import Constants, constants_at_work
from ldastats.parity.engine.domain import UNSEEN, Choices, Domain, Span
from ldastats.parity.engine.running import Runner
from ldastats.parity.engine.sides import Generated, Reference
from ldastats.parity.engine.steps import heights
from ldastats.parity.engine.text_values import free_texts
from ldastats.parity.engine.values import named_values

_MOST_BASES = 24
_MOST_CELLS = 1_000_000
_MOST_ROWS_OF_A_COLUMN = 1000
_MOST_ROWS_IN_REGIONS = 6000
_MOST_BASES_IN_REGIONS = 500
_AROUND = np.arange(-4, 5)
_SMALLEST_BEND = 1e-4
_SHARPNESS = 10


def _bases(generated: Generated) -> Array:
    """Ordinary rows at different levels, those whose posteriors are least sure first."""
    rows, answers = generated.rows, generated.answers
    ordinary = generated.ordinary
    if "posterior" in answers:
        sureness = answers["posterior"].max(axis=1).to_numpy()[ordinary]
        ordinary = ordinary[np.argsort(np.maximum(sureness, 0.99), kind="stable")]
    levels = rows.iloc[ordinary][list(generated.domain.choices)]
    is_repeat = levels.duplicated().to_numpy() if levels.shape[1] else np.ones(len(ordinary), bool)
    return ordinary[np.argsort(is_repeat, kind="stable")][:_MOST_BASES]


def held_at_work(generated: Generated, code: object, subject: Runner) -> Constants:
    """What a scorer holds as it scores either of two rows, and so has not computed from them."""
    ordinary = generated.ordinary
    if not len(ordinary):
        return Constants()
    rows = generated.rows.iloc[ordinary]
    differences = (rows != rows.iloc[0]).sum(axis=1).to_numpy()
    one, other = (
        constants_at_work(code, partial(subject.attempt, rows.iloc[[place]]))
        for place in (0, differences.argmax())
    )
    return replace(one, numbers=tuple(each for each in one.numbers if each in other.numbers))


def _in_regions(domain: Domain, constants: Constants, count: int) -> pd.DataFrame:
    """Random rows, spread evenly over the regions into which the constants cut the columns.

    A mistake may need several conditions at once, and a narrow region is as likely as a wide one.
    """
    random = np.random.default_rng(0)
    columns = {
        name: pd.Series(each.levels, dtype=object).sample(count, replace=True, random_state=random)
        for name, each in domain.choices.items()
    }
    for name, span in domain.spans.items():
        named = named_values(span, constants)
        cuts = np.unique([span.low, span.high, *named[span.beyond(named) <= 1]])
        ends = np.array([cuts[0] - span.width / 10, *cuts, cuts[-1] + span.width / 10])
        region = random.integers(len(ends) - 1, size=count)
        # One value in five lies on a cut.
        share = np.maximum(random.uniform(-0.25, 1, count), 0)
        columns[name] = ends[region] + share * np.diff(ends)[region]
    return domain.frame(columns)


def _new_values(described: Span | Choices, constants: Constants, tried: pd.Series) -> list[object]:
    values: list[object]
    if isinstance(described, Span):
        values = list(described.tidy(described.with_beside(named_values(described, constants))))
    elif described.is_closed:
        values = []
    else:
        values = [*(constants.levels if isinstance(described.typical, str) else constants.numbers)]
    return list(pd.Index(values, dtype=object).unique().difference(tried.unique(), sort=False))


def _takes_strangers(generated: Generated) -> dict[str, bool]:
    """For each column that got unseen levels, whether R answered any."""
    is_unseen = generated.domain.oddities(generated.rows) == UNSEEN
    is_answered = has_answer(generated.answers)
    tried = is_unseen.columns[is_unseen.any()]
    return {name: bool(is_answered[is_unseen[name].to_numpy()].any()) for name in tried}


def with_named_rows(
    generated: Generated,
    reference: Reference,
    in_r: Runner | None,
    constants: Constants,
    earlier: Constants,
) -> Generated | None:
    """More rows, with the scorer's constants, for which R's answers are known or can be had.

    R's answer does not depend on a column that it does not read. And if it refused every unseen
    level that was tried in one of its factors, it refuses any other. The first stage drew on the
    numbers of `earlier`.
    """
    domain = generated.domain
    bases = _bases(generated)
    takes_strangers = _takes_strangers(generated)
    affordable = int(np.clip(_MOST_CELLS // len(domain.columns) ** 2, 1, _MOST_ROWS_OF_A_COLUMN))
    numbers = tuple(number for number in constants.numbers if number not in earlier.numbers)
    fresh = replace(constants, numbers=numbers)
    frames: list[pd.DataFrame] = []
    parts: list[tuple[Array, Answers]] = [(bases[:0], of_rows(generated.answers, slice(0)))]
    for name, described in domain.columns.items():
        is_read = name in reference.inputs
        wanted = fresh if is_read and name in domain.spans else constants
        values = _new_values(described, wanted, generated.rows[name]) if len(bases) else []
        is_free = is_read and takes_strangers.get(name, False)
        is_factor = is_read and bool(reference.inputs[name].levels)
        is_refused = is_factor and not takes_strangers.get(name, True)
        if (
            values
            and is_free
            and isinstance(described, Choices)
            and isinstance(described.typical, str)
        ):
            values += (
                pd.Index(free_texts(described, constants)).difference(generated.rows[name]).tolist()
            )
        if not values or (is_read and not is_refused and in_r is None):
            continue
        values = values[:affordable]
        chosen = bases[:1] if is_refused else bases[: affordable // len(values)]
        rows = domain.changed(generated.rows.iloc[chosen], name, values)
        positions = sum(map(len, frames)) + np.arange(len(rows))
        frames.append(rows)
        if not is_read:
            parts.append((positions, of_rows(generated.answers, np.tile(chosen, len(values)))))
        elif in_r is not None and not is_refused:
            parts.append((positions, in_r.answers(rows)))
    if in_r is not None and constants.numbers:
        count = min(_MOST_ROWS_IN_REGIONS, _MOST_CELLS // len(domain.columns) ** 2)
        rows = _in_regions(domain, constants, count)
        answers = in_r.answers(rows)
        scored = np.flatnonzero(has_answer(answers))  # the first stage has tried the others' kinds
        parts.append((sum(map(len, frames)) + np.arange(len(scored)), of_rows(answers, scored)))
        frames.append(rows.iloc[scored])
    if not frames:
        return None
    # Some rows that both sides score go with them, as company.
    parts.append((sum(map(len, frames)) + np.arange(len(bases)), of_rows(generated.answers, bases)))
    rows = pd.concat([*frames, generated.rows.iloc[bases]], ignore_index=True)
    return replace(generated, rows=rows, answers=placed(parts, len(rows)))


def _is_recorded(generated: Generated, name: str, values: Array) -> Array:
    """Marks the values at which the recording shows what R's answer does.

    It has the value and another within a step, as at each of R's own edges. Or the value is one
    for which R never has an answer, as at the end of a logarithm's domain.
    """
    cells = generated.rows[name].to_numpy(float)
    recorded = np.unique(cells)
    reach = 1.5 * generated.domain.spans[name].step
    nearby = np.searchsorted(recorded, values + reach) - np.searchsorted(recorded, values - reach)
    is_answered = np.isin(values, cells[has_answer(generated.answers)])
    return np.isin(values, recorded) & ((nearby > 1) | ~is_answered)


def _first_jumps(
    subject: Runner, domain: Domain, bases: pd.DataFrame, name: str, values: Array
) -> Array:
    """For each value of one column, the first base at which the scorer's answer jumps, or -1."""
    span = domain.spans[name]
    beside = np.stack([span.tidy(values + each * span.step) for each in _AROUND], axis=1)
    bases = bases[: max(_MOST_CELLS // (beside.size * len(domain.columns)), 1)]

    def rows_up_to(last: int) -> pd.DataFrame:
        return domain.changed(bases[: last + 1], name, beside.ravel())

    def is_refused(last: int) -> bool:
        return subject.attempt(rows_up_to(last)) is None

    answers = subject.attempt(rows_up_to(len(bases)))
    if answers is None and len(values) > 1:
        halves = np.array_split(values, 2)
        return np.concatenate([_first_jumps(subject, domain, bases, name, each) for each in halves])
    if answers is None:
        # A refused row takes calls of its own, so the bases end with the first that has one.
        last = 0 if is_refused(0) else bisect_left(range(len(bases)), True, key=is_refused)
        answers = subject.answers(rows_up_to(last))
    jumps = _jumps_among(answers, beside)
    return np.where(jumps.any(axis=1), jumps.argmax(axis=1), -1)


def _jumps_among(answers: Answers, beside: Array) -> Array:
    """Values x bases: marks the jumps in the answers for each base at the steps around a value."""
    is_answered = has_answer(answers).reshape(*beside.shape, -1)
    shape = (*is_answered.shape, -1)
    is_changed = is_answered != is_answered[:, [_AROUND.size // 2]]
    bends = np.nan_to_num(np.abs(np.diff(heights(answers).reshape(shape), 2, axis=1)))
    inner, outer = bends[:, 2:-2].max(axis=1), bends[:, [0, -1]].max(axis=1)
    is_bent = (inner > _SMALLEST_BEND) & (inner > _SHARPNESS * outer)
    if "posterior" in answers:  # the log-odds of a tiny posterior may be rounding alone
        is_exact = (answers["posterior"].to_numpy().reshape(shape) > 1e-9).all(axis=(1, 3))
        is_bent &= is_exact[..., None]
    # At the end of the valid values, the steps beside a constant are not even.
    is_even = (np.diff(beside, axis=1) > 0).all(axis=1)
    return np.asarray(is_changed[:, 3:-3].any(axis=1) | (is_bent.any(axis=2) & is_even[:, None]))


def unrecorded_jumps(
    generated: Generated, reference: Reference, subject: Runner, constants: Constants
) -> Iterator[tuple[str, float, pd.DataFrame]]:
    """Each column and constant at which the scorer's answer jumps, but in no generated row.

    With it come rows that show the jump. A recording cannot say whether R's answer does the same.
    """
    domain, recorded = generated.domain, generated.rows
    in_regions = _in_regions(domain, constants, _MOST_BASES_IN_REGIONS)
    scored = recorded[has_answer(generated.answers)]
    for name in domain.spans:  # the scorer may well refuse the others, and one at a time
        in_regions = in_regions[in_regions[name].between(scored[name].min(), scored[name].max())]
    if len(in_regions):
        in_regions = in_regions[has_answer(subject.answers(in_regions))]
    bases = pd.concat([recorded.iloc[_bases(generated)], in_regions])
    for name, span in domain.spans.items():
        named = np.unique(span.tidy(named_values(span, constants)))
        if name not in reference.inputs or not len(named) or not len(bases):
            continue
        most = _MOST_CELLS // (named.size * _AROUND.size * len(domain.columns) ** 2)
        firsts = _first_jumps(subject, domain, bases[: max(most, 1)], name, named)
        for value, first in zip(named[:, None], firsts, strict=True):
            if first < 0:
                continue
            there = recorded[recorded[name] == value[0]][::-1]
            is_shown = _is_recorded(generated, name, value)[0]
            if not is_shown or _first_jumps(subject, domain, there, name, value)[0] < 0:
                around = value + span.step * _AROUND
                yield name, float(value[0]), domain.changed(bases.iloc[[first]], name, around)


def unrecorded_levels(
    generated: Generated, reference: Reference, subject: Runner, constants: Constants
) -> Iterator[tuple[str, object]]:
    """Each column and constant that the scorer takes as a level, where R refused all new ones.

    Unless the column is a factor, R may know it too, as it does a Roman numeral.
    """
    domain, base = generated.domain, generated.rows.iloc[_bases(generated)[:1]]
    for name, takes_some in _takes_strangers(generated).items():
        values = _new_values(domain.columns[name], constants, generated.rows[name])
        is_text = name in reference.inputs and not reference.inputs[name].levels
        if is_text and not takes_some and values and len(base):
            answers = subject.answers(domain.changed(base, name, values))
            yield from ((name, value) for value in compress(values, has_answer(answers)))


def joined(first: Generated, second: Generated) -> Generated:
    """The rows of both, with R's answers."""
    rows = pd.concat([first.rows, second.rows], ignore_index=True)
    places = np.split(np.arange(len(rows)), [len(first.rows)])
    parts = list(zip(places, (first.answers, second.answers), strict=True))
    return Generated(first.domain, rows, placed(parts, len(rows)))
