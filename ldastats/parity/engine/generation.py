"""Making seeded rows that the user's own rows may never reach. Only the reference is run here."""

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats.parity.engine.answers import NO_CLASS, Answers, has_answer, of_rows, stacked
from ldastats.parity.engine.domain import Domain
from ldastats.parity.engine.policy import Policy
from ldastats.parity.engine.running import Runner
from ldastats.parity.engine.sides import Generated, ScoresRows

# How far beyond a column's range to go, in ranges.
_DISTANCES = (0.02, 0.2, 1, 3, 10, 100, 1000)
_WITHIN = 100
_SCATTERED = 20
_CORNERS = 32
_PAIRS = 16
_SECTIONS = 12
_ROUNDS = 6
_MOST_BASES = 3
_MOST_EXCURSION_CELLS = 3_000_000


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
        The first round's are returned, as rows at which no posterior has saturated.
        """
        pairs = self._pairs(decisions)
        names = list(self.domain.spans)
        if not len(pairs) or not names:
            return rows.iloc[:0]
        starts = rows.iloc[pairs[:, 0]].reset_index(drop=True)
        near = starts[names].to_numpy(float)
        far = rows.iloc[pairs[:, 1]][names].to_numpy(float)
        steps = np.linspace(0, 1, _SECTIONS + 1)[None, :, None]
        each_pair = np.arange(len(pairs))
        for _ in range(_ROUNDS):
            points = near[:, None] + steps * (far - near)[:, None]
            line = starts.iloc[np.repeat(each_pair, _SECTIONS + 1)].reset_index(drop=True)
            cells = dict(zip(names, points.reshape(-1, len(names)).T, strict=True))
            line = self.domain.frame({**dict(line.items()), **cells})
            answers, decided = self.run(line)
            along = decided.reshape(len(pairs), -1)
            crossing = np.maximum(np.argmax(along != along[:, :1], axis=1), 1)
            near, far = points[each_pair, crossing - 1], points[each_pair, crossing]
            after = each_pair * (_SECTIONS + 1) + crossing
            ladder = np.concatenate([after - 1, after])
            self.rows.append(line.iloc[ladder])
            self.answers.append(of_rows(answers, ladder))
        return line.iloc[after]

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

    def excursions(self, bases: pd.DataFrame) -> None:
        """Move each column of each base row along its range, beyond it, and to each level."""
        domain = self.domain
        parts = []
        for name, span in domain.spans.items():
            beyond = span.width * np.array(_DISTANCES)
            # Towards 0 from above, as well as past it: a floor may lie there, before a logarithm.
            small = [span.low / 2, span.low / 20, 0.0] if span.low > 0 else []
            inside = [span.low, span.high, *([0.0] if span.low < 0 < span.high else [])]
            values = np.concatenate([inside, span.high + beyond, small, span.low - beyond])
            parts.append(domain.changed(bases, name, values))
        parts += [domain.changed(bases, name, each.levels) for name, each in domain.choices.items()]
        rows = pd.concat(parts, ignore_index=True)
        # The nearest come first, so that a scorer which refuses the furthest is soon found out.
        self.keep(rows.iloc[np.argsort(domain.reach(rows), kind="stable")])

    def gaps(self, base: pd.DataFrame, names: list[str]) -> None:
        """The base row with each column missing in turn."""
        if names:
            parts = [self.domain.changed(base, name, [np.nan]) for name in names]
            self.keep(pd.concat(parts, ignore_index=True))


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
    is_inside = domain.reach(within) == 0
    on_boundary = generator.boundaries(within[is_inside], decisions[is_inside])
    # Far out, one column saturates the posteriors unless the others pull the other way.
    distant = [generator.scattered(_SCATTERED, 0, distance) for distance in _DISTANCES[2:6]]
    distant += [generator.scattered(_SCATTERED, distance, distance) for distance in _DISTANCES[2:6]]
    far = pd.concat(distant, ignore_index=True)
    generator.boundaries(far, generator.keep(far))
    affordable = _MOST_EXCURSION_CELLS // (20 * len(domain.columns) ** 2)
    bases = pd.concat([levels.iloc[:1], on_boundary]).iloc[: max(min(_MOST_BASES, affordable), 1)]
    generator.excursions(bases)
    generator.gaps(levels.iloc[:1], inputs)
    rows = pd.concat(generator.rows, ignore_index=True)
    distinct = np.flatnonzero(~rows.duplicated().to_numpy())
    rows = rows.iloc[distinct].reset_index(drop=True)
    return Generated(domain, rows, of_rows(stacked(generator.answers), distinct))
