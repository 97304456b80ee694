"""Writing a linear or quadratic model out as SQL, Python or a workbook.

The formula's tree and the model's rule become one `Program` of `Value`s, which each target spells.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ldastats._checks import check_choice
from ldastats._data.formula import tree
from ldastats._io.writing import PathLike, write_bytes
from ldastats._messages import listing
from ldastats._version import VERSION
from ldastats.exceptions import InputError, Option
from ldastats.export import python, sql
from ldastats.export.program import program_of
from ldastats.fitting import stored
from ldastats.fitting.outputs import PredictOptions
from ldastats.fitting.procedure import FitRecord
from ldastats.inference.decisions import Rule

_EXTENSIONS = (".sql", ".py", ".xlsx")
_MOST_NAMED = 30


@dataclass(frozen=True)
class ExportOptions:
    """The options of `Results.export`."""

    decision: Rule
    dialect: sql.DialectName | None = None
    table: str | None = None
    keep: Sequence[str] = ()


def export(record: FitRecord, path: PathLike, options: ExportOptions) -> None:
    """Write the whole file, or leave an old one as it was."""
    extension = Path(path).suffix.lower()
    kept = list(dict.fromkeys([options.keep] if isinstance(options.keep, str) else options.keep))
    _check(record, extension, options, kept)
    about = _about(record, options.decision)
    if extension == ".xlsx":
        from ldastats.export import excel  # openpyxl is slow to import

        program = program_of(record, options.decision, kept, about, excel.INFINITY)
    else:
        program = program_of(record, options.decision, kept, about, math.inf)
    copied = [*kept, *(program.inputs if extension == ".xlsx" else ())]
    if taken := [name for name in copied if name in ("predicted", *program.columns)]:
        problem = f"The output has a column {listing(taken)} of its own."
        raise InputError(problem, "Rename that column of the rows.", column=taken[0])
    if extension == ".xlsx":
        write_bytes(path, excel.workbook(program))
    elif extension == ".py":
        write_bytes(path, python.module(program).encode())
    else:
        table = sql.USUAL_TABLE if options.table is None else options.table
        write_bytes(path, sql.query(program, options.dialect or "sqlite", table).encode())


def _check(record: FitRecord, extension: str, options: ExportOptions, kept: list[str]) -> None:
    if extension not in _EXTENSIONS:
        problem = f"A model cannot be exported as {extension or 'a file with no extension'}."
        raise InputError(problem, "End the name in .sql, .py or .xlsx.")
    for name in ("dialect", "table"):
        if extension != ".sql" and getattr(options, name) is not None:
            raise InputError((Option(name), " is for a .sql file."), "Leave it out.")
    check_choice("dialect", options.dialect or "sqlite", tuple(sql.DIALECTS))
    names = [*kept, *([] if options.table is None else [options.table])]
    if not all(isinstance(name, str) and name for name in names):
        raise InputError((Option("keep"), " and ", Option("table"), " take names, as text."))
    PredictOptions("class", record.rule(), options.decision, "propagate").check(record)
    design = record.schema.design
    nodes = [node for each in design.variables for node in tree.walk(each.expression)]
    constants = [node.value for node in nodes if isinstance(node, tree.Constant)]
    levels = [each.levels for each in design.variables]
    for text in _texts([names, design.inputs, record.schema.classes, levels, constants]):
        if any(mark in text for mark in "\0\1\2"):
            problem = f"{text!r} has a control character, which an export cannot hold."
            raise InputError(problem, "Correct that name or label.")


def _texts(items: object) -> list[str]:
    if isinstance(items, list | tuple):
        return [text for item in items for text in _texts(item)]
    return [items] if isinstance(items, str) else []


def _about(record: FitRecord, decision: Rule) -> list[str]:
    """Which model it is. Each is one line of printable text, whatever the names hold."""
    schema, design = record.schema, record.schema.design
    analysis = record.description.name or "a classifier"
    lines = [
        f"Written by ldastats {VERSION}. Export it again after any change to the model.",
        f"Model: {analysis} of {schema.response.name}, fitted to {schema.nobs:,.15g} rows.",
        *(note for note in record.fit_notes if note.startswith("Read from ")),
        f"Fingerprint of the model that it was exported from: {stored.fingerprint(record)}",
        *([f"Formula: {design.formula}"] if design.formula else []),
        f"Inputs: {listing(design.inputs, _MOST_NAMED)}.",
        *(
            f"R's file has {value!r} for the input {name!r}."
            for name, value in design.defaults.items()
        ),
        f"Classes: {listing(schema.classes, _MOST_NAMED)}.",
        f"Rule: {decision.description or 'The class with the highest score.'}",
        "A row cannot be scored if it lacks a value, has an unseen level, or would overflow. A "
        "centred predictor is less a round number near its data, which keeps digits.",
    ]
    return [
        "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
        for line in lines
    ]
