"""The numbers, texts and dates in a scorer's own code, since that is where its mistakes are."""

import datetime
import numbers
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType

import numpy as np
import pandas as pd

from ldastats._data.formula import tree
from ldastats.models import Results

# The code of these is nobody's port, so only the user's values and functions within them are read.
_LIBRARIES = frozenset(
    (
        *sys.stdlib_module_names,
        *("numpy", "pandas", "scipy", "sklearn", "statsmodels", "patsy", "formulaic", "joblib"),
        *("polars", "pyarrow", "duckdb", "dask", "matplotlib", "pytest", "_pytest", "ldastats"),
        *("_duckdb", "psycopg", "psycopg2", "psycopg_binary"),
    )
) - {"__main__"}
_MOST_OBJECTS = 20_000
_LARGEST_COLLECTION = 100  # anything larger is data
_SAMPLE_OF_A_COLLECTION = 5
_MOST_OF_A_KIND = 60
_MOST_DIGITS = 9  # a number with more was computed, as a coefficient is
_DIGITS_OF_A_CODE = 4
_LONGEST_LEVEL = 40
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?")
_QUOTED = re.compile(r"'([^'\n]*)'|\"([^\"\n]*)\"")
# The parts of a regular expression, or of a pattern of SQL's LIKE, with what stands in for each.
_STAND_INS = (
    (r"\(\?[a-z]*[:)]|\(\?P<\w+>|\\[bBAZ]|^\^|\$$", ""),
    (r"\\d|\[\[:digit:]]|\[\\d[^]]*]", "0"),
    (r"\\s|\[\[:space:]]|\[\\s[^]]*]", " "),
    (r"\\[wSD]|\[\[:alpha:]]|\[\\w[^]]*]|(?<!\\)\.|%", "x"),
    (r"\[\^[^]]*]", "~"),
    (r"\[(.)[^]]*]", r"\1"),
    (r"(.)\{(\d\d?)[,\d]*}", lambda part: part[1] * int(part[2])),
    (r"(?<!\\)[*+?]", ""),
)


@dataclass(frozen=True)
class Constants:
    """What some code names. `has_a_fit` says that it holds a model that was fitted in Python."""

    numbers: tuple[float, ...] = ()
    texts: tuple[str, ...] = ()
    dates: tuple[pd.Timestamp, ...] = ()
    has_a_fit: bool = False

    def __or__(self, other: "Constants") -> "Constants":
        return Constants(
            tuple(dict.fromkeys(self.numbers + other.numbers)),
            tuple(dict.fromkeys(self.texts + other.texts)),
            tuple(dict.fromkeys(self.dates + other.dates)),
            self.has_a_fit or other.has_a_fit,
        )

    def without_cells_of(self, rows: pd.DataFrame) -> "Constants":
        """Without any long number that is a cell of these rows: a scorer may hold a few."""
        cells = rows.select_dtypes("number").to_numpy(float, na_value=np.nan)
        is_cell = np.isin(self.numbers, cells)
        pairs = zip(self.numbers, is_cell, strict=True)
        kept = [
            number
            for number, found in pairs
            if not found or significant_digits(number) <= _DIGITS_OF_A_CODE
        ]
        return replace(self, numbers=tuple(kept))

    def without_words(self) -> "Constants":
        """Without any text that has a letter, and so might be a password."""
        kept = [text for text in self.texts if not any(map(str.isalpha, text))]
        return replace(self, texts=tuple(kept))

    @property
    def levels(self) -> tuple[str, ...]:
        """The texts that could be a level of some column."""
        texts = dict.fromkeys([*self.texts, *chain.from_iterable(map(_matches_of, self.texts))])
        short = [text for text in texts if len(text) <= _LONGEST_LEVEL and text.isprintable()]
        return tuple(short[: 3 * _MOST_OF_A_KIND])


def _matches_of(pattern: str) -> list[str]:
    """Texts that would match, if this were a pattern: one for each of its alternatives."""
    if len(pattern) > 3 * _LONGEST_LEVEL:
        return []
    for part, stand_in in _STAND_INS:
        pattern = re.sub(part, stand_in, pattern)
    groups = [group.split("|") for group in re.split(r"(?<!\\)[()]", pattern)]
    turns = range(max(map(len, groups)))
    matches = ["".join(group[turn % len(group)] for group in groups) for turn in turns]
    return [match.strip("^$").replace("\\", "") for match in matches]


def significant_digits(number: float) -> int:
    """How many digits it takes to write a number."""
    return len(np.format_float_scientific(abs(number)).partition("e")[0].replace(".", ""))


def constants_at_work(scorer: object, call: Callable[[], object]) -> Constants:
    """What a scorer holds while `call` runs it, such as a list that it reads from a file.

    Its tables and long lists are sampled too. All of that may be private, so is never recorded.
    """
    held = [scorer]

    def watch(frame: FrameType, event: str, returned: object) -> None:
        if event == "return" and _is_the_users(frame):
            held.extend(frame.f_locals.values())
        elif event == "return" and frame.f_back is not None and _is_the_users(frame.f_back):
            held.append(returned)

    profiler = sys.getprofile()
    sys.setprofile(watch)
    try:
        call()
    finally:
        sys.setprofile(profiler)
    return constants_in(*held, sample=_SAMPLE_OF_A_COLLECTION)


def _is_the_users(frame: FrameType) -> bool:
    return _package(frame.f_globals.get("__name__")) not in _LIBRARIES


def constants_in(*scorers: object, sample: int = 0) -> Constants:
    """The constants of functions, estimators or texts, and of all that they refer to.

    Nothing is run, and a library's code is not read. Of a table or a long list, only the first
    `sample` entries are.
    """
    values: list[object] = []
    has_a_fit = False
    waiting = deque(scorers)
    seen: dict[int, object] = {}
    while waiting and len(seen) < _MOST_OBJECTS:
        item = waiting.popleft()
        if id(item) in seen:
            continue
        seen[id(item)] = item  # which keeps it alive, so that its id stays its own
        has_a_fit |= _is_a_fit(item)
        if isinstance(item, str):
            values += _within_text(item)
        elif isinstance(item, numbers.Number | datetime.date | np.datetime64):
            values.append(item)
        else:
            waiting.extend(_referred_to_by(item, sample))
    texts = tuple(dict.fromkeys(str(value) for value in values if isinstance(value, str)))
    return Constants(_numbers_among(values), texts, _dates_among(values), has_a_fit)


def _numbers_among(values: Iterable[object]) -> tuple[float, ...]:
    """Those that a person would have typed, the shortest first."""
    typed: dict[float, None] = {}
    for value in values:
        with suppress(TypeError, OverflowError):  # such as a complex number
            if isinstance(value, numbers.Number) and np.isfinite(number := float(value)):  # type: ignore[arg-type]
                typed[number + 0.0] = None
    short = [number for number in typed if significant_digits(number) <= _MOST_DIGITS]
    return tuple(sorted(short, key=significant_digits)[:_MOST_OF_A_KIND])


def _dates_among(values: Iterable[object]) -> tuple[pd.Timestamp, ...]:
    dates: dict[pd.Timestamp, None] = {}
    for value in values:
        is_written = isinstance(value, str) and _DATE.fullmatch(value)
        if is_written or isinstance(value, datetime.date | np.datetime64):
            with suppress(ValueError):
                dates[pd.Timestamp(value).tz_localize(None)] = None
    return tuple(date for date in dates if date is not pd.NaT)[:_MOST_OF_A_KIND]


def _within_text(text: str) -> list[object]:
    """A text, and in case it is a query or a formula, the constants that are written in it."""
    quoted = [single or double for single, double in _QUOTED.findall(text)]
    written = map(float, _NUMBER.findall(_DATE.sub(" ", text)))
    return [text, *quoted, *_DATE.findall(text), *written]


def _package(module: object) -> str:
    return str(module).partition(".")[0]


def _is_a_fit(item: object) -> bool:
    if isinstance(item, Results):
        counterpart = item.counterpart()
        return counterpart is None or counterpart.options is not None
    return _package(type(item).__module__) in ("sklearn", "statsmodels", "ldastats") and (
        type(item).__name__.endswith("ResultsWrapper") or hasattr(type(item), "predict")
    )


def _referred_to_by(item: object, sample: int) -> Iterable[object]:
    """The objects that are one step away from this one."""
    if isinstance(item, FunctionType):
        return _of_function(item)
    if isinstance(item, CodeType):
        return item.co_consts
    if isinstance(item, MethodType):
        return (item.__func__, item.__self__)
    if isinstance(item, partial):
        return (item.func, item.args, item.keywords)
    if isinstance(item, property):
        return (item.fget,)
    if isinstance(item, staticmethod | classmethod):
        return (item.__func__,)
    if isinstance(item, Results):
        return _of_formula(item)
    if isinstance(item, Mapping | list | tuple | set | frozenset | range):
        return _entries(item, None if len(item) <= _LARGEST_COLLECTION else sample)
    if isinstance(item, np.ndarray | pd.Series | pd.Index | pd.DataFrame):
        cells = item if item.size <= _LARGEST_COLLECTION else item[:sample]
        return np.ravel(cells)[:_LARGEST_COLLECTION].tolist()
    return () if isinstance(item, ModuleType) else _of_object(item)


def _entries(collection: Iterable[object], most: int | None) -> list[object]:
    if isinstance(collection, Mapping):
        return [*islice(collection, most), *islice(collection.values(), most)]
    if isinstance(collection, set | frozenset) and most != 0:
        collection = sorted(collection, key=repr)  # its own order changes from run to run
    return [*islice(collection, most)]


def _names_in(code: CodeType) -> list[str]:
    inner = (part for part in code.co_consts if isinstance(part, CodeType))
    return [*code.co_names, *(name for part in inner for name in _names_in(part))]


def _of_function(function: FunctionType) -> Iterator[object]:
    referred_to = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that has no value yet
            referred_to.append(cell.cell_contents)
    names = []
    if _package(function.__globals__.get("__name__")) not in _LIBRARIES:
        yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
        names = _names_in(function.__code__)
    for value in (*referred_to, *map(function.__globals__.get, names)):
        yield value
        if isinstance(value, ModuleType) and _package(value.__name__) not in _LIBRARIES:
            yield from map(vars(value).get, names)


def _of_formula(results: Results) -> Iterator[object]:
    for variable in results.fit_record.schema.design.variables:
        nodes = tree.walk(variable.written)
        yield from (node.value for node in nodes if isinstance(node, tree.Constant))


def _of_object(item: object) -> Iterator[object]:
    """The attributes of an object or a class of the user's, or the settings of an estimator."""
    kind = item if isinstance(item, type) else type(item)
    attributes = getattr(item, "__dict__", None) or {}
    if _package(kind.__module__) not in _LIBRARIES or kind.__name__ == "SimpleNamespace":
        yield from (value for name, value in attributes.items() if not name.endswith("__"))
        yield from (attributes.get("__call__"), attributes.get("__init__"))
        yield from kind.__mro__
    elif _package(kind.__module__) == "sklearn" and kind is not item:
        yield from (value for name, value in attributes.items() if not name.endswith("_"))
    elif callable(item) and kind is not item:  # a wrapper, as from np.vectorize or functools.cache
        yield attributes.get("__wrapped__")
