"""The kinds of row that a search makes from the domain alone, without running either side."""

from collections.abc import Mapping, Sequence
from itertools import combinations, islice, permutations, product
from math import prod

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats.parity.engine.constants import Constants
from ldastats.parity.engine.domain import Choices, Domain, Span, copies_of, rounded
from ldastats.parity.engine.text_values import random_stretch, related_texts
from ldastats.parity.engine.values import spaced_dates

_NEAR_CONSTANTS = 300
_MOST_CROSSED = 1800
_REPEATED_READINGS = 12
_CORNERS = 32
_ROWS_WITH_A_GAP = 300
_MOST_COMBINATIONS = 24
_MOST_EQUAL_PAIRS = 200
_MOST_COLUMNS_IN_SUMS = 9
_MOST_SUMS = 2000
_SHORTEST_SERIES = 4
_ROWS_OF_SERIES = 600
_MOST_DATE_PAIRS = 6
_MOST_TEXT_PAIRS = 30
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
# Each part of the search has about so many cells, so wide rows get fewer values in each column.
_CELLS = 600_000


def as_objects(levels: Sequence[object]) -> Array:
    """Levels as an array, in which a tuple stays one level."""
    return np.fromiter(levels, object, len(levels))


def in_turn(values: Mapping[str, Array], most: int) -> dict[str, Array]:
    """The first values of each column, about so many in all."""
    longest = max(map(len, values.values()), default=0)
    sizes = np.array([len(cells) for cells in values.values()])
    affordable = [count for count in range(longest + 1) if np.minimum(sizes, count).sum() <= most]
    return {name: cells[: affordable[-1]] for name, cells in values.items()}


def _are_alike(one: Span | Choices, other: Span | Choices) -> bool:
    if isinstance(one, Choices) and isinstance(other, Choices):
        return one.typical in other.levels and other.typical in one.levels
    if isinstance(one, Choices) or isinstance(other, Choices) or one.dates or other.dates:
        return False
    return one.low <= other.typical <= one.high and other.low <= one.typical <= other.high


class RowMaker:
    """Makes seeded, coded rows. `affordable` is about as many as a part of the search has."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.random = np.random.default_rng(0)
        self.affordable = _CELLS // len(domain.columns)

    def _at_places(self, places: Array) -> pd.DataFrame:
        """Rows at these places in each range, where 0 and 1 are its ends, with random levels."""
        columns: dict[str, Array] = {
            name: span.low + span.width * places[:, position]
            for position, (name, span) in enumerate(self.domain.spans.items())
        }
        return self.domain.frame(columns | self._random_levels(len(places)))

    def _random_levels(self, count: int) -> dict[str, Array]:
        return {
            name: as_objects(each.levels)[self.random.integers(len(each.levels), size=count)]
            for name, each in self.domain.choices.items()
        }

    def scattered(self, count: int, below: float = 0, above: float = 0) -> pd.DataFrame:
        """Random rows, up to so many ranges below and above each range."""
        shape = (count, len(self.domain.spans))
        return self._at_places(self.random.uniform(-below, 1 + above, shape))

    def corners(self) -> pd.DataFrame:
        """Rows with every number at one end of its range, and the same a range further out."""
        columns = len(self.domain.spans)
        if 2**columns <= _CORNERS:
            ends = (np.arange(2**columns)[:, None] >> np.arange(columns)) & 1
        else:
            ends = self.random.integers(2, size=(_CORNERS, columns))
            ends[:2] = [[0], [1]]
        return self._at_places(np.vstack([ends, 3 * ends - 1]).astype(float))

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
        values = {name: as_objects(each.levels) for name, each in self.domain.choices.items()}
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
        count = min(_NEAR_CONSTANTS, self.affordable // 20)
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
            values = span.tidy(
                rounded(span.low + span.width * self.random.random(_REPEATED_READINGS), 4)
            )
            rows = self.domain.changed(bases[:1], name, values)
            for other, its in spans.items():
                if its.low <= span.typical <= its.high and not its.dates and not span.dates:
                    rows[other] = its.tidy(values)
            parts.append(rows)
        return parts

    def sums(self, base: pd.DataFrame) -> pd.DataFrame:
        """Rows in which one column of numbers adds or subtracts a few others, as accounts do."""
        spans = {name: span for name, span in self.domain.spans.items() if not span.dates}
        names = list(spans)
        # Related columns stand together, so neighbours come first.
        groups = [
            tuple(names[start : start + size])
            for size in (3, 4)
            for start in range(len(names) - size + 1)
        ]
        if len(names) <= _MOST_COLUMNS_IN_SUMS:
            groups += [*combinations(names, 3), *combinations(names, 4)]
        possible = (
            (total, dict(zip((name for name in group if name != total), signs, strict=True)))
            for group in dict.fromkeys(groups)
            for total in (group if len(group) == 3 else group[-1:])
            for signs in product((1, -1), repeat=len(group) - 1)
        )
        chosen = list(islice(possible, min(_MOST_SUMS, self.affordable // 20)))
        columns = copies_of(base, len(chosen))
        for row, (total, signs) in enumerate(chosen):
            for name in signs:
                place = self.random.random()
                columns[name][row] = np.round(spans[name].low + spans[name].width * place)
            columns[total][row] = sum(sign * columns[name][row] for name, sign in signs.items())
        return self.domain.frame(columns)

    def _like_columns(self) -> list[list[str]]:
        """Groups of columns with one range or one set of levels, such as monthly balances."""
        columns = self.domain.columns
        groups: list[list[str]] = []
        for name, described in columns.items():
            own = next((each for each in groups if _are_alike(described, columns[each[-1]])), [])
            if not own:
                groups.append(own)
            own.append(name)
        return [names for names in groups if len(names) >= _SHORTEST_SERIES]

    def _series(self, described: Span | Choices, length: int) -> Array:
        """Values for some like columns, in one of the patterns that a rule may look for."""
        random = self.random
        if isinstance(described, Span):
            values = rounded(described.low + described.width * random.random(length), 4)
        else:
            values = random.choice(as_objects(described.levels), length)
        start, end = random_stretch(length, random)
        patterns = ["equal", "few", "repeating"]
        patterns += ["sorted", "sorted", "even steps"] if isinstance(described, Span) else []
        match random.choice(patterns):
            case "equal":
                values[:] = values[0]
            case "few":
                values = random.choice(values[: random.integers(2, 4)], length)
            case "repeating":
                values = np.resize(values[: max(start, 2)], length)
            case "sorted":
                values[start:end] = np.sort(values[start:end])
            case "even steps" if isinstance(described, Span):
                steps = np.arange(length) * (1 if described.is_whole else described.width / 20)
                first = random.choice([described.low, values[0], described.high - steps[-1]])
                values = first + steps
        return values[:: random.choice([1, -1])]

    def series(self, base: pd.DataFrame) -> pd.DataFrame:
        """Rows in which each group of like columns rises, falls, repeats or has a few values."""
        groups = self._like_columns()
        count = min(_ROWS_OF_SERIES, self.affordable // 20) if groups else 0
        columns = copies_of(base, count)
        for names in groups:
            rows = [self._series(self.domain.columns[names[0]], len(names)) for _ in range(count)]
            columns.update(zip(names, np.transpose(rows), strict=False))
        return self.domain.frame(columns)

    def text_pairs(self, base: pd.DataFrame, names: Sequence[str]) -> list[pd.DataFrame]:
        """Rows in which two of these columns of text are alike, in whole or at their ends."""
        choices = self.domain.choices
        parts = []
        for first, second in islice(permutations(names, 2), _MOST_TEXT_PAIRS):
            own = [str(level) for level in choices[first].levels]
            examples = dict.fromkeys([own[0], max(own, key=len)])  # the longest has most items
            other = str(choices[second].typical)
            pairs = [pair for text in examples for pair in related_texts(text, other)]
            firsts, seconds = zip(*pairs, strict=True)
            rows = self.domain.changed(base, second, seconds)
            parts.append(rows.assign(**{first: self.domain.column(first, firsts)}))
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
        """The base rows with each column missing in turn, and with several missing.

        Other values may make a gap not matter, as in `a > 2 | b < 90`, so random rows get one too.
        """
        names = [name for name in self.domain.columns if name not in self.domain.promised]
        parts = self.excursions(bases, dict.fromkeys(names, np.array([np.nan])))
        for some in (names[:2], names[-2:], names):
            missing = {name: self.domain.column(name, [np.nan]) for name in some}
            parts.append(bases[:1].reset_index(drop=True).assign(**missing))
        rows = self.scattered(min(_ROWS_WITH_A_GAP, self.affordable // 100), 0.2, 0.2)
        for place, name in enumerate(names[: len(rows)]):
            parts.append(self.domain.changed(rows[place :: len(names)], name, [np.nan]))
        return parts

    def crossed(self, base: pd.DataFrame, named: Mapping[str, Array]) -> list[pd.DataFrame]:
        """Each of the code's constants that lies near the data, at each combination of levels."""
        bases = self.level_combinations(base)
        spans = self.domain.spans
        near = {name: values[spans[name].beyond(values) <= 1] for name, values in named.items()}
        most = min(self.affordable // 4, _MOST_CROSSED) // len(bases)
        return self.excursions(bases, in_turn(near, most)) if len(bases) > 1 else []
