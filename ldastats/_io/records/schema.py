"""The stored record of a schema: the response, the classes, and the design with its formulas."""

from dataclasses import asdict, replace
from typing import get_args

import numpy as np

from ldastats._core.limits import MAX_CLASSES, MAX_TOTAL_WEIGHT
from ldastats._data.columns import ColumnKind
from ldastats._data.design import Design, Part
from ldastats._data.formula import Variable, known, tree, version1
from ldastats._data.formula.tree import Call, Column, Constant, Name, Node
from ldastats._data.groups import Grouping
from ldastats._data.reading import Reading
from ldastats._data.schema import Schema
from ldastats._io.records.fields import Fields, Record, constant, stored_constant
from ldastats._io.records.notes import note_record, read_note


def expression_record(node: Node) -> Record:
    """The record of an expression tree."""
    if isinstance(node, Column):
        return {"column": node.name, "kind": node.kind, "order": stored_constant(node.order)}
    if isinstance(node, Constant):
        return {"constant": stored_constant(node.value)}
    if isinstance(node, Name):
        return {"name": node.name}
    return {
        "call": node.function,
        "arguments": [expression_record(argument) for argument in node.arguments],
        "keywords": {name: expression_record(value) for name, value in node.keywords},
    }


def _read_expression(fields: Fields, is_version_1: bool, depth: int = 1) -> Node:
    if depth > tree.MAX_DEPTH:
        raise fields.malformed("call", "shallow enough")
    if "constant" in fields.record:
        return Constant(constant(fields.record["constant"]))
    if fields.has("name"):
        return Name(fields.text("name"))
    if fields.has("column"):
        kind = fields.choice("kind", get_args(ColumnKind)) if fields.has("kind") else None
        order = fields.labels("order") if fields.has("order") else None
        return Column(fields.text("column"), kind, order)
    keywords = fields.part("keywords")
    call = Call(
        fields.text("call"),
        tuple(
            _read_expression(part, is_version_1, depth + 1) for part in fields.parts("arguments")
        ),
        tuple(
            (name, _read_expression(keywords.part(name), is_version_1, depth + 1))
            for name in keywords.record
        ),
    )
    if call.function in tree.OWN_PYTHON:
        return call
    if is_version_1 and call.function in version1.NUMPY:
        version1.check_call(call)
        return call
    if call.function not in known.FUNCTIONS:
        raise fields.malformed("call", "a known function")
    return known.from_file(call)


def variable_record(variable: Variable) -> Record:
    """The record of a variable. `written` is null if the variable has learned nothing."""
    has_learned = variable.written is not variable.expression and variable.learns
    return {
        "name": variable.name,
        "expression": expression_record(variable.expression),
        "written": expression_record(variable.written) if has_learned else None,
        "meaning": variable.meaning,
        "levels": stored_constant(variable.levels),
        "coding": variable.coding,
        "suffixes": list(variable.suffixes),
        "rowwise": variable.rowwise,
    }


def _read_variable(fields: Fields) -> Variable:
    is_version_1 = fields.choice("meaning", ("R", "version 1")) == "version 1"
    expression = _read_expression(fields.part("expression"), is_version_1)
    if not tree.columns_of(expression):
        raise fields.malformed("expression", "computed from a column")
    variable = Variable(
        name=fields.text("name"),
        written=expression,
        expression=expression,
        suffixes=fields.texts("suffixes"),
        rowwise=fields.flag("rowwise"),
        meaning="version 1" if is_version_1 else "R",
    )
    if fields.has("written"):
        variable = replace(variable, written=_read_expression(fields.part("written"), is_version_1))
    if fields.has("levels"):
        levels = fields.labels("levels")
        coding = fields.array("coding", len(levels), len(variable.suffixes))
        variable = replace(variable, levels=levels, coding=coding)
    return variable


def design_record(design: Design) -> Record:
    """The record of a design. The user's own functions are no part of it."""
    fills = tuple((name, design.fills[name]) for name in design.inputs if name in design.fills)
    return {
        "names": list(design.names),
        "layout": list(design.layout),
        "named": design.named,
        "formula": design.formula,
        "variables": [variable_record(variable) for variable in design.variables],
        "columns": [[list(part) for part in parts] for parts in design.columns],
        **({"fills": stored_constant(fills)} if fills else {}),
    } | {name: value for name in ("defaults", "takes_gaps") if (value := getattr(design, name))}


def _read_part(cells: Fields, variables: tuple[Variable, ...]) -> Part:
    number = cells.whole("0", len(variables))
    full = cells.flag("2")
    variable = variables[number]
    width = len(variable.levels or ()) if full else len(variable.suffixes)
    return Part(number, cells.whole("1", width), full)


def read_design(fields: Fields) -> Design:
    """The inverse of `design_record`."""
    names = fields.texts("names")
    if not names or len({"const", *names}) <= len(names):
        raise fields.malformed("names", "a list of different names")
    variables = tuple(map(_read_variable, fields.parts("variables")))
    stored = fields.each("columns")
    columns = []
    for position in stored.record:
        parts = stored.each(position)
        columns.append(tuple(_read_part(parts.each(place), variables) for place in parts.record))
    if len(columns) != (len(names) if variables else 0) or not all(columns):
        raise fields.malformed("columns", "a product of variables for each name")
    layout = fields.texts("layout")
    if len(set(layout)) < len(layout):
        raise fields.malformed("layout", "a list of different names")
    formula = fields.text("formula") if fields.has("formula") else None
    design = Design(names, layout, fields.flag("named"), variables, tuple(columns), formula)
    if fields.has("fills"):
        design = replace(design, fills=dict(constant(fields.record["fills"])))  # type: ignore[call-overload]
    if fields.has("takes_gaps"):
        design = replace(design, takes_gaps=fields.flag("takes_gaps"))
    if not fields.has("defaults"):
        return design
    defaults = fields.part("defaults")
    return replace(design, defaults={name: defaults.number(name) for name in defaults.record})


def schema_record(schema: Schema) -> Record:
    """The record of a schema."""
    return {
        "response": variable_record(schema.response),
        "classes": stored_constant(schema.classes),
        "counts": schema.counts,
        "design": design_record(schema.design),
        "missing": schema.missing,
        "dropped": schema.dropped,
        "gaps": [list(gap) for gap in schema.gaps],
        **({"filled": [list(gap) for gap in schema.filled]} if schema.filled else {}),
        "whole_weights": schema.whole_weights,
        "worth": schema.worth,
        "notes": [note_record(note) for note in schema.notes],
        "reading": schema.reading.to_record(),
        "grouping": schema.grouping and asdict(schema.grouping),
    }


def read_schema(fields: Fields) -> Schema:
    """The inverse of `schema_record`."""
    classes = fields.labels("classes")
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise fields.malformed("classes", f"from 2 to {MAX_CLASSES} labels")
    counts = fields.array("counts", len(classes))
    whole_weights = fields.flag("whole_weights")
    is_possible = (counts > 0).all() and counts.sum() <= MAX_TOTAL_WEIGHT
    if not is_possible or (whole_weights and (counts != np.round(counts)).any()):
        raise fields.malformed("counts", "a count of rows for each class")
    worth = fields.number("worth") if fields.has("worth") else 1.0
    if worth <= 0:
        raise fields.malformed("worth", "above 0")
    return Schema(
        response=_read_variable(fields.part("response")),
        classes=classes,
        counts=counts,
        design=read_design(fields.part("design")),
        missing=fields.choice("missing", ("raise", "drop", "mean")),
        dropped=fields.whole("dropped"),
        gaps=_read_gaps(fields.each("gaps")) if fields.has("gaps") else (),
        filled=_read_gaps(fields.each("filled")) if fields.has("filled") else (),
        whole_weights=whole_weights,
        notes=tuple(map(read_note, fields.parts("notes"))),
        reading=Reading.from_record(fields.part("reading").record),
        grouping=_read_grouping(fields.part("grouping")) if fields.has("grouping") else None,
        worth=worth,
    )


def _read_gaps(gaps: Fields) -> tuple[tuple[str, int], ...]:
    pairs = map(gaps.each, gaps.record)
    return tuple((pair.text("0"), pair.whole("1")) for pair in pairs)


def _read_grouping(fields: Fields) -> Grouping:
    count = fields.whole("count")
    if count < 2:
        raise fields.malformed("count", "at least 2")
    effective = fields.number("effective") if fields.has("effective") else count
    if effective < 1:
        raise fields.malformed("effective", "at least 1")
    return Grouping(fields.text("name"), count, effective)
