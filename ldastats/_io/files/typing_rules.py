"""The one place that decides what a column holds: from the whole file, or from a fitted model."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from ldastats._data.assembly import no_rows
from ldastats._data.columns import ColumnKind
from ldastats._data.doubts import check_level_limit, check_levels
from ldastats._data.levels import Levels
from ldastats._data.reading import Code, Reading
from ldastats._io.files.cells import (
    Cell,
    Marks,
    NumberStyle,
    exact_values,
    looks_numeric,
    marks_of,
    spelling,
    truth_value,
)
from ldastats._io.files.column_types import ColumnType
from ldastats._io.files.data_file import DataFile, Survey
from ldastats._io.files.doubts import check_codes, check_mark
from ldastats._io.files.survey import ColumnSurvey
from ldastats._io.files.table import FileTable
from ldastats._messages import listing
from ldastats.exceptions import InputError, Note, Option

# What a fit does with a column. It is the response; is declared categorical; is declared numeric;
# is a predictor as it stands; or is used only inside an expression. Or there is no fit yet, and
# its role is unknown.
Role: TypeAlias = Literal["classes", "levels", "numbers", "predictor", "input", "unknown"]

_FEW_NUMBERS = 5
_NUMBER_REMEDY = (
    "Correct such cells, mark them missing with --na, set --decimal, --thousands or --skip, or "
    "declare the column with --categorical."
)


@dataclass(frozen=True)
class TrainingTypes:
    """The types of a fit's columns, what the model must remember, and the survey behind them."""

    types: dict[str, ColumnType]
    reading: Reading
    survey: Survey


def types_for_fitting(
    file: DataFile,
    roles: Mapping[str, Role],
    na: Sequence[str] = (),
    not_na: Sequence[str] = (),
    *,
    expects_unlabelled: bool = False,
    keeps_gaps: bool = False,
) -> TrainingTypes:
    """Survey the file, and give each column its type.

    With `expects_unlabelled`, it is no surprise if many rows have no class. If the model
    `keeps_gaps`, a cell counts even if its row is not complete.
    """
    table = file.table
    labelled = [name for name, role in roles.items() if role in ("classes", "levels")]
    unknown = [name for name, role in roles.items() if role == "unknown"]
    marks = {name: _marks(table, name, na, not_na if name in labelled else ()) for name in roles}
    survey = file.survey(marks, labelled, by_column=bool(unknown) or keeps_gaps)
    if not_na and (texts := [name for name in unknown if survey.columns[name].kind == "text"]):
        labelled += texts
        marks |= {name: _marks(table, name, na, not_na) for name in texts}
        survey = file.survey(marks, labelled, by_column=True)
    if not survey.complete_rows:
        raise no_rows(survey.rows, [name for name in roles if survey.columns[name].is_empty])
    types = {}
    value_labels: list[tuple[str, Code, str]] = []
    measured_codes: list[tuple[str, Code]] = []
    for name, role in roles.items():
        column = survey.columns[name]
        types[name] = replace(_decide(table, name, role, column), marks=marks[name])
        if name in table.value_labels and types[name].kind == "label":
            labels = _distinct_labels(table.value_labels[name])
            value_labels += [(name, code, label) for code, label in labels.items()]
        if types[name].kind == "number":
            codes = filter(column.counts.get, table.value_labels.get(name, ()))
            measured_codes += [(name, code) for code in codes]
        elif name in labelled or column.kind == "text":
            by_size = role in ("classes", "unknown") and not expects_unlabelled
            declared = name in labelled or name in unknown
            for mark in sorted(column.marks_seen.keys() & set(table.usual_marks) - {*na, "", "."}):
                table.note(check_mark(name, mark, column, by_size=by_size, declared=declared))
    if na and (unknown or keeps_gaps or survey.complete_rows < survey.rows):
        table.note(Note(f"Read any {listing(na)} as missing."))
    elif na:
        table.note(Note(f"--na changed nothing: no cell of the model's columns is {listing(na)}."))
    reading = Reading(
        marks=tuple(na),
        kept_marks=tuple((name, mark) for name in labelled for mark in not_na),
        value_labels=tuple(value_labels),
        thousands=table.number_style.thousands or "",
        decimal=file.source.options.decimal or "",
        measured_codes=tuple(measured_codes),
        variable_labels=tuple(table.variable_labels.items()),
    ).of_columns(roles)
    return TrainingTypes(types, reading, survey)


def types_for_scoring(
    file: DataFile,
    kinds: Mapping[str, ColumnKind | None],
    levels: Mapping[str, Sequence[str]],
    reading: Reading,
    na: Sequence[str] = (),
) -> dict[str, ColumnType]:
    """Give each column the type that it had in the fit. `levels` are the model's text levels."""
    table = file.table
    table.read_numbers_as(reading)
    types = {}
    unknown = {}
    for name, kind in kinds.items():
        known = levels.get(name, ())
        kept = [*known, *(mark for column, mark in reading.kept_marks if column == name)]
        marks = _marks(table, name, na, kept, reading.marks)
        if kind is None:
            unknown[name] = marks
        elif kind == "text":
            types[name] = replace(_known_type(table, name, known, reading), marks=marks)
        else:
            types[name] = ColumnType(kind, marks, takes_truth_values=True)
    if unknown:  # an old model may not say, and then the file is read as a fit would read it
        for name, column in file.survey(unknown, ()).columns.items():
            types[name] = replace(_decide(table, name, "input", column), marks=unknown[name])
    for name, kind in kinds.items():
        if kind == "number" and name not in (file.source.options.numeric or ()):
            _check_new_codes(file, name, types[name].marks, reading)
    return {name: types[name] for name in kinds}


def _check_new_codes(file: DataFile, name: str, marks: Marks, reading: Reading) -> None:
    """Refuse to score a labelled code that a fit would refuse, unless the model's fit had it."""
    labels = file.table.value_labels.get(name)
    if labels:
        accepted = [code for column, code in reading.measured_codes if column == name]
        check_codes(name, labels, file.survey({name: marks}, ()).columns[name], accepted)


def types_for_copying(
    file: DataFile, names: Sequence[str], as_values: bool
) -> dict[str, ColumnType]:
    """Types that lose nothing. With `as_values`, text that can be numbers is numbers."""
    table = file.table
    if table.is_typed or not as_values or not names:
        return {
            name: ColumnType("value", labels=dict(table.value_labels.get(name, {}).items()))
            for name in names
        }
    marks = _marks(table, "", (), ())
    cells: dict[str, set[Cell]] = {name: set() for name in names}
    for frame in file.stored_parts(dict.fromkeys(names, marks), names):
        for name in names:
            cells[name].update(file.unmarked(frame[name], marks).dropna().unique().tolist())
    types = {}
    for name in names:
        values = exact_values(cells[name], table.number_style) or {}
        types[name] = ColumnType("value", marks, values)
    return types


def _marks(
    table: FileTable,
    name: str,
    given: Collection[str],
    kept: Collection[str],
    remembered: Collection[str] = (),
) -> Marks:
    """A column's marks. A label names its code too. Only a `given` mark overrules a `kept` one."""
    labels = table.value_labels.get(name, {})
    kept_texts = {*kept, *(spelling(code) for code, label in labels.items() if label in kept)}
    texts = {*table.usual_marks, *remembered} - kept_texts | {*given}
    texts |= {spelling(code) for code, label in labels.items() if label in texts}
    return marks_of(frozenset(texts), table.number_style)


def _decide(table: FileTable, name: str, role: Role, column: ColumnSurvey) -> ColumnType:
    """The type of one column of training data."""
    if role == "numbers":
        return ColumnType("number", takes_truth_values=column.kind == "logical")
    if _is_coded_factor(table, name, role, column):
        return _coded_type(table.value_labels[name], column)
    if column.categories is not None:
        order = pd.CategoricalDtype(list(column.counts), column.categories.ordered)
        return ColumnType("value", categories=order)
    if role in ("classes", "levels"):
        return _label_type(table, name, role, column)
    if column.kind == "text":
        return _text_type(table, name, role, column)
    if column.kind == "other":
        return ColumnType("value")
    if column.kind == "number" and table.is_typed and column.is_stored_as_text:
        if role == "unknown" and _may_be_codes(column):
            return ColumnType("label")
        if role == "predictor":
            _check_not_codes(name, column)
        table.note(Note(f"Column {name!r} is stored as text, and was read as numbers."))
    return ColumnType(column.kind)


def _may_be_codes(column: ColumnSurvey) -> bool:
    is_whole = all(spelling(cell).strip().isdecimal() for cell in column.used_cells)
    return is_whole and not column.is_all_ones and not column.has_too_many_cells


def _check_not_codes(name: str, column: ColumnSurvey) -> None:
    """Refuse whole numbers that a typed file holds as text, as it would hold codes such as 007."""
    if _may_be_codes(column):
        raise InputError(
            f"Column {name!r} holds whole numbers as text, so they may be codes.",
            ("Say which, with ", Option("categorical", name), " or ", Option("numeric", name), "."),
            column=name,
        )


def _is_coded_factor(table: FileTable, name: str, role: Role, column: ColumnSurvey) -> bool:
    """Whether to read codes as their labels. A predictor needs a label on every value."""
    labels = table.value_labels.get(name, {})
    in_use = [f"{spelling(code)} = {labels[code]}" for code in labels if column.counts.get(code)]
    if not in_use:
        return False
    if role in ("classes", "levels") or column.is_stored_as_text:
        return True
    if len(in_use) == len(column.used_cells):
        problem = f"Column {name!r} has a label for each of its values, so is a factor."
        table.note(
            Note(problem, "To use its codes as numbers, name it with --numeric.", column=name)
        )
        return True
    check_codes(name, labels, column)
    problem = (
        f"Column {name!r} has labels for only some values ({listing(in_use, 4)}), so is read as "
        "numbers."
    )
    table.note(Note(problem, column=name))
    return False


def _coded_type(value_labels: Mapping[Code, str], column: ColumnSurvey) -> ColumnType:
    """Labels in the order of their codes. A code that has no label stands for itself."""
    codes = sorted(cell for cell in column.counts if isinstance(cell, str | int | float))
    unlabelled = {code: spelling(code) for code in codes if code not in value_labels}
    labels = _distinct_labels({**value_labels, **unlabelled})
    order = pd.CategoricalDtype([labels[code] for code in codes])
    return ColumnType("label", labels=dict(labels.items()), categories=order)


def _distinct_labels(labels: Mapping[Code, str]) -> dict[Code, str]:
    """Keep codes that share a label apart, as 'other (2)' and 'other (3)'."""
    uses = Counter(labels.values())
    return {
        code: label if uses[label] == 1 else f"{label} ({spelling(code)})"
        for code, label in labels.items()
    }


def _label_type(table: FileTable, name: str, role: Role, column: ColumnSurvey) -> ColumnType:
    """Classes or declared levels. Text becomes numbers only if no spelling is lost."""
    if column.has_too_many_cells:
        if role == "levels":
            check_level_limit(_levels(name, column))
        return ColumnType("value")  # which the model refuses as classes, in its own words
    cells = column.used_cells
    labels = None
    if not column.is_stored_as_text:
        labels = {cell: cell for cell in column.counts}
    elif not table.is_typed:
        labels = exact_values(cells, table.number_style)
    if labels is None:
        labels = {cell: spelling(cell) for cell in column.counts}
    if role == "classes":
        return ColumnType("value", labels=labels)
    return ColumnType("value", labels=labels, categories=_in_order(labels.values()))


def _text_type(table: FileTable, name: str, role: Role, column: ColumnSurvey) -> ColumnType:
    """A predictor that has text. Numbers with a few stray cells never become dummies."""
    cells = column.used_cells
    numeric = [cell for cell in cells if looks_numeric(cell)]
    is_most_rows = sum(column.counts[cell] for cell in numeric) >= sum(column.counts.values()) / 2
    is_most_values = len(numeric) > max(_FEW_NUMBERS, len(cells) / 2)
    numbers = ColumnType("number", remedy=_NUMBER_REMEDY)
    # An expression may well want text, as I(g == "1") does. A model judges any that it is given.
    if role in ("input", "unknown"):
        if is_most_rows and is_most_values:
            return numbers
        if is_most_rows:
            words = [cell for cell in cells if np.isnan(table.number_style.numbers([cell])[0])]
            problem = f"Column {name!r} holds numbers but for {listing(words)}, so is read as text."
            remedy = "If it is a measurement, correct those cells or mark them missing with --na."
            table.note(Note(problem, remedy, column=name))
        return ColumnType("label")
    if is_most_rows or is_most_values:
        return numbers
    # The model takes a categorical on trust, and cannot judge text from one part of it.
    for note in check_levels(_levels(name, column)):
        table.note(note)
    return ColumnType("label", categories=_in_order(map(spelling, column.counts)))


def _levels(name: str, column: ColumnSurvey) -> Levels:
    """A column's cells as the levels of a predictor."""
    cells = sorted(column.used_cells, key=spelling)
    counts = np.array([column.counts[cell] for cell in cells], dtype=float)
    return Levels(name, tuple(map(spelling, cells)), counts)


def _in_order(labels: Iterable[Cell]) -> pd.CategoricalDtype:
    """Sorted levels."""
    return pd.CategoricalDtype(pd.Index(list(set(labels)), dtype=object).sort_values())


def _known_type(table: FileTable, name: str, known: Sequence[str], reading: Reading) -> ColumnType:
    """Text that the model knows, which new data may also give as codes."""
    remembered = {code: label for column, code, label in reading.value_labels if column == name}
    codes = {code: label for code, label in remembered.items() if not isinstance(code, str)}
    labels: dict[Cell, Cell] = {}
    # A typed file may hold as a number or a truth value what the model has as text, such as '01'.
    numbers = NumberStyle().numbers(known).tolist()
    uses = Counter(numbers)
    for level, number in zip(known, numbers, strict=True):
        if truth_value(level) is not None:
            labels[truth_value(level)] = level
        elif not np.isnan(number) and uses[number] == 1:
            labels[number] = level
    labels.update(remembered.items())
    labels.update((level, level) for level in known)
    # The file's own labels come last and win, since it may have other codes than the fit's file.
    own = table.value_labels.get(name, {})
    for code, label in _distinct_labels(own).items():
        is_known_by_code = label not in known and spelling(code) in known
        if own[code] in known:
            labels[code] = own[code]
        elif not is_known_by_code:
            labels[code] = label
    return ColumnType("label", labels=labels, codes=codes)


def header_of_data(names: Sequence[str], survey: Survey) -> None:
    """Refuse any of these columns that one of its own values names, unless the header is clear."""
    for name, column in survey.columns.items():
        # Files that were joined repeat the header, which is then refused as text among numbers.
        others = {spelling(cell).strip() for cell in column.counts} - {name}
        holds_numbers = column.kind == "number" or (others and all(map(looks_numeric, others)))
        if holds_numbers and not looks_numeric(name):
            return
    for name in names:
        if name in (spelling(cell).strip() for cell in survey.columns[name].counts):
            raise InputError(
                f"Column {name!r} is named by one of its own values, so the first row may be data.",
                "If there is no header, add --no-header and call the columns V1, V2 and so on. "
                "If there is one, rename that column.",
                column=name,
            )
