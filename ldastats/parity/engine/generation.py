"""Making seeded rows that the user's own rows may never reach. Only the reference is run here."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, islice, permutations, product
from math import prod

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._progress import progress
from ldastats.exceptions import UnavailableError
from ldastats.parity.engine.answers import NO_CLASS, Answers, has_answer, of_rows, stacked, texts
from ldastats.parity.engine.constants import Constants
from ldastats.parity.engine.domain import (
    MISSING,
    UNSEEN,
    ColumnHint,
    Domain,
    copies_of,
    identifies_rows,
    rounded,
)
from ldastats.parity.engine.overflow import with_limits_of_overflow
from ldastats.parity.engine.policy import Policy
from ldastats.parity.engine.promises import Promises, narrowed
from ldastats.parity.engine.running import CALLS_OF_R, Runner
from ldastats.parity.engine.sides import Generated, ScoresRows
from ldastats.parity.engine.steps import steps
from ldastats.parity.engine.values import (
    DISTANCES,
    crossbred,
    free_texts,
    misspelt,
    named_values,
    numbers_to_try,
    spaced_dates,
    unseen_levels,
)

_MOST_LEVELS = 60
_ROWS_OF_A_COMMON_TEXT = 3
_WITHIN = 300
_MIXED = 900
_SCATTERED = 20
_CORNERS = 32
_PAIRS = 16
_SECTIONS = 12
_ROUNDS = 6
_REPEATS = 30
_MOST_BASES = 3
_MOST_COMBINATIONS = 24
_MOST_EQUAL_PAIRS = 200
_MOST_COLUMNS_IN_SUMS = 9
_MOST_DATE_PAIRS = 6
_MOST_TEXT_PAIRS = 30
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
_LEVERS = 3
_ROUNDS_OF_A_LEVER = 4
# Where a lever is tried, as places in its range.
_LEVER_PLACES = np.array([-1000, -30, -3, -1, 0, 0.25, 0.5, 0.75, 1, 2, 4, 30, 1000])
_ROWS_TO_BALANCE_ONE = len(_LEVER_PLACES) + _ROUNDS_OF_A_LEVER * (_SECTIONS + 1)
# Each part of the search has about so many cells, so wide rows get fewer values in each column.
_CELLS = 600_000
_FEWEST_VALUES = 8
_STAGES = 6


def domain_of(
    rows: pd.DataFrame, hints: Mapping[str, ColumnHint], score: ScoresRows, promises: Promises
) -> Domain:
    """The rows' domain, as the reference shows it to be.

    Numbers that it takes as levels, as in factor(x), are levels. Free text is made up.
    """
    domain = Domain.of(rows, hints)
    coded = domain.coded(rows.dropna(subset=[name for name in rows if name in hints]))
    counts = coded[[name for name in domain.spans if name in hints]].nunique()
    few = [name for name in counts.index[counts <= _MOST_LEVELS] if not domain.spans[name].dates]
    personal = [
        name
        for name, each in domain.choices.items()
        if name in hints and not hints[name].levels and isinstance(each.typical, str)
        if identifies_rows(rows[name])
    ]
    reference = Runner(score, domain, CALLS_OF_R)
    known = coded.iloc[: _MOST_LEVELS if few or personal else 0]
    reference.escort = known = known[has_answer(reference.answers(known))] if len(known) else known

    def taken(name: str, cells: Array) -> Array:
        return cells[has_answer(reference.answers(domain.changed(known[:1], name, cells)))]

    as_levels = {}
    for name in few if len(known) else ():
        values = np.sort(coded[name].unique())
        others = domain.spans[name].tidy(np.append((values[1:] + values[:-1]) / 2, values[-1] + 1))
        if not len(taken(name, others[~np.isin(others, values)][:1])):
            as_levels[name] = ColumnHint(texts(values))
    for name in personal if len(known) else ():
        real = rows[name].value_counts()
        made_up = pd.Index(crossbred(list(real.index), _MOST_LEVELS)).difference(real.index)
        # If it takes none of those, it knows the real ones, as it would a factor's levels.
        if len(made_up) and len(stand_ins := taken(name, made_up.to_numpy(object))):
            common = real.index[real >= _ROWS_OF_A_COMMON_TEXT]
            as_levels[name] = ColumnHint((*common, *stand_ins))
    return narrowed(Domain.of(rows, {**hints, **as_levels}) if as_levels else domain, promises)


def every_level(domain: Domain) -> pd.DataFrame:
    """The typical row, and as many more as it takes to show every level of every column."""
    count = max((len(each.levels) for each in domain.choices.values()), default=1)
    columns: dict[str, list[object]] = {
        name: [span.typical] * count for name, span in domain.spans.items()
    }
    for name, each in domain.choices.items():
        columns[name] = [each.levels[row % len(each.levels)] for row in range(count)]
    return domain.frame(columns)


def runner_of_reference(score: ScoresRows, domain: Domain) -> Runner:
    """Runs the reference with every level that it takes, so that it codes any batch alike."""
    runner = Runner(score, domain, CALLS_OF_R)
    levels = every_level(domain)
    runner.escort = levels[~runner.run(levels).raised]
    return runner


def _objects(levels: Sequence[object]) -> Array:
    """Levels as an array, in which a tuple stays one level."""
    return np.fromiter(levels, object, len(levels))


def _in_turn(values: Mapping[str, Array], most: int) -> dict[str, Array]:
    """The first values of each column, about so many in all."""
    longest = max(map(len, values.values()), default=0)
    sizes = np.array([len(cells) for cells in values.values()])
    affordable = [count for count in range(longest + 1) if np.minimum(sizes, count).sum() <= most]
    return {name: cells[: affordable[-1]] for name, cells in values.items()}


class _Generator:
    def __init__(self, domain: Domain, reference: Runner, policy: Policy) -> None:
        self.domain = domain
        self.reference = reference
        self.policy = policy
        self.random = np.random.default_rng(0)
        self.rows: list[pd.DataFrame] = []
        self.answers: list[Answers] = []
        self.affordable = _CELLS // len(domain.columns)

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

    def at_places(self, places: Array) -> pd.DataFrame:
        """Rows at these places in each range, where 0 and 1 are its ends, with random levels."""
        columns: dict[str, Array] = {
            name: span.low + span.width * places[:, position]
            for position, (name, span) in enumerate(self.domain.spans.items())
        }
        return self.domain.frame(columns | self._random_levels(len(places)))

    def _random_levels(self, count: int) -> dict[str, Array]:
        return {
            name: _objects(each.levels)[self.random.integers(len(each.levels), size=count)]
            for name, each in self.domain.choices.items()
        }

    def scattered(self, count: int, below: float = 0, above: float = 0) -> pd.DataFrame:
        shape = (count, len(self.domain.spans))
        return self.at_places(self.random.uniform(-below, 1 + above, shape))

    def corners(self) -> pd.DataFrame:
        columns = len(self.domain.spans)
        if 2**columns <= _CORNERS:
            ends = (np.arange(2**columns)[:, None] >> np.arange(columns)) & 1
        else:
            ends = self.random.integers(2, size=(_CORNERS, columns))
            ends[:2] = [[0], [1]]
        return self.at_places(np.vstack([ends, 3 * ends - 1]).astype(float))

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
        pairs = self.random.choice(usable, (50 * _PAIRS, 2))
        pairs = pairs[decisions[pairs[:, 0]] != decisions[pairs[:, 1]]]
        kinds = pd.DataFrame(np.sort(decisions[pairs].astype(str), axis=1))
        turn = kinds.groupby([0, 1]).cumcount().to_numpy()
        return pairs[np.argsort(turn, kind="stable")[:_PAIRS]]

    def excursions(self, bases: pd.DataFrame, values: Mapping[str, Array]) -> list[pd.DataFrame]:
        """Each base row with each value in each column."""
        return [self.domain.changed(bases, name, cells) for name, cells in values.items()]

    def level_combinations(self, base: pd.DataFrame) -> pd.DataFrame:
        """A row with each combination of levels, or with some of them if they are many."""
        choices = self.domain.choices
        levels = [each.levels for each in choices.values()]
        if prod(map(len, levels)) > _MOST_COMBINATIONS:
            columns = self._random_levels(_MOST_COMBINATIONS)
        else:
            cells = pd.DataFrame(list(product(*levels)), columns=list(choices), dtype=object)
            columns = {name: column.to_numpy() for name, column in cells.items()}
        count = max(map(len, columns.values()), default=1)
        numbers = {name: np.full(count, base[name].iloc[0]) for name in self.domain.spans}
        return self.domain.frame(numbers | columns)

    def every_pair(self, base: pd.DataFrame) -> pd.DataFrame:
        """Rows in which each two columns of a few levels or whole numbers take every two values.

        They are an orthogonal array, so their number does not grow with that of the columns.
        """
        values = {name: _objects(each.levels) for name, each in self.domain.choices.items()}
        for name, span in self.domain.spans.items():
            if span.is_whole and span.width < _PRIMES[-1]:
                values[name] = np.arange(span.low, span.high + 1)
        values = {name: cells for name, cells in values.items() if 1 < len(cells) <= _PRIMES[-1]}
        if len(values) < 2:
            return base[:0]
        needed = max(len(values), *map(len, values.values()))
        prime = next((each for each in _PRIMES if each >= needed), _PRIMES[-1])
        start, stride = np.divmod(np.arange(prime**2), prime)
        columns = copies_of(base, prime**2)
        for position, (name, cells) in enumerate(values.items()):
            columns[name] = cells[(start + position * stride) % prime % len(cells)]
        return self.domain.frame(columns)[: self.affordable // 4]

    def mixed(self, bases: pd.DataFrame, count: int, values: Mapping[str, Array]) -> pd.DataFrame:
        """Rows in which several columns at once take one of these values, at random levels."""
        rows = bases.iloc[self.random.integers(len(bases), size=count)]
        share = min(0.6, 3 / max(len(values), 1))
        columns = self._random_levels(count)
        for name, span in self.domain.spans.items():
            near = values[name][span.beyond(values[name]) <= 1]
            is_changed = self.random.random(count) < share
            others = self.random.choice(near, count) if len(near) else rows[name]
            columns[name] = np.where(is_changed, others, rows[name])
        return self.domain.frame(columns)

    def around(self, base: pd.DataFrame, named: Mapping[str, Array]) -> pd.DataFrame:
        """Rows near a constant in every column at once, as at the centre of a small zone."""
        count = min(_WITHIN, self.affordable // 20)
        columns = copies_of(base, count)
        spans = self.domain.spans
        within = {name: values[spans[name].beyond(values) == 0] for name, values in named.items()}
        centres = {name: values for name, values in within.items() if len(values)}
        distances = 10 ** self.random.uniform(-3, -0.5, count)
        for name, values in centres.items():
            moves = spans[name].width * distances * self.random.normal(size=count)
            columns[name] = self.random.choice(values, count) + moves
        return self.domain.frame(columns) if len(centres) > 1 else base[:0]

    def at_other_levels(self, parts: list[pd.DataFrame]) -> list[pd.DataFrame]:
        """Some rows, and the same at random levels, since one level may hide a mistake."""
        if not parts or not self.domain.choices:
            return parts
        rows = pd.concat(parts, ignore_index=True)
        levels = pd.DataFrame(self._random_levels(len(rows)), dtype=object)
        return [rows, rows.assign(**levels)]

    def equal_pairs(self, bases: pd.DataFrame) -> list[pd.DataFrame]:
        """Rows in which two columns are equal, as where a ratio is 1, nearly so, or both 0."""
        spans = self.domain.spans
        pairs = combinations(spans, 2)
        alike = ((a, b) for a, b in pairs if bool(spans[a].dates) == bool(spans[b].dates))
        parts = []
        for first, second in islice(alike, min(_MOST_EQUAL_PAIRS, self.affordable // 10)):
            shared = [spans[first].typical, spans[second].typical]
            values = spans[first].tidy(spans[second].tidy(np.array([*shared, 0])))
            rows = self.domain.changed(bases, first, values)
            cells = rows[first].to_numpy()
            parts.append(rows.assign(**{second: spans[second].tidy(cells)}))
            nearly = spans[second].tidy(cells[:2] + spans[second].step)
            parts.append(rows[:2].assign(**{second: nearly}))
        # Repeated readings agree too, at values that a float cannot hold exactly.
        for name, span in islice(spans.items(), _MOST_COMBINATIONS):
            values = span.tidy(rounded(span.low + span.width * self.random.random(_SECTIONS), 4))
            rows = self.domain.changed(bases[:1], name, values)
            for other, its in spans.items():
                if its.low <= span.typical <= its.high and not its.dates and not span.dates:
                    rows[other] = its.tidy(values)
            parts.append(rows)
        return parts

    def sums(self, base: pd.DataFrame) -> pd.DataFrame:
        """Rows in which one column of numbers is the sum of two others, as where accounts agree."""
        spans = {name: span for name, span in self.domain.spans.items() if not span.dates}
        triples = ((total, *parts) for total in spans for parts in combinations(spans, 2))
        possible = (each for each in triples if each[0] not in each[1:])
        chosen = list(possible) if len(spans) <= _MOST_COLUMNS_IN_SUMS else []
        columns = copies_of(base, len(chosen))
        for row, (total, *parts) in enumerate(chosen):
            for name in parts:
                place = self.random.random()
                columns[name][row] = np.round(spans[name].low + spans[name].width * place)
            columns[total][row] = sum(columns[name][row] for name in parts)
        return self.domain.frame(columns)

    def text_pairs(self, base: pd.DataFrame, names: Sequence[str]) -> list[pd.DataFrame]:
        """Rows in which one of these columns of text is another, or is that mistyped."""
        parts = []
        for first, second in islice(permutations(names, 2), _MOST_TEXT_PAIRS):
            text = str(self.domain.choices[first].typical)
            rows = self.domain.changed(base, second, misspelt(text))
            parts.append(rows.assign(**{first: self.domain.column(first, [text] * len(rows))}))
        return parts

    def date_pairs(self, base: pd.DataFrame, constants: Constants) -> list[pd.DataFrame]:
        """Rows in which one date is a month's end, and another is some round time after it."""
        spans = {name: span for name, span in self.domain.spans.items() if span.dates}
        parts = []
        for first, second in islice(permutations(spans, 2), _MOST_DATE_PAIRS):
            starts, ends = spaced_dates(spans[first], constants)
            rows = self.domain.changed(base, first, starts)
            parts.append(rows.assign(**{second: spans[second].tidy(ends)})[: self.affordable // 4])
        return parts

    def fine_points(self, base: pd.DataFrame) -> pd.DataFrame:
        """The base row with a negative zero in each decimal column, or a fraction of a second."""
        values = {}
        for name, span in self.domain.spans.items():
            if span.is_whole:
                continue
            if not span.dates:
                fine = np.array([-0.0])
            elif self.domain.dtypes[name].name.startswith("datetime64[s"):
                continue
            else:
                fine = span.tidy(base[name].to_numpy()) + span.step * np.array([0.25, 0.875])
            values[name] = fine[(fine >= span.least) & (fine <= span.most)]
        rows = base.iloc[np.zeros(sum(map(len, values.values())), int)].reset_index(drop=True)
        changed = np.repeat(list(values), [len(cells) for cells in values.values()])
        for name, cells in values.items():
            rows.loc[changed == name, name] = cells
        return rows

    def gaps(self, bases: pd.DataFrame) -> list[pd.DataFrame]:
        """The base rows with each column missing in turn, and then with several missing."""
        names = [name for name in self.domain.columns if name not in self.domain.promised]
        parts = self.excursions(bases, dict.fromkeys(names, np.array([np.nan])))
        for some in (names[:2], names[-2:], names):
            missing = {name: self.domain.column(name, [np.nan]) for name in some}
            parts.append(bases[:1].reset_index(drop=True).assign(**missing))
        return parts


def _surest(rows: pd.DataFrame, answers: Answers, decisions: Array) -> pd.DataFrame:
    """For each decision, the row that gets it most surely."""
    sureness = answers["posterior"].max(axis=1) if "posterior" in answers else np.ones(len(rows))
    order = np.argsort(-np.asarray(sureness), kind="stable")
    order = order[decisions[order] != NO_CLASS]
    return rows.iloc[order[~pd.Index(decisions[order]).duplicated()][:_MOST_BASES]]


def landmarks_of(domain: Domain) -> pd.DataFrame:
    """The typical row, and the same with every number at the low end, and at the high end."""
    columns = {name: [each.typical] * 3 for name, each in domain.choices.items()}
    ends = {name: [span.typical, span.low, span.high] for name, span in domain.spans.items()}
    return domain.frame(columns | ends)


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
    domain, affordable = generator.domain, generator.affordable
    typical = domain.typical()
    scattered = generator.scattered(_WITHIN)
    within = pd.concat(
        [
            landmarks_of(domain),
            every_level(domain),
            generator.level_combinations(typical),
            scattered,
            generator.corners(),
        ],
        ignore_index=True,
    )
    answers, decisions = generator.keep(within)
    if not has_answer(answers).any():
        raise UnavailableError("R gave no answer for any generated row within the data's ranges.")
    is_inside = domain.reach(within) == 0
    on_boundary = generator.boundaries(within[is_inside], decisions[is_inside])
    yield
    # Far out, one column saturates the posteriors unless the others pull the other way.
    distant = [generator.scattered(_SCATTERED, 0, distance) for distance in DISTANCES[2:6]]
    distant += [generator.scattered(_SCATTERED, distance, distance) for distance in DISTANCES[2:6]]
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
    levels = {name: _objects(each.levels) for name, each in domain.choices.items()}
    yield
    generator.keep(
        *generator.excursions(base, _in_turn(values, max(affordable, _FEWEST_VALUES * len(spans)))),
        *generator.excursions(typical, _in_turn(landmarks, affordable // 4)),
        *generator.excursions(unsaturated[:_MOST_BASES], levels),
        *generator.at_other_levels(generator.equal_pairs(base)),
        *generator.at_other_levels(generator.date_pairs(base, constants)),
        generator.every_pair(base),
        generator.sums(base),
        generator.around(base, named),
        generator.fine_points(base),
        *_crossed(generator, generator.level_combinations(base), named),
        *(
            generator.mixed(
                pd.concat([unsaturated, scattered[:30]]), min(_MIXED, affordable) // 3, each
            )
            for each in (values, landmarks, _with_beside(domain, named))
        ),
    )
    yield
    unseen = {
        name: _objects(unseen_levels(each, constants)) for name, each in domain.choices.items()
    }
    surest = _surest(within, answers, decisions)
    generator.keep(
        *generator.gaps(pd.concat([typical, base, surest][: 1 + 2 * (affordable > 1000)])),
        *generator.excursions(base, unseen),
    )
    yield
    levers = generator.levers(within[is_inside], decisions[is_inside]) if spans else []
    scored = _gaps_and_strangers_in(domain, generator.rows[-1][has_answer(generator.answers[-1])])
    free = {
        name: _objects(free_texts(each, constants))
        for name, each in domain.choices.items()
        if pd.notna(scored[name]).any() and isinstance(each.typical, str)
    }
    if free := {name: cells for name, cells in _in_turn(free, affordable).items() if len(cells)}:
        generator.keep(*generator.excursions(base, free), *generator.text_pairs(base, list(free)))
    everything = {name: np.append(scored[name], (values | levels)[name]) for name in domain.columns}
    chosen = _in_turn(everything, affordable // _ROWS_TO_BALANCE_ONE)
    if levers and any(map(len, chosen.values())):
        generator.balance(
            dict(zip(chosen, generator.excursions(typical, chosen), strict=True)), levers
        )
    yield


def _with_beside(domain: Domain, named: Mapping[str, Array]) -> dict[str, Array]:
    """Each value, with those just beside it."""
    either_way = np.array([[0], [1], [-1]])
    return {
        name: (named[name] + either_way * span.step).ravel() for name, span in domain.spans.items()
    }


def _crossed(
    generator: _Generator, bases: pd.DataFrame, named: Mapping[str, Array]
) -> list[pd.DataFrame]:
    """Each of the code's constants that lies near the data, at each combination of levels."""
    spans = generator.domain.spans
    near = {name: values[spans[name].beyond(values) <= 1] for name, values in named.items()}
    most = min(generator.affordable // 4, 2 * _MIXED) // len(bases)
    return generator.excursions(bases, _in_turn(near, most)) if len(bases) > 1 else []


def _gaps_and_strangers_in(domain: Domain, rows: pd.DataFrame) -> dict[str, Array]:
    """For each column, any gap and any unseen levels that these rows have."""
    is_odd = domain.oddities(rows).isin([MISSING, UNSEEN]).set_axis(rows.index)
    return {name: pd.unique(rows[name][is_odd[name]].to_numpy()) for name in domain.columns}
