"""Making seeded rows that the user's own rows may never reach. Only the reference is run here."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats.parity.engine.answers import NO_CLASS, Answers, has_answer, of_rows, stacked, texts
from ldastats.parity.engine.domain import ColumnHint, Domain
from ldastats.parity.engine.policy import Policy
from ldastats.parity.engine.running import Runner
from ldastats.parity.engine.sides import Generated, ScoresRows
from ldastats.parity.engine.steps import steps

# How far beyond a column's range to go, in ranges.
_DISTANCES = (0.02, 0.2, 1, 3, 10, 100, 1000)
# Numbers that often stand for "unknown".
_CODES = (-999, -99, -9, -1, 99, 999, 9999, 99999)
_MOST_LEVELS = 60
_WITHIN = 100
_SCATTERED = 20
_CORNERS = 32
_PAIRS = 16
_SECTIONS = 12
_ROUNDS = 6
_REPEATS = 30
_MOST_BASES = 3
_LEVERS = 3
_ROUNDS_OF_A_LEVER = 4
# Where a lever is tried, as places in its range.
_LEVER_PLACES = np.array([-1000, -30, -3, -1, 0, 0.25, 0.5, 0.75, 1, 2, 4, 30, 1000])
_MOST_EXCURSION_CELLS = 3_000_000


def domain_of(rows: pd.DataFrame, hints: Mapping[str, ColumnHint], score: ScoresRows) -> Domain:
    """The rows' domain, where numbers that the reference takes as levels, as in factor(x), are."""
    domain = Domain.of(rows, hints)
    levels = every_level(domain)
    counts = rows[[name for name in domain.spans if name in hints]].nunique()
    seen = {
        name: np.sort(rows[name].dropna().unique())
        for name in counts.index[counts.between(1, _MOST_LEVELS)]
    }
    known = rows.dropna(subset=[name for name in rows if name in hints]).iloc[:1]
    if not seen or not len(known):
        return domain
    reference = Runner(score, levels.assign(**{name: known[name].iloc[0] for name in seen}))
    as_levels = {}
    for name, values in seen.items():
        others = domain.spans[name].tidy(np.append((values[1:] + values[:-1]) / 2, values[-1] + 1))
        unseen = others[~np.isin(others, values)][:1]
        answers = reference.run(domain.changed(reference.escort.iloc[:1], name, unseen))[0]
        if not has_answer(answers).any():
            as_levels[name] = ColumnHint(texts(values))
    return Domain.of(rows, {**hints, **as_levels}) if as_levels else domain


def every_level(domain: Domain) -> pd.DataFrame:
    """The typical row, and as many more as it takes to show every level of every column."""
    count = max((len(each.levels) for each in domain.choices.values()), default=1)
    columns: dict[str, list[object]] = {
        name: [span.typical] * count for name, span in domain.spans.items()
    }
    for name, each in domain.choices.items():
        columns[name] = [each.levels[row % len(each.levels)] for row in range(count)]
    return domain.frame(columns)


class _Generator:
    def __init__(self, domain: Domain, reference: Runner, policy: Policy) -> None:
        self.domain = domain
        self.reference = reference
        self.policy = policy
        self.random = np.random.default_rng(0)
        self.rows: list[pd.DataFrame] = []
        self.answers: list[Answers] = []

    def run(self, rows: pd.DataFrame) -> tuple[Answers, Array]:
        """The reference's answers, and its decision for each row."""
        answers = self.reference.run(rows)[0]
        decisions = self.policy.applied(answers)["class"].to_numpy()[:, 0]
        # An abstention is a region too, so it must differ from having no answer.
        decisions = np.where(decisions == NO_CLASS, "", decisions)
        return answers, np.where(has_answer(answers), decisions, NO_CLASS)

    def keep(self, rows: pd.DataFrame) -> Array:
        answers, decisions = self.run(rows)
        self.rows.append(rows)
        self.answers.append(answers)
        return decisions

    def _keep_steady(self, rows: pd.DataFrame, answers: Answers) -> None:
        """Keep rows next to a boundary, but no tie that R breaks at random and does not show."""
        steady = np.arange(len(rows))
        if "posterior" not in answers:
            again = self.reference.run(rows.iloc[np.tile(steady, _REPEATS)])[0]["class"].to_numpy()
            is_same = again.reshape(_REPEATS, -1) == answers["class"].to_numpy()[:, 0]
            steady = steady[is_same.all(axis=0)]
        self.rows.append(rows.iloc[steady])
        self.answers.append(of_rows(answers, steady))

    def at_places(self, places: Array) -> pd.DataFrame:
        """Rows at these places in each range, where 0 and 1 are its ends, with random levels."""
        columns: dict[str, Array] = {
            name: span.low + span.width * places[:, position]
            for position, (name, span) in enumerate(self.domain.spans.items())
        }
        for name, each in self.domain.choices.items():
            levels = np.array([*each.levels, None], dtype=object)
            columns[name] = levels[self.random.integers(len(each.levels), size=len(places))]
        return self.domain.frame(columns)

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
        The last round's are returned, as rows at which no posterior has saturated.
        """
        pairs = self._pairs(decisions)
        if not len(pairs) or not self.domain.spans:
            return rows.iloc[:0]
        ladder = list(self._close_in(rows.iloc[pairs[:, 0]], rows.iloc[pairs[:, 1]], _ROUNDS))
        for rung, answers in ladder:
            self._keep_steady(rung, answers)
        return ladder[-1][0].iloc[len(pairs) :]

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
        means = rows[list(spans)].astype(float).groupby(decisions).mean()
        sway = (means.max() - means.min()) / [span.width for span in spans.values()]
        return sorted(spans, key=lambda name: (spans[name].is_whole, -sway[name]))[:_LEVERS]

    def balance(self, changes: dict[str, pd.DataFrame], levers: list[str]) -> None:
        """Bring each changed row to a boundary, by moving another column than the changed one.

        There even a small difference changes the class, and no posterior has saturated.
        """
        lines = []
        for name, rows in changes.items():
            for lever in (lever for lever in levers if lever != name):
                span = self.domain.spans[lever]
                moved = self.domain.changed(rows, lever, span.low + span.width * _LEVER_PLACES)
                order = np.arange(len(moved)).reshape(-1, len(rows)).T.ravel()
                lines.append((name, moved.iloc[order], np.arange(len(rows))))
        if not lines:
            return
        moved = pd.concat([rows for _, rows, _ in lines], ignore_index=True)
        along = self.run(moved)[1].reshape(-1, len(_LEVER_PLACES))
        is_answered = along != NO_CLASS
        is_crossing = (along[:, 1:] != along[:, :-1]) & is_answered[:, 1:] & is_answered[:, :-1]
        line, place = np.nonzero(is_crossing)
        origins = pd.MultiIndex.from_tuples(
            [(name, row) for name, _, rows in lines for row in rows]
        )
        # Each row takes the crossing that needs the least extreme value of any lever.
        nearest_first = np.argsort(
            np.abs(_LEVER_PLACES[place] + _LEVER_PLACES[place + 1] - 1), kind="stable"
        )
        chosen = nearest_first[~origins[line[nearest_first]].duplicated()]
        starts = line[chosen] * len(_LEVER_PLACES) + place[chosen]
        if len(starts):
            ladder = self._close_in(moved.iloc[starts], moved.iloc[starts + 1], _ROUNDS_OF_A_LEVER)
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

    def telling_values(self, base: pd.DataFrame) -> dict[str, list[object]]:
        """Each column's levels, or else its ends, values beyond them, and its bands' edges."""
        edges = steps(self.domain, self.reference, base)
        values: dict[str, list[object]] = {}
        for name, span in self.domain.spans.items():
            beyond = span.width * np.array(_DISTANCES)
            # Towards 0 from above, as well as past it: a floor may lie there, before a logarithm.
            small = [span.low / 2, span.low / 20] if span.low > 0 else []
            special = np.array([0, *_CODES], dtype=float)
            special = special[span.beyond(special) <= _DISTANCES[-1]]
            outside = [*(span.high + beyond), *small, *(span.low - beyond)]
            values[name] = [span.low, span.high, *edges[name], *special, *outside]
        return values | {name: list(each.levels) for name, each in self.domain.choices.items()}

    def excursions(self, bases: pd.DataFrame, values: dict[str, list[object]]) -> None:
        """Give each column of each base row each of its values."""
        parts = [self.domain.changed(bases, name, cells) for name, cells in values.items()]
        self.keep(pd.concat(parts, ignore_index=True))

    def gaps(self, bases: pd.DataFrame, names: list[str]) -> None:
        """The base rows with each column missing in turn."""
        self.excursions(bases, {name: [np.nan] for name in names})


def _surest(rows: pd.DataFrame, answers: Answers, decisions: Array) -> pd.DataFrame:
    """For each decision, the row that gets it most surely."""
    sureness = answers["posterior"].max(axis=1) if "posterior" in answers else np.ones(len(rows))
    order = np.argsort(-np.asarray(sureness), kind="stable")
    order = order[decisions[order] != NO_CLASS]
    return rows.iloc[order[~pd.Index(decisions[order]).duplicated()][:_MOST_BASES]]


def generate(domain: Domain, score: ScoresRows, policy: Policy, inputs: list[str]) -> Generated:
    """Rows within the ranges, at each level, in the corners, far out, and next to the boundaries.

    The first is the typical row. The last each lack one of the reference's `inputs`.
    """
    levels = every_level(domain)
    generator = _Generator(domain, Runner(score, levels), policy)
    within = pd.concat(
        [levels, generator.scattered(_WITHIN), generator.corners()], ignore_index=True
    )
    decisions = generator.keep(within)
    surest = _surest(within, generator.answers[0], decisions)
    is_inside = domain.reach(within) == 0
    on_boundary = generator.boundaries(within[is_inside], decisions[is_inside])
    # Far out, one column saturates the posteriors unless the others pull the other way.
    distant = [generator.scattered(_SCATTERED, 0, distance) for distance in _DISTANCES[2:6]]
    distant += [generator.scattered(_SCATTERED, distance, distance) for distance in _DISTANCES[2:6]]
    far = pd.concat(distant, ignore_index=True)
    generator.boundaries(far, generator.keep(far))
    affordable = _MOST_EXCURSION_CELLS // (30 * len(domain.columns) ** 2)
    typical = levels.iloc[:1]
    bases = pd.concat([typical, on_boundary]).iloc[: max(min(_MOST_BASES, affordable), 1)]
    if "posterior" not in generator.answers[0]:  # a base on a boundary may be a tie
        bases = typical
    values = generator.telling_values(bases.iloc[-1:])
    generator.excursions(bases, values)
    if domain.spans and affordable >= _LEVERS * len(_LEVER_PLACES):
        changes = {name: domain.changed(typical, name, cells) for name, cells in values.items()}
        levers = generator.levers(within[is_inside], decisions[is_inside])
        generator.balance(changes, levers)
        generator.balance(
            {name: domain.changed(typical, name, [np.nan]) for name in inputs}, levers
        )
    if inputs:
        generator.gaps(pd.concat([typical, surest]), inputs)
    rows = pd.concat(generator.rows, ignore_index=True)
    distinct = np.flatnonzero(~rows.duplicated().to_numpy())
    rows = rows.iloc[distinct].reset_index(drop=True)
    return Generated(domain, rows, of_rows(stacked(generator.answers), distinct))
