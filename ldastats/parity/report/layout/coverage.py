"""What an audit tried in each column and in which company, and what it did not try."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ldastats._messages import listing, plural
from ldastats._render.document import (
    Block,
    Bullets,
    Paragraph,
    Section,
)
from ldastats.parity.engine.domain import WITHHELD
from ldastats.parity.report.attention import cell
from ldastats.parity.report.cases import Json
from ldastats.parity.report.layout.blocks import aside, table

_MOST_COLUMNS = 12
_MOST_NAMES = 4
_BEYOND = {
    (True, True): "below, within and above its range",
    (True, False): "below and within its range",
    (False, True): "within and above its range",
    (False, False): "within its range",
}


class _Treatment(NamedTuple):
    """What columns share if they were treated alike."""

    kind: str
    reach: str
    missing: str


def _columns(case: Json) -> list[Json]:
    return list(case.get("search", {}).get("columns", ()))


def _names(columns: list[Json]) -> str:
    return listing((column["name"] for column in columns), _MOST_NAMES)


def _is_two_valued(column: Json) -> bool:
    """Whether it holds 0 and 1, or false and true."""
    return set(column.get("levels", ())) == {0, 1}


def _missing(column: Json) -> str:
    return "tried" if column["missing"] else "not tried"


def _column_row(column: Json) -> list[str]:
    if column["kind"] == "levels":
        known = f"levels {listing(column['levels'], _MOST_NAMES)}"
        if list(column["levels"]) == [WITHHELD]:
            known = "identifiers, which were replaced by a made-up one"
        values = plural(column["values"] - column["unseen"], "level")
        if column.get("made_up"):
            known = "free text, which was replaced by made-up text"
        if column["unseen"]:
            values += f", and {column['unseen']:,} unseen or respelt"
    else:
        known = f"{column['kind']}, {' to '.join(map(cell, column['range']))}"
        values = f"{plural(column['values'], 'value')}, {' to '.join(map(cell, column['tried']))}"
    return [column["name"], known, values, _missing(column)]


def _each_column(columns: list[Json]) -> list[Block]:
    titles = ["Column", "What it holds (ranges rounded)", "Values tried", "Missing value"]
    return table(titles, map(_column_row, columns), is_dense=True)


def _treatment(column: Json) -> _Treatment:
    if column["kind"] == "levels":
        reach = "with unseen or respelt levels" if column["unseen"] else "with no unseen level"
    else:
        (low, high), (least, most) = column["range"], column["tried"]
        reach = _BEYOND[least < low, most > high]
    return _Treatment(
        "free text" if column.get("made_up") else column["kind"], reach, _missing(column)
    )


def _groups_of_columns(columns: list[Json]) -> list[Block]:
    groups: dict[_Treatment, list[Json]] = {}
    for column in columns:
        groups.setdefault(_treatment(column), []).append(column)
    rows = []
    for treatment, group in groups.items():
        counts = [column["values"] for column in group]
        span = " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))
        values = f"{span} values, {treatment.reach}"
        rows.append([_names(group), treatment.kind, values, treatment.missing])
    titles = ["Columns", "What they hold", "Tried in each", "Missing value"]
    text = f"The appendix lists each of the {len(columns):,} columns."
    return [*table(titles, rows, is_dense=True), aside(text)]


def every_column(case: Json) -> Section:
    """The columns one by one, if the first page has them only in groups."""
    columns = _columns(case)
    blocks = _each_column(columns) if len(columns) > _MOST_COLUMNS else []
    return Section("What was tried in each column", blocks)


def _company(trials: list[Json]) -> str:
    rows: Counter[str] = Counter()
    changed: Counter[str] = Counter()
    for trial in trials:
        rows[trial["way"]] += trial["rows"]
        changed[trial["way"]] += trial["changed"]
    ways = [
        f"{way} ({changed[way]:,} of {count:,} changed)" if changed[way] else f"{way} ({count:,})"
        for way, count in rows.items()
    ]
    outcome = "" if changed.total() else " No answer changed."
    return f"Rows were scored again in Python: {', '.join(ways)}.{outcome}"


def tried(record: Json) -> Section:
    """The values of the generated rows, and the ways in which rows were scored again."""
    case = record["cases"][0]
    title = "What was tried"
    if "rows" not in case:
        text = "The release that made this report did not list that. The appendix has its checks."
        return Section(title, [Paragraph(text)])
    columns = _columns(case)
    blocks = _groups_of_columns(columns) if len(columns) > _MOST_COLUMNS else _each_column(columns)
    if columns:
        text = "Columns were varied singly and together."
        if case["search"]["constants"] and not record["recorded"]:
            constants = plural(case["search"]["constants"], "constant")
            text += f" The search drew on {constants} that it found in Python's code."
        blocks.append(Paragraph(text))
    if case["company"]["trials"]:
        blocks.append(Paragraph(_company(case["company"]["trials"])))
    return Section(title, blocks)


def _values_not_tried(case: Json, *, is_recorded: bool) -> Iterator[str]:
    columns = _columns(case)
    whole = [column for column in columns if column["kind"] == "whole numbers"]
    if whole:
        yield f"Fractions in {_names(whole)}, where only whole numbers were tried."
    free = [column for column in columns if column["name"] not in case["valid"]]
    closed = [column for column in free if column["kind"] == "levels" and not column["unseen"]]
    dummies = [
        column
        for column in closed
        if _is_two_valued(column) and not isinstance(column["levels"][0], bool)
    ]
    if dummies:
        yield f"Values other than 0 and 1 in {_names(dummies)}."
    reason = ": the recording has no such row" if is_recorded else ""
    if without_unseen := [column for column in closed if not _is_two_valued(column)]:
        yield f"An unseen level in {_names(without_unseen)}{reason}."
    if without_gaps := [column for column in free if not column["missing"]]:
        yield f"A missing value in {_names(without_gaps)}{reason}."
    yield (
        "Infinities, values between or beyond those tried, and rare patterns of many cells. The "
        "search is a sample, not proof."
    )
    if "altered" not in case["rows"]:
        yield "Rows just beside the given ones, with the relations that their columns have."
    yield "A table with no rows, or with columns of other types than the given ones."
    yield "Any other column. Those that neither side needs are dropped before the search."


def _limits_of_the_search(record: Json) -> Iterator[str]:
    case = record["cases"][0]
    search = case["search"]
    yield from _values_not_tried(case, is_recorded=record["recorded"])
    if record["recorded"] and search["constants"]:
        yield (
            "R's answers at any constant in Python's code that the recording lacks. Only a jump in "
            "Python's answer was looked for there."
        )
    if case["is_refit"] and case["data"]["formula"]:
        yield "R's own coding of the generated rows: it got their predictors from Python's formula."
    if search["overflows"]:
        yield (
            f"R's own answer for {plural(search['overflows'], 'generated row')}, where its "
            "arithmetic overflows. Python had to give the limit that R tends to, or no answer."
        )
    if search["unknown"]:
        yield (
            f"{plural(search['unknown'], 'generated row')} in batches that Python refused, which "
            "were too many to try one by one."
        )


def _limits_of_the_rows(record: Json) -> Iterator[str]:
    case = record["cases"][0]
    if case["valid"]:
        names = listing(case["valid"], _MOST_NAMES)
        yield f"Values of {names} that the user did not declare valid, and missing values there."
    if case["search"]["done"]:
        yield from _limits_of_the_search(record)
    elif not case["search"]["why_not"]:
        yield "Rows other than the given ones: the search could not be finished."
    if not case["can_run"]:
        yield (
            "The constants in the code that made the scores, and whether a row's score depends on "
            "the other rows: the audit cannot run that code."
        )
    for need in case["company"]["needs"]:
        yield f"Other ways of calling it. {need}"


def not_tried(record: Json) -> Section:
    """All that the verdict does not cover."""
    items = list(_limits_of_the_rows(record)) if "rows" in record["cases"][0] else []
    return Section("What was not tried or compared", [Bullets([*items, *record["not_compared"]])])
