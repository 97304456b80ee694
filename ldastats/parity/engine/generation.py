"""Making seeded rows that the user's own rows may never reach. Only the reference is run here."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._progress import progress
from ldastats.parity.engine.answers import NO_CLASS, Answers, has_answer, of_rows, stacked
from ldastats.parity.engine.constants import Constants
from ldastats.parity.engine.domain import Domain
from ldastats.parity.engine.overflow import with_limits_of_overflow
from ldastats.parity.engine.policy import Policy
from ldastats.parity.engine.row_kinds import RowMaker, as_objects, in_turn
from ldastats.parity.engine.running import Runner, runner_of_reference
from ldastats.parity.engine.sides import Generated, ScoresRows
from ldastats.parity.engine.steps import steps
from ldastats.parity.engine.text_values import free_texts, unseen_levels
from ldastats.parity.engine.values import DISTANCES, named_values, numbers_to_try

_WITHIN = 300
_MIXED = 900
_SCATTERED = 20
_PAIRS = 16
_SECTIONS = 12
_ROUNDS = 6
_REPEATS = 30
_MOST_BASES = 3
_LEVERS = 3
_ROUNDS_OF_A_LEVER = 4
# Where a lever is tried, as places in its range.
_LEVER_PLACES = np.array([-1000, -30, -3, -1, 0, 0.25, 0.5, 0.75, 1, 2, 4, 30, 1000])
_ROWS_TO_BALANCE_ONE = len(_LEVER_PLACES) + _ROUNDS_OF_A_LEVER * (_SECTIONS + 1)
_FEWEST_VALUES = 8
_STAGES = 6


class _Generator:
    """Keeps rows with the reference's answers, and finds rows next to its boundaries."""

    def __init__(self, domain: Domain, reference: Runner, policy: Policy) -> None:
        self.domain = domain
        self.reference = reference
        self.policy = policy
        self.make = RowMaker(domain)
        self.rows: list[pd.DataFrame] = []
        self.answers: list[Answers] = []

    def _decisions(self, answers: Answers) -> Array:
        decisions = self.policy.applied(answers)["class"].to_numpy()[:, 0]
        # An abstention is a region too, so it must differ from having no answer.
        decisions = np.where(decisions == NO_CLASS, "", decisions)
        return np.where(has_answer(answers), decisions, NO_CLASS)

    def run(self, rows: pd.DataFrame) -> tuple[Answers, Array]:
        """The reference's answers, and its decision for each row."""
        answers = self.reference.answers(rows)
        return answers, self._decisions(answers)

    def keep(self, *parts: pd.DataFrame) -> tuple[Answers, Array]:
        """Run some rows and keep them, but for any whose answer is not known."""
        rows = pd.concat(parts, ignore_index=True)
        run = self.reference.run(rows)
        self.rows.append(rows[~run.unsure])
        self.answers.append(of_rows(run.answers, np.flatnonzero(~run.unsure)))
        return run.answers, self._decisions(run.answers)

    def _keep_steady(self, rows: pd.DataFrame, answers: Answers) -> None:
        """Keep rows next to a boundary, but no tie that R breaks at random and does not show."""
        steady = np.flatnonzero(has_answer(answers))
        if "posterior" not in answers and len(steady):
            again = self.reference.answers(rows.iloc[np.tile(steady, _REPEATS)])["class"].to_numpy()
            is_same = again.reshape(_REPEATS, -1) == answers["class"].to_numpy()[steady, 0]
            steady = steady[is_same.all(axis=0)]
        self.rows.append(rows.iloc[steady])
        self.answers.append(of_rows(answers, steady))

    def boundaries(self, rows: pd.DataFrame, decisions: Array) -> pd.DataFrame:
        """Close in on the boundary between pairs of rows that are decided differently.

        The two nearest rows of each round are kept, so they form a ladder down to the boundary.
        One round's are returned, as rows at which no posterior has saturated.
        """
        pairs = self._pairs(decisions)
        if not len(pairs) or not self.domain.spans:
            return rows.iloc[:0]
        # Posteriors can tell a tie from a difference, so with those it goes one round closer.
        rounds = _ROUNDS + ("posterior" in self.answers[0])
        ladder = list(self._close_in(rows.iloc[pairs[:, 0]], rows.iloc[pairs[:, 1]], rounds))
        for rung, answers in ladder:
            self._keep_steady(rung, answers)
        return ladder[_ROUNDS - 1][0].iloc[len(pairs) :]

    def _close_in(
        self, starts: pd.DataFrame, ends: pd.DataFrame, rounds: int
    ) -> Iterator[tuple[pd.DataFrame, Answers]]:
        """For each round, the rows just before each line's first boundary, then those after."""
        names = list(self.domain.spans)
        near = starts[names].to_numpy(float)
        far = ends[names].to_numpy(float)
        shares = np.linspace(0, 1, _SECTIONS + 1)[None, :, None]
        each_pair = np.arange(len(starts))
        for _ in range(rounds):
            points = near[:, None] + shares * (far - near)[:, None]
            line = starts.iloc[np.repeat(each_pair, _SECTIONS + 1)].reset_index(drop=True)
            cells = dict(zip(names, points.reshape(-1, len(names)).T, strict=True))
            line = self.domain.frame({**dict(line.items()), **cells})
            answers, decided = self.run(line)
            along = decided.reshape(len(starts), -1)
            crossing = np.maximum(np.argmax(along != along[:, :1], axis=1), 1)
            near, far = points[each_pair, crossing - 1], points[each_pair, crossing]
            after = each_pair * (_SECTIONS + 1) + crossing
            rung = np.concatenate([after - 1, after])
            yield line.iloc[rung], of_rows(answers, rung)

    def levers(self, rows: pd.DataFrame, decisions: Array) -> list[str]:
        """The numeric columns that the decision depends on most, finely divided ones first."""
        spans = self.domain.spans
        means = rows[list(spans)].groupby(decisions).mean()
        sway = (means.max() - means.min()) / [span.width for span in spans.values()]
        return sorted(spans, key=lambda name: (spans[name].is_whole, -sway[name]))[:_LEVERS]

    def balance(self, changes: dict[str, pd.DataFrame], levers: list[str]) -> None:
        """Bring each changed row to a boundary, by moving another column than the changed one.

        There even a small difference changes the class, and no posterior has saturated.
        """
        rows = pd.concat(changes.values(), ignore_index=True)
        changed = np.repeat(list(changes), [len(each) for each in changes.values()])
        is_waiting = np.ones(len(rows), bool)
        starts, ends = [], []
        for lever in levers:
            chosen = np.flatnonzero(is_waiting & (changed != lever))
            if not len(chosen):
                continue
            span = self.domain.spans[lever]
            moved = self.domain.changed(
                rows.iloc[chosen], lever, span.low + span.width * _LEVER_PLACES
            )
            along = self.run(moved)[1].reshape(len(_LEVER_PLACES), -1)
            is_answered = along != NO_CLASS
            is_crossing = (along[1:] != along[:-1]) & is_answered[1:] & is_answered[:-1]
            # Each row takes the crossing that needs the least extreme value of the lever.
            extremes = np.abs(_LEVER_PLACES[1:] + _LEVER_PLACES[:-1] - 1)[:, None]
            place = np.where(is_crossing, extremes, np.inf).argmin(axis=0)
            crossed = np.flatnonzero(is_crossing.any(axis=0))
            starts.append(moved.iloc[place[crossed] * len(chosen) + crossed])
            ends.append(moved.iloc[(place[crossed] + 1) * len(chosen) + crossed])
            is_waiting[chosen[crossed]] = False
            is_waiting[chosen[~is_answered.any(axis=0)]] = False
        if sum(map(len, starts)):
            ladder = self._close_in(pd.concat(starts), pd.concat(ends), _ROUNDS_OF_A_LEVER)
            self._keep_steady(*list(ladder)[-1])

    def _pairs(self, decisions: Array) -> Array:
        """Pairs of rows with different decisions, with each pair of decisions among the first."""
        usable = np.flatnonzero(decisions != NO_CLASS)
        if not len(usable):
            return np.zeros((0, 2), int)
        pairs = self.make.random.choice(usable, (50 * _PAIRS, 2))
        pairs = pairs[decisions[pairs[:, 0]] != decisions[pairs[:, 1]]]
        kinds = pd.DataFrame(np.sort(decisions[pairs].astype(str), axis=1))
        turn = kinds.groupby([0, 1]).cumcount().to_numpy()
        return pairs[np.argsort(turn, kind="stable")[:_PAIRS]]


def _surest(rows: pd.DataFrame, answers: Answers, decisions: Array) -> pd.DataFrame:
    """For each decision, the row that gets it most surely."""
    sureness = answers["posterior"].max(axis=1) if "posterior" in answers else np.ones(len(rows))
    order = np.argsort(-np.asarray(sureness), kind="stable")
    order = order[decisions[order] != NO_CLASS]
    return rows.iloc[order[~pd.Index(decisions[order]).duplicated()][:_MOST_BASES]]


def generate(domain: Domain, score: ScoresRows, policy: Policy, constants: Constants) -> Generated:
    """Rows within the ranges, far out, next to the boundaries, and wherever ports go wrong.

    The first is the typical row. `constants` are those of the two sides' code.
    """
    with progress("Making rows in R", _STAGES) as advance:
        generator = _Generator(domain, runner_of_reference(score, domain), policy)
        for _ in _stages(generator, constants):
            advance(1)
        rows = pd.concat(generator.rows, ignore_index=True)
        signs = np.signbit(rows[list(domain.spans)].fillna(0))  # which tell 0 from negative zero
        distinct = np.flatnonzero(~pd.concat([rows, signs], axis=1, ignore_index=True).duplicated())
        rows = rows.iloc[distinct].reset_index(drop=True)
        answers = of_rows(stacked(generator.answers), distinct)
        return Generated(domain, rows, with_limits_of_overflow(generator.reference, rows, answers))


def _stages(generator: _Generator, constants: Constants) -> Iterator[None]:
    """Make the rows, pausing after each stage."""
    domain, make = generator.domain, generator.make
    affordable = make.affordable
    typical = domain.typical()
    scattered = make.scattered(_WITHIN)
    within = pd.concat(
        [
            domain.landmarks(),
            domain.every_level(),
            make.level_combinations(typical),
            scattered,
            make.corners(),
        ],
        ignore_index=True,
    )
    answers, decisions = generator.keep(within)
    if not has_answer(answers).any():
        return
    is_inside = domain.reach(within) == 0
    on_boundary = generator.boundaries(within[is_inside], decisions[is_inside])
    yield
    # Far out, one column saturates the posteriors unless the others pull the other way.
    distant = [make.scattered(_SCATTERED, 0, distance) for distance in DISTANCES[2:6]]
    distant += [make.scattered(_SCATTERED, distance, distance) for distance in DISTANCES[2:6]]
    far = pd.concat(distant, ignore_index=True)
    generator.boundaries(far, generator.keep(far)[1])
    yield
    # Without posteriors, a base on a boundary may be a tie.
    unsaturated = pd.concat([typical, on_boundary]) if "posterior" in answers else typical
    base = unsaturated[:_MOST_BASES][-1:]
    edges = steps(domain, generator.reference, base)
    spans = domain.spans
    tried = {name: numbers_to_try(span, constants, edges[name]) for name, span in spans.items()}
    values = {name: cells for name, (cells, _) in tried.items()}
    landmarks = {name: cells[:count] for name, (cells, count) in tried.items()}
    named = {name: named_values(span, constants) for name, span in spans.items()}
    beside = {name: span.with_beside(named[name]) for name, span in spans.items()}
    levels = {name: as_objects(each.levels) for name, each in domain.choices.items()}
    yield
    generator.keep(
        *make.excursions(base, in_turn(values, max(affordable, _FEWEST_VALUES * len(spans)))),
        *make.excursions(typical, in_turn(landmarks, affordable // 4)),
        *make.excursions(unsaturated[:_MOST_BASES], levels),
        *make.at_other_levels(make.equal_pairs(base)),
        *make.at_other_levels(make.date_pairs(base, constants)),
        make.every_pair(base),
        make.sums(base),
        make.series(base),
        make.around(base, named),
        make.fine_points(base),
        *make.crossed(base, named),
        *(
            make.mixed(pd.concat([unsaturated, scattered[:30]]), min(_MIXED, affordable) // 3, each)
            for each in (values, landmarks, beside)
        ),
    )
    yield
    unseen = {
        name: as_objects(unseen_levels(each, constants)) for name, each in domain.choices.items()
    }
    surest = _surest(within, answers, decisions)
    generator.keep(
        *make.gaps(pd.concat([typical, base, surest][: 1 + 2 * (affordable > 1000)])),
        *make.excursions(base, unseen),
    )
    yield
    levers = generator.levers(within[is_inside], decisions[is_inside]) if spans else []
    scored = _gaps_and_strangers_in(domain, generator.rows[-1][has_answer(generator.answers[-1])])
    free = {
        name: as_objects(free_texts(each, constants))
        for name, each in domain.choices.items()
        if pd.notna(scored[name]).any() and isinstance(each.typical, str)
    }
    if free := {name: cells for name, cells in in_turn(free, affordable).items() if len(cells)}:
        generator.keep(*make.excursions(base, free), *make.text_pairs(base, list(free)))
    everything = {name: np.append(scored[name], (values | levels)[name]) for name in domain.columns}
    chosen = in_turn(everything, affordable // _ROWS_TO_BALANCE_ONE)
    if levers and any(map(len, chosen.values())):
        generator.balance(dict(zip(chosen, make.excursions(typical, chosen), strict=True)), levers)
    yield


def _gaps_and_strangers_in(domain: Domain, rows: pd.DataFrame) -> dict[str, Array]:
    """For each column, any gap and any unseen levels that these rows have."""
    is_odd = domain.gaps_and_strangers(rows).set_axis(rows.index)
    return {name: pd.unique(rows[name][is_odd[name]].to_numpy()) for name in domain.columns}
