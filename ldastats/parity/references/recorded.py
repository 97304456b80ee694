"""R's answers on file.

`docs/formats.md` lists the fields, which are laid out to be read in a diff.
"""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import cast, get_args

import numpy as np
import pandas as pd

from ldastats._data.frames import Dtype
from ldastats._data.levels import plain
from ldastats._io.records import version1
from ldastats._io.records.envelope import Format
from ldastats._io.records.fields import Fields, Record, constant, stored_constant
from ldastats._io.writing import PathLike
from ldastats.exceptions import InputError
from ldastats.parity.engine.answers import NO_CLASS, Answers, overflows, table, texts, with_log_odds
from ldastats.parity.engine.domain import Choices, ColumnHint, DateForm, Domain, Span
from ldastats.parity.engine.promises import Among, Between, Valid, promises_of
from ldastats.parity.engine.sides import Fingerprint, Generated, Reference
from ldastats.parity.engine.tolerances import ITERATIVE

FORMAT = Format("ldastats recording", 3, "Record it again, on a machine with R.")

_RULE = ("threshold", "costs", "abstain")
_TYPES = (
    *(f"{kind}{bits}" for kind in ("int", "uint", "Int", "UInt") for bits in (8, 16, 32, 64)),
    *("float32", "float64", "Float32", "Float64", "bool", "boolean", "object"),
    *(f"datetime64[{unit}]" for unit in ("s", "ms", "us", "ns")),
)


@dataclass(frozen=True)
class Recording:
    """For each named case, R's reference.

    Of a refit, `columns` has the fingerprint of each training column, and `limitations` names the
    quantities on which MASS was shown to be wrong. Of a saved model, `rows` has the user's own
    rows if they asked for that, and `rule` the production rule: threshold, costs and abstain.
    `spare` has the kind of each of the user's columns that was not recorded.
    """

    versions: dict[str, str]
    references: dict[str, Reference]
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    limitations: tuple[str, ...] = ()
    rows: pd.DataFrame | None = None
    rule: Mapping[str, object] = field(default_factory=dict)
    valid: Valid = field(default_factory=dict)
    spare: Mapping[str, str] = field(default_factory=dict)


def _laid_out(value: object, indent: str = "") -> str:
    """JSON with a line for each field and each row."""
    inner = indent + " "
    if isinstance(value, dict) and value:
        lines = [
            f"{inner}{json.dumps(key)}: {_laid_out(item, inner)}" for key, item in value.items()
        ]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, list | dict) for item in value):
        return "[\n" + ",\n".join(inner + json.dumps(item) for item in value) + f"\n{indent}]"
    return json.dumps(value)


def _cells(frame: pd.DataFrame) -> list[list[object]]:
    """A table's rows, with null where a cell is missing."""
    cells = frame.astype(object).where(frame.notna(), None)
    return [
        [cell.item() if isinstance(cell, np.generic) else cell for cell in row]
        for row in cells.to_numpy()
    ]


def _answers_record(answers: Answers) -> Record:
    return {
        name: {
            "columns": list(frame.columns),
            "rows": None if isinstance(frame.index, pd.RangeIndex) else list(frame.index),
            "cells": _cells(frame),
        }
        for name, frame in answers.items()
        if name != "log_odds"  # which the posteriors give
    }


def _read_cells(fields: Fields, name: str, width: int) -> list[Sequence[object]]:
    rows = fields.each(name)
    cells = [rows.items(position) for position in rows.record]
    if any(len(row) != width for row in cells):
        raise fields.malformed(name, f"rows of {width} cells")
    return cells


def _read_quantity(fields: Fields, name: str) -> pd.DataFrame:
    if fields.has("codes"):  # as version 1 holds classes
        labels = np.array(fields.texts("labels"), dtype=object)
        return table(labels[fields.array("codes", None).astype(int)])
    rows = fields.texts("rows") if fields.has("rows") else None
    columns = fields.texts("columns")
    if not fields.has("cells"):  # and numbers
        return table(fields.array("values", None, None, finite=False), rows, columns)
    cells = _read_cells(fields, "cells", len(columns))
    values = np.array(cells, dtype=object if name.endswith("class") else float)
    return table(values.reshape(len(cells), len(columns)), rows, columns)


def _read_answers(fields: Fields) -> Answers:
    return with_log_odds({name: _read_quantity(fields.part(name), name) for name in fields.record})


def _type_name(dtype: Dtype) -> str:
    """pandas' name for a column's type, or for the nearest that a recording can name."""
    if isinstance(dtype, pd.DatetimeTZDtype):
        return f"datetime64[{dtype.unit}]"
    nearest = {"i": "int64", "u": "int64", "f": "float64", "b": "bool", "M": "datetime64[ns]"}
    return str(dtype) if str(dtype) in _TYPES else nearest.get(dtype.kind, "object")


def _domain_record(domain: Domain) -> Record:
    record: Record = {}
    for name, described in domain.columns.items():
        dtype = domain.dtypes[name]
        column: Record = {"type": _type_name(dtype)}
        if isinstance(described, Span):
            column |= {"low": described.low, "high": described.high}
            column |= {"typical": described.typical, "whole": described.is_whole}
            column |= {"dates": described.dates} if described.dates else {}
        else:
            column["levels"] = stored_constant(described.levels)
            column["closed"] = described.is_closed
            column |= {"made_up": True} if described.is_made_up else {}
        if isinstance(dtype, pd.DatetimeTZDtype):
            column["zone"] = str(dtype.tz)
        if isinstance(dtype, pd.CategoricalDtype):
            column |= {
                "categories": list(map(plain, dtype.categories)),
                "ordered": bool(dtype.ordered),
            }
        record[name] = column
    return record


def _read_domain(fields: Fields) -> Domain:
    columns: dict[str, Span | Choices] = {}
    dtypes = {}
    for name in fields.record:
        column = fields.part(name)
        dtypes[name] = pd.api.types.pandas_dtype(column.choice("type", _TYPES))
        if column.has("categories"):
            dtypes[name] = pd.CategoricalDtype(
                list(column.labels("categories")), column.flag("ordered")
            )
        if column.has("levels"):
            is_closed = not column.has("closed") or column.flag("closed")
            columns[name] = Choices(column.labels("levels"), is_closed, column.has("made_up"))
        else:
            low, high, typical = (column.number(key) for key in ("low", "high", "typical"))
            dates = column.choice("dates", get_args(DateForm)) if column.has("dates") else ""
            if not low < high:
                raise column.malformed("low", "below high")
            span = Span(low, high, typical, column.flag("whole"), cast(DateForm, dates))
            columns[name] = span.held_by(dtypes[name])
        if column.has("zone"):
            dtypes[name] = pd.DatetimeTZDtype(
                np.datetime_data(dtypes[name])[0], column.text("zone")
            )
    return Domain(columns, pd.Series(dtypes, dtype=object))


def _scored_rows(rows: pd.DataFrame, answers: Answers) -> list[list[object]]:
    """Each row's inputs, then R's posteriors, then R's class."""
    parts = [
        rows.reset_index(drop=True),
        *(answers[name] for name in ("posterior", "class") if name in answers),
    ]
    return _cells(pd.concat(parts, axis=1))


def _read_scored_rows(
    fields: Fields, name: str, domain: Domain, classes: Sequence[str]
) -> tuple[pd.DataFrame, Answers]:
    width = len(domain.columns)
    cells = _read_cells(fields, name, width + len(classes) + 1)
    frame = pd.DataFrame(cells, columns=range(width + len(classes) + 1), dtype=object)
    rows = frame.iloc[:, :width].set_axis(list(domain.columns), axis=1)
    rows = rows.where(rows.notna(), np.nan).astype(dict.fromkeys(domain.spans, float))
    answers = {"class": table(frame.iloc[:, -1].fillna(NO_CLASS).to_numpy(object))}
    if classes:
        answers["posterior"] = table(frame.iloc[:, width:-1].to_numpy(float), None, classes)
    return rows, with_log_odds(answers)


def _generated_record(reference: Reference) -> Record:
    generated = reference.generated
    if generated is None:
        return {}
    posterior = generated.answers.get("posterior")
    inputs = [name for name in generated.domain.columns if name in reference.inputs]
    factors = [name for name in generated.domain.choices if name in inputs]
    return {
        "inputs": inputs,
        "factors": [name for name in factors if reference.inputs[name].levels],
        "columns": _domain_record(generated.domain),
        "posteriors": [] if posterior is None else list(posterior.columns),
        "generated_rows": _scored_rows(generated.rows, generated.answers),
        "overflows": np.flatnonzero(overflows(generated.answers)).tolist(),
    }


def _reference_record(reference: Reference, rows: pd.DataFrame | None) -> Record:
    record: Record = {
        "title": reference.title,
        "code": reference.code,
        "warnings": reference.warnings,
        "iterative": reference.iterative,
    }
    if reference.fingerprint is None:  # a refit
        return record | {
            "problem": reference.problem,
            "refused": reference.refused,
            "answers": _answers_record(reference.answers),
            "refits": _answers_record(reference.refits),
            **_generated_record(reference),
        }
    assert reference.generated is not None
    return record | {
        "sha256": reference.fingerprint.sha256,
        "sha256_of": reference.fingerprint.of,
        "exact_tails": reference.exact_tails,
        "notes": reference.notes,
        "cautions": reference.cautions,
        "classes": reference.classes,
        **_generated_record(reference),
        "given_rows": None
        if rows is None
        else _scored_rows(reference.generated.domain.coded(rows), reference.answers),
    }


def _read_reference(fields: Fields) -> tuple[Reference, pd.DataFrame | None]:
    reference = Reference(
        title=fields.text("title") if fields.has("title") else "",
        iterative=fields.choice("iterative", ("", *ITERATIVE)) if fields.has("iterative") else "",
        code=fields.texts("code"),
        warnings=fields.texts("warnings"),
    )
    rows = None
    if fields.has("generated_rows"):
        domain = _read_domain(fields.part("columns"))
        read = partial(_read_scored_rows, fields, domain=domain, classes=fields.texts("posteriors"))
        rows, answers = read("given_rows") if fields.has("given_rows") else (None, {})
        rows = None if rows is None else domain.typed(rows)
        made, made_answers = read("generated_rows")
        overflowing = fields.items("overflows") if fields.has("overflows") else ()
        made_answers["overflow"] = table(made.index.isin(overflowing).astype(float))
        inputs = dict.fromkeys(fields.texts("inputs"), ColumnHint())
        factors = fields.texts("factors") if fields.has("factors") else ()
        for name in domain.choices.keys() & factors:
            inputs[name] = ColumnHint(texts(domain.choices[name].levels))
        reference = replace(
            reference,
            answers=answers,
            inputs=inputs,
            generated=Generated(domain, made, made_answers),
            has_its_constants=fields.has("overflows"),  # both came with version 3
        )
    if fields.has("answers"):  # a refit
        answers = _read_answers(fields.part("answers"))
        return replace(
            reference,
            answers=answers,
            refits=_read_answers(fields.part("refits")),
            problem=fields.text("problem"),
            refused=fields.flag("refused"),
            classes=tuple(answers["counts"].index) if "counts" in answers else (),
        ), None
    if reference.generated is None:
        raise fields.malformed("generated_rows", "a list of rows")
    return replace(
        reference,
        fingerprint=Fingerprint(fields.text("sha256"), fields.text("sha256_of")),
        classes=fields.texts("classes"),
        exact_tails=fields.flag("exact_tails"),
        notes=fields.texts("notes"),
        cautions=fields.texts("cautions"),
    ), rows


def _promise_record(promise: Between | Among) -> Record:
    if isinstance(promise, Among):
        return {"levels": stored_constant(promise.levels)}
    return {"least": promise.least, "most": promise.most}


def _read_valid(fields: Fields) -> Valid:
    parts = {name: fields.part(name) for name in fields.record}
    return {
        name: list(part.labels("levels"))
        if part.has("levels")
        else (part.record.get("least"), part.record.get("most"))
        for name, part in parts.items()
    }


def _read_texts(fields: Fields) -> dict[str, str]:
    return {name: fields.text(name) for name in fields.record}


def dumps(recording: Recording) -> str:
    """The text of a recording's file."""
    references = recording.references.items()
    record = {
        "versions": recording.versions,
        "settings": recording.settings,
        "rule": {name: stored_constant(value) for name, value in recording.rule.items()},
        "valid": {
            name: _promise_record(each) for name, each in promises_of(recording.valid).items()
        },
        "spare": dict(recording.spare),
        "columns": recording.columns,
        "limitations": recording.limitations,
        "references": {case: _reference_record(each, recording.rows) for case, each in references},
    }
    return _laid_out(FORMAT.envelope(record)) + "\n"


def loads(data: bytes, name: str) -> Recording:
    """A recording of any version."""
    version, content = FORMAT.loads(data, name)
    with FORMAT.reading(name):
        fields = Fields(version1.decoded(content) if version == 1 else content)
        stored, columns = fields.part("references"), fields.part("columns")
        read = {case: _read_reference(stored.part(case)) for case in stored.record}
        rule = fields.part("rule").record if fields.has("rule") else {}
        return Recording(
            versions=_read_texts(fields.part("versions")),
            references={case: reference for case, (reference, _) in read.items()},
            columns={case: _read_texts(columns.part(case)) for case in columns.record},
            settings=_read_texts(fields.part("settings")),
            limitations=fields.texts("limitations") if fields.has("limitations") else (),
            rows=next((rows for _, rows in read.values()), None),
            rule={option: constant(rule[option]) for option in _RULE if option in rule},
            valid=_read_valid(fields.part("valid")) if fields.has("valid") else {},
            spare=_read_texts(fields.part("spare")) if fields.has("spare") else {},
        )


def read(path: PathLike) -> Recording:
    """The recording of one model, from its file."""
    name = os.fspath(path)
    if not os.path.isfile(path):
        raise InputError(
            f"There is no recording {name}.", "Write it with parity.record, where R is."
        )
    recording = loads(Path(path).read_bytes(), name)
    if "model" not in recording.references:
        raise InputError(f"{name} is the recording of the built-in suite, not of a model.")
    return recording
