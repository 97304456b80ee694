"""The last stage of a live search: the user's own rows, each with one thing changed.

Real rows keep relations that no generated row has, such as shares that total 100 or two texts that
match, and a mistake may lie just beside those. They are private, so they are never recorded.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, permutations, product
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats.parity.engine import search
from ldastats.parity.engine.answers import Answers, has_answer, of_rows
from ldastats.parity.engine.constants import Constants
from ldastats.parity.engine.domain import ColumnHint, Domain, Span
from ldastats.parity.engine.overflow import with_limits_of_overflow
from ldastats.parity.engine.promises import Promises, keeps
from ldastats.parity.engine.row_kinds import as_objects
from ldastats.parity.engine.running import Runner
from ldastats.parity.engine.sides import Generated
from ldastats.parity.engine.steps import heights
from ldastats.parity.engine.text_values import edited_texts, redrawn
from ldastats.parity.engine.values import numbers_to_try, quoted_forms

_MOST_ROWS = 6000
_MOST_CELLS = 72_000
_ROWS_OF_A_CHANGE = (2, 200)
_MOST_PAIRS = 40
_CALLS_FOR_REFUSALS = 20
# No halves: code often allows half a cent, and just there the order of a sum would decide.
_LAST_DIGITS = (1, -1, 1, -1, 2, -2, 0.3, -0.7, 10, -10)
_FACTORS = (-1, 0, 0.01, 0.1, 0.5, 2, 3, 10, 100)
_DAYS_IN_TWO_YEARS = 731

Cells: TypeAlias = dict[str, Array]
Edit: TypeAlias = Callable[[str], list[str]]


class _Change(NamedTuple):
    """`words` follow "given rows with". `of` takes rows' positions, and gives their new cells."""

    words: str
    of: Callable[[Array], Cells]


@dataclass(frozen=True)
class Altered:
    """What both sides made of the altered rows, with each one's given row and its change."""

    outcome: search.Search
    origins: Array
    changes: Array


def _last_place(span: Span, values: Array) -> float:
    """The unit of the last digit to which a column is written, such as a cent."""
    units = 10.0 ** np.arange(0, np.log10(span.step), -1)
    fitting = (unit for unit in units if not np.nansum(np.round(values / unit, 6) % 1))
    return float(next(fitting, span.step))


def _chances(domain: Domain, rows: pd.DataFrame, answers: Answers) -> Array:
    """Each row's chance of being altered.

    Half of it goes by how far the row's answer lies from a plane through all the answers. Those
    furthest off meet some rare rule of the model's, beside which a port may differ.
    """
    columns = np.column_stack([np.ones(len(rows)), rows[list(domain.spans)]])
    along = heights(answers)
    is_known = np.isfinite(columns).all(axis=1) & np.isfinite(along).all(axis=1)
    columns, along = columns[is_known], along[is_known]
    residuals = along - columns @ np.linalg.lstsq(columns, along, None)[0]
    surprise = np.zeros(len(rows))
    surprise[is_known] = np.square(residuals).sum(axis=1)
    chances = surprise + (surprise.mean() or 1)
    return np.asarray(chances / chances.sum())


class _Alterer:
    def __init__(self, domain: Domain, rows: pd.DataFrame, constants: Constants) -> None:
        self.domain = domain
        self.constants = constants
        self.cells = {str(name): column.to_numpy() for name, column in rows.items()}
        self.count = len(rows)
        self.random = np.random.default_rng(0)

    def _some(self, values: Array | tuple[float, ...], rows: Array) -> Array:
        """One of these values for each row."""
        return np.asarray(values)[self.random.integers(len(values), size=len(rows))]

    def _set(self, name: str, values: Array, rows: Array) -> Cells:
        return {name: self._some(values, rows)}

    def _moved(self, names: list[str], distances: Array, rows: Array) -> Cells:
        moves = self._some(distances, rows)
        return {name: self.cells[name][rows] + moves for name in names}

    def _multiplied(self, names: list[str], rows: Array) -> Cells:
        factors = self._some(_FACTORS, rows)
        return {name: self.cells[name][rows] * factors for name in names}

    def _partly(self, change: Callable[[Array], Cells], rows: Array) -> Cells:
        """A change of several columns, made to a random part of them in each row."""
        shares = self.random.random(len(rows))
        return {
            name: np.where(self.random.random(len(rows)) < shares, new, self.cells[name][rows])
            for name, new in change(rows).items()
        }

    def _of_other_rows(self, rows: Array) -> Cells:
        others = self.random.integers(self.count, size=len(rows))
        return {name: cells[others] for name, cells in self.cells.items()}

    def _copied(self, sources: Mapping[str, str], rows: Array) -> Cells:
        return {name: self.cells[source][rows] for name, source in sources.items()}

    def _passed_on(self, giver: str, taker: str, rows: Array) -> Cells:
        """Part of one column's value goes to another, so that any total stays as it is."""
        parts = self.cells[giver][rows] * self._some((1, 1, 0.5, 0.25, 0.1), rows)
        parts = np.round(parts) if self.domain.spans[taker].is_whole else parts
        return {giver: self.cells[giver][rows] - parts, taker: self.cells[taker][rows] + parts}

    def _edited(self, name: str, twins: list[str], edit: Edit, rows: Array) -> Cells:
        """Each text is edited, and so is the same text in any of the `twins`."""
        old = self.cells[name][rows]
        edits = ((isinstance(text, str) and edit(text)) or [text] for text in old)
        new = as_objects([each[self.random.integers(len(each))] for each in edits])
        cells = {twin: self.cells[twin][rows] for twin in (name, *twins)}
        return {twin: np.where(pd.Series(its) == old, new, its) for twin, its in cells.items()}

    def _of_a_span(self, name: str, span: Span) -> Iterator[_Change]:
        unit = _last_place(span, self.cells[name])
        digits = unit * np.array(_LAST_DIGITS)
        yield _Change(f"{name!r} moved in its last digits", partial(self._moved, [name], digits))
        values = numbers_to_try(span, self.constants, ())[0]
        values = values[span.beyond(values) < 1]  # further out, no relation is left
        far = span.width * self.random.uniform(-1, 1, len(values))
        yield _Change(
            f"{name!r} moved far", partial(self._moved, [name], unit * np.round(far / unit))
        )
        yield _Change(f"another value in {name!r}", partial(self._set, name, values))
        numbers = np.array([each for each in self.constants.numbers if unit <= each < span.width])
        if len(numbers):
            either_way = np.concatenate([numbers, -numbers])
            words = f"{name!r} moved by a constant of the code"
            yield _Change(words, partial(self._moved, [name], either_way))
        if not span.dates:
            yield _Change(f"{name!r} multiplied", partial(self._multiplied, [name]))

    def _of_each_column(self, texts: list[str]) -> Iterator[_Change]:
        for name, cells in self.cells.items():
            yield _Change(f"another row's {name!r}", partial(self._set, name, cells))
            yield _Change(f"no {name!r}", partial(self._set, name, np.array([np.nan])))
        for name, span in self.domain.spans.items():
            yield from self._of_a_span(name, span)
        for name in texts:
            edits: list[Edit] = [edited_texts, partial(redrawn, count=1, random=self.random)]
            for edit, twins in product(edits, ([], texts)):
                yield _Change(
                    f"the text of {name!r} edited", partial(self._edited, name, twins, edit)
                )

    def _of_pairs(self, names: list[str]) -> Iterator[_Change]:
        """Changes between some columns that are of one kind."""
        pairs = list(islice(permutations(names, 2), _MOST_PAIRS**2))
        for place in self.random.permutation(len(pairs))[:_MOST_PAIRS]:
            one, other = pairs[place]
            yield _Change(f"{one!r} copied from {other!r}", partial(self._copied, {one: other}))
            swap = partial(self._copied, {one: other, other: one})
            yield _Change(f"{one!r} and {other!r} swapped", swap)
            if one in self.domain.spans and not self.domain.spans[one].dates:
                words = f"part of {one!r} added to {other!r}"
                yield _Change(words, partial(self._passed_on, one, other))

    def changes(self, texts: list[str]) -> Iterator[_Change]:
        """Every change. `texts` names the columns of free text."""
        dates = [name for name, span in self.domain.spans.items() if span.dates]
        numbers = [name for name in self.domain.spans if name not in dates]
        later = partial(self._moved, dates, np.arange(-_DAYS_IN_TWO_YEARS, _DAYS_IN_TWO_YEARS))
        scaled = partial(self._partly, partial(self._multiplied, numbers))
        yield from self._of_each_column(texts)
        for names in (numbers, dates, texts):
            yield from self._of_pairs(names)
        for _ in range(min(len(self.cells), _MOST_PAIRS) // 2):
            yield _Change("some cells of another row", partial(self._partly, self._of_other_rows))
            if numbers:
                yield _Change("some of the numbers multiplied", scaled)
            if dates:
                yield _Change("every date moved alike", later)

    def _requote(self, columns: Cells, origins: Array, texts: list[str]) -> None:
        """In half the rows, a text that quoted a number or a date quotes its new value."""
        for name, span in self.domain.spans.items() if texts else ():
            old, new = self.cells[name][origins], columns[name]
            rows = np.flatnonzero(np.abs(new - old) > 0)[::2]
            forms = zip(quoted_forms(span, old[rows]), quoted_forms(span, new[rows]), strict=True)
            for (olds, news), text in product(forms, texts):
                cells = columns[text]
                for row, was, becomes in zip(rows, olds, news, strict=True):
                    if isinstance(cells[row], str) and len(was) > 2:
                        cells[row] = cells[row].replace(was, becomes, 1)

    def rows(self, texts: list[str], chances: Array) -> tuple[pd.DataFrame, Array, Array]:
        """The altered rows, with each one's origin and the words for its change."""
        affordable = min(_MOST_ROWS, _MOST_CELLS // len(self.cells))
        changes = list(self.changes(texts))
        each = int(np.clip(affordable // len(changes), *_ROWS_OF_A_CHANGE))
        chosen = np.sort(self.random.permutation(len(changes))[: max(affordable // each, 1)])
        origins = self.random.choice(self.count, (len(chosen), each), p=chances)
        columns = {name: cells[origins] for name, cells in self.cells.items()}
        for place, positions in enumerate(origins):
            for name, new in changes[chosen[place]].of(positions).items():
                span = self.domain.spans.get(name)
                columns[name][place] = new if span is None else span.tidy(new.astype(float))
        columns = {name: new.ravel() for name, new in columns.items()}
        self._requote(columns, origins.ravel(), texts)
        rows = {name: pd.Series(new, dtype=new.dtype) for name, new in columns.items()}
        words = np.repeat([changes[place].words for place in chosen], each)
        return pd.DataFrame(rows), origins.ravel(), words


def _with_real_texts(domain: Domain, rows: pd.DataFrame) -> Domain:
    """The domain with the rows' own values as levels, where it had only made-up ones."""
    real = {
        name: replace(each, levels=tuple(dict.fromkeys([*each.levels, *rows[name].dropna()])))
        for name, each in domain.choices.items()
    }
    return replace(domain, columns=domain.columns | real)


def _with_answers(in_r: Runner, rows: pd.DataFrame) -> tuple[Generated, Array]:
    """The rows for which R's answer is known, and their positions.

    A row that R refused may only have had bad company, so a few of those are tried alone.
    """
    assert in_r.domain is not None
    run = in_r.run(rows)
    few = np.random.default_rng(0).permutation(np.flatnonzero(run.raised))[:_CALLS_FOR_REFUSALS]
    refused = few[[in_r.attempt(rows.iloc[[row]]) is None for row in few]]
    kept = np.union1d(np.flatnonzero(~run.raised), refused)
    known = rows.iloc[kept].reset_index(drop=True)
    return Generated(in_r.domain, known, of_rows(run.answers, kept)), kept


def try_altered(
    pair: search.Pair,
    given: pd.DataFrame,
    on_given: Answers,
    hints: Mapping[str, ColumnHint],
    constants: Constants,
    promises: Promises,
) -> Altered | None:
    """Run both sides on altered copies of the given rows, if R answers any of those."""
    assert pair.reference is not None
    assert pair.reference.domain is not None
    coded = pair.reference.domain.coded(given)
    domain = _with_real_texts(pair.reference.domain, coded)
    texts = [
        name
        for name, each in domain.choices.items()
        if isinstance(each.typical, str) and name in hints and not hints[name].levels
    ]
    chances = _chances(domain, coded, on_given)
    rows, origins, changes = _Alterer(domain, coded, constants).rows(texts, chances)
    usable = np.flatnonzero(keeps(promises, domain.typed(rows)) & ~rows.duplicated())
    in_r = replace(pair.reference, domain=domain)
    generated, kept = _with_answers(in_r, rows.iloc[usable])
    if not has_answer(generated.answers).any():
        return None
    answers = with_limits_of_overflow(in_r, generated.rows, generated.answers)
    generated = replace(generated, answers=answers)
    subject = replace(pair.subject, domain=domain, most_calls=_CALLS_FOR_REFUSALS)
    pair = replace(pair, subject=subject, reference=in_r)
    outcome = search.judged(pair, generated, search.run_subject(pair.subject, generated))
    return Altered(outcome, origins[usable][kept], changes[usable][kept])
