"""Whether a row's answer depends on its company: the other rows, their order, or their index."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._messages import collected_warnings
from ldastats._progress import each_with_progress
from ldastats.exceptions import LDAStatsError
from ldastats.parity.engine.answers import Answers, has_answer, of_rows, placed
from ldastats.parity.engine.constants import Constants
from ldastats.parity.engine.running import Run, Runner

_FEWEST_ALONE = 40
_MOST_ALONE = 120
_MOST_IN_THE_POOL = 2000
# Many are pairs, since a mistake may touch only a batch's extreme row, and only one of some kind.
_SMALL_BATCHES = (2, 2, 3, 3, 5, 7, 10, 32, 100, *[2] * 30)
# A prime, so that no size of chunk divides it, and above the round numbers that cap a batch.
_LARGE_BATCH = 10_007
_LARGEST_BATCH = 250_000
_MOST_CHUNK_SIZES = 6
_MOST_CELLS = 5_000_000
_LARGEST_AS_INTEGER = 2e9

# Marks the rows on which two sets of answers differ, given their positions among all the rows.
Differ = Callable[[Answers, Answers, Array], Array]


@dataclass(frozen=True)
class Rescoring:
    """One way of scoring rows again: how many were tried, and the positions of those that changed.

    `is_gross` says that a class changed, or a posterior by more than rounding could.
    """

    way: str
    rows: int
    changed: Array
    is_gross: bool = False


@dataclass(frozen=True)
class Company:
    """Each way of scoring rows again, and a sentence for each thing that the scorer `needs`."""

    trials: tuple[Rescoring, ...] = ()
    needs: tuple[str, ...] = ()

    @property
    def changed(self) -> int:
        """The number of rows whose answer changed in any trial."""
        return len(set().union(*(trial.changed.tolist() for trial in self.trials)))

    @property
    def failed(self) -> list[Rescoring]:
        """The trials in which an answer changed."""
        return [trial for trial in self.trials if len(trial.changed)]


def large_batches(constants: Constants, columns: int) -> list[int]:
    """Sizes of batches: each count that the scorer's code may cut them at, and one above them all.

    The last is the largest. A count is also tried with one more row, which a loop may leave over.
    """
    most = max(min(_LARGEST_BATCH, _MOST_CELLS // max(columns, 1)), 2)
    counts = {int(number) for number in constants.numbers if number % 1 == 0 and 2 <= number < most}
    # A chunk's size is a round number, or a power of two.
    likely = [count for count in counts if count % 50 == 0 or count.bit_count() == 1]
    chunks = sorted(count for count in likely if count <= _LARGE_BATCH)[-_MOST_CHUNK_SIZES:]
    largest = min(max([_LARGE_BATCH, *(count + 7 for count in counts)]), most)
    return [*(count + more for count in chunks for more in (0, 1)), largest]


@dataclass(frozen=True)
class _Batches:
    """Some calls of one trial. `index` gives the labels of each call's rows, if not their own."""

    way: str
    calls: list[Array]
    index: Callable[[int], pd.Index] | None = None


def _batches(run: Run, kinds: Array, large: Sequence[int]) -> Iterator[_Batches]:
    random = np.random.default_rng(0)
    is_answered = has_answer(run.answers)
    # The first of each kind, then the second of each, and so on.
    shuffled = random.permutation(np.flatnonzero(~run.unsure))
    turn = pd.Series(kinds[shuffled]).groupby(kinds[shuffled]).cumcount().to_numpy()
    varied = shuffled[np.argsort(turn, kind="stable")]
    pool = np.sort(varied[is_answered[varied]][:_MOST_IN_THE_POOL])
    alone = int(np.clip(len(np.unique(kinds)), _FEWEST_ALONE, _MOST_ALONE))
    yield _Batches("alone", [np.array([row]) for row in np.sort(varied[:alone])], pd.RangeIndex)
    if not len(pool):
        return
    small = [random.choice(pool, min(size, len(pool)), replace=False) for size in _SMALL_BATCHES]
    yield _Batches("in small batches", small, pd.RangeIndex)
    yield _Batches("shuffled", [random.permutation(pool), pool[::-1]], pd.RangeIndex)
    yield _Batches("repeated", [np.repeat(pool[:100], 3), pool[[0, 0]]], pd.RangeIndex)
    if large:
        yield _Batches(f"in a batch of {large[-1]:,}", [np.resize(pool, large[-1])], pd.RangeIndex)
    if len(large) > 1:
        chunks = [np.resize(pool, size) for size in large[:-1]]
        yield _Batches("in batches of the sizes that its code names", chunks, pd.RangeIndex)
    for index in (
        pd.RangeIndex,
        lambda count: pd.RangeIndex(1, count + 1),
        lambda count: pd.Index(1000 + 3 * random.permutation(count)),
        lambda count: pd.Index([f"row {number}" for number in random.permutation(count)]),
    ):
        yield _Batches("under other indexes", [pool], index)
    yield _Batches("a second time", [np.flatnonzero(is_answered)])


def try_company(
    runner: Runner,
    rows: pd.DataFrame,
    run: Run,
    kinds: Array,
    differ: Differ,
    *,
    large: Sequence[int] = (),
    habits: Callable[[pd.DataFrame], list[str]] | None = None,
) -> Company:
    """Score some of the rows again in each way, and compare their answers with those of `run`.

    Rows of every number in `kinds` are among them. `large` has the sizes of any large batches.
    `habits` is the subject's.
    """

    def attempt(positions: Array, index: Callable[[int], pd.Index] | None) -> Answers | None:
        batch = rows.iloc[positions]
        return runner.attempt(batch if index is None else batch.set_axis(index(len(batch))))

    def trial(way: str, calls: list[tuple[Array, Answers | None]]) -> Rescoring:
        positions = np.concatenate([positions for positions, _ in calls])
        starts = np.cumsum([0, *(len(positions) for positions, _ in calls)])
        first = of_rows(run.answers, positions)
        parts = [(positions[:0], of_rows(first, slice(0)))]
        for start, (some, answers) in zip(starts, calls, strict=False):
            parts += [] if answers is None else [(start + np.arange(len(some)), answers)]
        again = placed(parts, len(positions))
        differs = differ(again, first, positions)
        is_gross = _is_gross(of_rows(again, differs), of_rows(first, differs))
        return Rescoring(way, len(np.unique(positions)), np.unique(positions[differs]), is_gross)

    calls: dict[str, list[tuple[Array, Answers | None]]] = {}
    planned = [
        (batches, positions)
        for batches in _batches(run, kinds, large)
        for positions in batches.calls
    ]
    for batches, positions in each_with_progress(planned, "Scoring rows in other company"):
        calls.setdefault(batches.way, []).append((positions, attempt(positions, batches.index)))
    # A scorer may refuse a whole batch for these two reasons. It may not answer it otherwise.
    needs = []
    answered = np.flatnonzero(has_answer(run.answers))[:_MOST_IN_THE_POOL]
    unanswered = np.flatnonzero(~has_answer(run.answers) & ~run.raised)[:_MOST_IN_THE_POOL]
    if len(answered) and len(unanswered):
        mixed = np.concatenate([unanswered, answered])
        if (answers := attempt(mixed, pd.RangeIndex)) is not None:
            calls["beside rows that get no answer"] = [(mixed, answers)]
    if len(answered) > 1:
        answers = attempt(answered, lambda count: pd.Index(np.arange(count) // 2 + 5))
        if answers is None:
            needs.append("Python refuses a table whose index has a label twice.")
        else:
            calls["under other indexes"].append((answered, answers))
    if len(answered) and rows.shape[1] > 1:
        answers = runner.attempt(rows.iloc[answered, ::-1])
        if answers is None:
            needs.append("Python refuses a table whose columns are in another order.")
        elif len(trial("", [(answered, answers)]).changed):
            needs.append(
                "Python gives other answers, and no error, if the columns are in another order."
            )
    if _depends_on_integers(runner, rows, answered, differ):
        needs.append("Python needs decimal columns as floats, even if all their values are whole.")
    factors = rows.select_dtypes("category").columns if runner.domain is None else []
    if reordered := {name: _reversed(rows[name]) for name in factors if not rows[name].cat.ordered}:
        answers = runner.attempt(rows.assign(**reordered).iloc[answered])
        if len(answered) and len(trial("", [(answered, answers)]).changed):
            needs.append("Python needs each column's categories in the order that they have here.")
    if habits is not None and len(answered) > 1:
        with collected_warnings(), suppress(LDAStatsError):  # the trials judge any refusal
            needs += habits(runner.typed(rows.iloc[answered[:_FEWEST_ALONE]]))
    return Company(tuple(trial(way, each) for way, each in calls.items()), tuple(needs))


def _reversed(factor: pd.Series) -> pd.Series:
    return factor.cat.reorder_categories(factor.cat.categories[::-1])


def _depends_on_integers(runner: Runner, rows: pd.DataFrame, some: Array, differ: Differ) -> bool:
    """Whether whole numbers get other answers as integers, as which a file of them is read."""
    decimals = rows.select_dtypes("floating").columns
    cells = rows[decimals].iloc[some].to_numpy(float, na_value=np.nan)
    some = some[(np.abs(cells) < _LARGEST_AS_INTEGER).all(axis=1)][:_FEWEST_ALONE]
    whole = rows.iloc[some].copy()
    whole[decimals] = np.ceil(whole[decimals])
    as_floats = runner.attempt(whole) if whole[decimals].size else None
    if as_floats is None:
        return False
    as_integers = runner.attempt(whole.astype(dict.fromkeys(decimals, np.int64)))
    return as_integers is None or bool(differ(as_integers, as_floats, some).any())


def _is_gross(again: Answers, first: Answers) -> bool:
    if "posterior" not in first:
        return len(first["class"]) > 0
    gaps = (again["posterior"] - first["posterior"]).abs().to_numpy()
    return not (gaps < 1e-4).all()
