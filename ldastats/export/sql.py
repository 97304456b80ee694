"""A model as one SELECT."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

from ldastats._data.containers import Label
from ldastats._messages import listing
from ldastats.exceptions import InputError
from ldastats.export.arithmetic import LARGEST_LOG, LEAST_LOG
from ldastats.export.names import Names
from ldastats.export.program import Program
from ldastats.export.values import INPUTS, USE_PYTHON, Key, Line, Value, chain, lines_of

DialectName: TypeAlias = Literal["sqlite", "duckdb", "postgres"]

USUAL_TABLE = "scoring_rows"
_SETTINGS = re.compile(r"^-- Settings: (\{.*\})$", re.MULTILINE)
_LONGEST_LINE = 90
_FINEST_DIVISOR = 2.0**-10

_TEMPLATES = {
    **{symbol: f"({{0}} {symbol} {{1}})" for symbol in ("+", "-", "*", "/")},
    **{symbol: f"{{0}} {symbol} {{1}}" for symbol in ("<", "<=", ">", ">=", "=", "<>")},
    **{name: f"{name}({{0}})" for name in ("abs", "floor", "sqrt", "exp", "log2", "log10")},
    **{name: f"{name}({{0}})" for name in ("sin", "cos", "tan", "asin", "acos", "atan", "tanh")},
    "log": "ln({0})",
    "power": "power({0}, {1})",
    "square": "power({0}, 2)",
    "half": "{0} / 2",
    "share": "({0} / {1})",
    "flushed": "{0}",
    "no nan": "NULLIF({0}, 'NaN')",
    "missing": "{0} IS NULL",
    "known": "{0} IS NOT NULL",
    "not": "NOT ({0})",
    "truth": (
        "CASE WHEN lower(CAST({0} AS TEXT)) IN ('true', '1', '1.0') THEN {one} "
        "WHEN lower(CAST({0} AS TEXT)) IN ('false', '0', '0.0') THEN {zero} END"
    ),
    "blank": "CASE WHEN {0} IS NULL OR lower(CAST({0} AS TEXT)) = 'nan' THEN 1 ELSE 0 END",
}


@dataclass(frozen=True)
class Dialect:
    """What a database spells in a way of its own, and the most columns that a SELECT can have.

    A `fence` stops it from copying each stage's expressions into the next.
    """

    title: str
    templates: Mapping[str, str]
    infinity: str
    most_columns: int
    fence: str = "MATERIALIZED "
    greatest: str = "greatest"

    def number(self, number: float) -> str:
        """A literal that is read as this very double."""
        if math.isnan(number):
            return "NULL"
        text = self.infinity if math.isinf(number) else repr(abs(number))
        return f"(-{text})" if number < 0 else text

    def text(self, text: str) -> str:
        """A literal."""
        return "'" + text.replace("'", "''") + "'"

    def check_names(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        """Refuse names that the database would take for one another."""
        ordered = sorted(set(inputs), key=str.lower)
        for pair in pairwise(ordered):
            if pair[0].lower() == pair[1].lower():
                problem = f"{self.title} cannot tell the columns {listing(pair)} apart."
                raise InputError(problem, "Rename one of them.", column=pair[0])

    def write(self, value: Value, operands: Sequence[str]) -> str:
        """A value as an expression."""
        match value.operation:
            case "constant":
                return self.number(value.number)
            case "centred":
                sign = "+" if value.number < 0 else "-"
                return f"({operands[0]} {sign} {self.number(abs(value.number))})"
            case "in":
                return f"{operands[0]} IN ({', '.join(map(self._key, value.keys))})"
            case "and" | "or":
                return _chain(value.operation.upper(), operands)
            case "sum":
                return _chain("+", operands)
            case "greatest":
                return f"{self.greatest}({', '.join(operands)})"
            case "weighted":
                pairs = zip(value.weights, operands, strict=True)
                terms = [f"{self.number(weight)} * {x}" for weight, x in pairs if weight]
                return _chain("+", [self.number(value.number), *terms])
            case "cases":
                pairs_of_texts = zip(operands[:-1:2], operands[1::2], strict=True)
                branches = [f"WHEN {test} THEN {result}" for test, result in pairs_of_texts]
                return _case(branches + [f"ELSE {operands[-1]}"] * (operands[-1] != "NULL"))
        if value.operation in INPUTS:
            operands = [f"source.{quoted(value.column)}"]
        template = self.templates.get(value.operation) or _TEMPLATES[value.operation]
        return template.format(*operands, one=self.number(1), zero=self.number(0))

    def _key(self, key: Key) -> str:
        return self.text(key) if isinstance(key, str) else self.number(key)


class _DuckDB(Dialect):
    def number(self, number: float) -> str:
        # Without an exponent it would be a DECIMAL.
        return re.sub(
            r"^(\(?-?\d+(?:\.\d*[1-9])?)(?:\.0)?(\)?)$", r"\1e0\2", super().number(number)
        )


class _PostgreSQL(Dialect):
    """It raises an error where a result overflows or rounds to 0, and its literals are decimal."""

    def text(self, text: str) -> str:
        return "E" * ("\\" in text) + super().text(text.replace("\\", "\\\\"))

    def check_names(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        for name in (*inputs, *outputs):
            if len(name.encode()) > 63:
                problem = f"PostgreSQL would cut the name {name!r} to 63 bytes."
                raise InputError(problem, "Give that column or class a shorter one.", column=name)

    def write(self, value: Value, operands: Sequence[str]) -> str:
        text = super().write(value, operands) if value.operation != "fmod" else ""
        if value.operation == "cases" and all(each.is_constant for each in value.operands[1::2]):
            return f"CAST({text} AS float8)"
        if value.operation == "flushed":
            return f"CASE WHEN abs({text}) < {value.number} THEN 0 ELSE {text} END"
        if value.operation == "fmod":
            check_divisor(value, self.title)
            x, y = operands
            return _case(
                [
                    f"WHEN abs({x}) < abs({y}) THEN {x}",
                    f"WHEN abs({x}) < 1e12 THEN {x} - {y} * trunc({x} / {y})",
                ]
            )
        is_product = value.operation == "*" and not any(each.is_tame for each in value.operands)
        return (
            self._guarded(value, operands, text) if is_product or value.operation == "/" else text
        )

    def _guarded(self, value: Value, operands: Sequence[str], text: str) -> str:
        (x, y), (left, right) = operands, value.operands
        if left.is_constant and value.operation == "*":
            x, y, right = y, x, left
        infinite = f"sign({x}) * sign({y}) * {self.infinity}"
        if right.is_constant and math.isfinite(right.number):
            gain = abs(right.number) ** (1 if value.operation == "*" else -1)
            guard = f"WHEN abs({x}) > {1e303 / max(gain, 1):.0e} THEN {infinite}"
            if gain < 1:
                guard = f"WHEN abs({x}) < {1e-305 / gain:.0e} THEN 0"
            return _case([guard, f"ELSE {text}"])
        size = f"ln(abs({x})) {'+' if value.operation == '*' else '-'} ln(abs({y}))"
        return _case(
            [
                f"WHEN {x} = 0 OR {y} = 0 OR ({size}) BETWEEN {LEAST_LOG} AND {LARGEST_LOG} THEN "
                f"{text}",
                f"WHEN {size} < 0 THEN 0",
                f"WHEN {size} <> 'NaN' THEN {infinite}",
            ]
        )


def check_divisor(remainder: Value, target: str) -> None:
    """Refuse a remainder that a target could only work out with rounding errors."""
    divisor = remainder.operands[1]
    if not divisor.is_constant or divisor.number % _FINEST_DIVISOR:
        raise InputError(
            f"{target} has no exact %% or %/%, nor so cc(), but for a divisor such as 7 or 2.5.",
            f"{USE_PYTHON[:-1]}, or for SQLite or DuckDB.",
        )


DIALECTS: dict[str, Dialect] = {
    "sqlite": Dialect(
        "SQLite",
        {
            # A cast alone would read any text as 0.
            "number": "CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL) END",
            "text": "CAST({0} AS TEXT) COLLATE BINARY",
            "code": (
                "CAST(CASE WHEN typeof({0}) = 'real' AND {0} = CAST({0} AS INTEGER) "
                "THEN CAST({0} AS INTEGER) ELSE {0} END AS TEXT) COLLATE BINARY"
            ),
            "days": (
                "CASE WHEN date(substr({0}, 1, 10), '+0 days') = substr({0}, 1, 10) "
                "THEN julianday(substr({0}, 1, 10)) - 2440587.5 END"
            ),
            "seconds": "CASE WHEN {0} LIKE '____-__-__%' THEN round((julianday({0}) - 2440587.5) "
            "* 86400, 3) END",
            "no nan": "{0}",
            "fmod": "mod({0}, {1})",
            # Its own log2 and log10 are not exact at the powers of their base in every version.
            "log2": "CASE WHEN power(2, round(log2({0}))) = {0} THEN round(log2({0})) ELSE "
            "log2({0}) END",
            "log10": "CASE WHEN power(10, round(log10({0}))) = {0} THEN round(log10({0})) ELSE "
            "ln({0}) / ln(10) END",
        },
        infinity="9e999",
        most_columns=2000,
        greatest="max",
    ),
    "duckdb": _DuckDB(
        "DuckDB",
        {
            "number": "NULLIF(TRY_CAST({0} AS DOUBLE), 'NaN')",
            "text": 'CAST({0} AS TEXT) COLLATE "binary"',
            "code": (
                "CASE WHEN typeof({0}) = 'VARCHAR' THEN CAST({0} AS TEXT) "
                "ELSE regexp_replace(CAST({0} AS TEXT), '[.]0+$', '') END"
            ),
            "days": "CAST(TRY_CAST({0} AS DATE) - DATE '1970-01-01' AS DOUBLE)",
            "seconds": "epoch({0})",
            "fmod": "({0} % {1})",
        },
        infinity="CAST('Infinity' AS DOUBLE)",
        most_columns=10_000,
        fence="",
    ),
    "postgres": _PostgreSQL(
        "PostgreSQL",
        {
            "number": "NULLIF(CAST({0} AS float8), 'NaN')",
            "text": 'CAST({0} AS text) COLLATE "C"',
            "code": (
                "CASE WHEN CAST(pg_typeof({0}) AS text) = 'numeric' "
                "THEN regexp_replace(CAST({0} AS text), '[.]0+$', '') ELSE CAST({0} AS text) END"
            ),
            "truth": f"CAST({_TEMPLATES['truth']} AS float8)",
            "days": "CAST(CAST({0} AS date) - DATE '1970-01-01' AS float8)",
            "seconds": "CAST(EXTRACT(EPOCH FROM {0}) AS float8)",
            "log2": (
                "CASE WHEN {0} > 1e300 OR {0} < 1e-300 THEN ln({0}) / ln(2) "
                "WHEN power(2, round(ln({0}) / ln(2))) = {0} THEN round(ln({0}) / ln(2)) "
                "ELSE ln({0}) / ln(2) END"
            ),
        },
        infinity="CAST('Infinity' AS float8)",
        most_columns=1600,
    ),
}


def quoted(name: str) -> str:
    """A name, whatever it holds."""
    return '"' + name.replace('"', '""') + '"'


def _laid_out(opening: str, parts: Sequence[str], closing: str, space: str = "") -> str:
    """On one line if that is short, or else with a line for each part."""
    if sum(map(len, parts)) <= _LONGEST_LINE and not any("\1" in part for part in parts):
        return f"{opening}{space}{' '.join(parts)}{space}{closing}"
    # The mark becomes a line break at the end, so that a break within a label is never indented.
    inner = "".join("\1  " + part.replace("\1", "\1  ") for part in parts)
    return f"{opening}{inner}\1{closing}"


def _case(branches: Sequence[str]) -> str:
    return _laid_out("CASE", branches, "END", " ")


_chain = partial(chain, partial(_laid_out, "(", closing=")"))


def _stages(lines: Sequence[Line]) -> list[list[Line]]:
    """The lines that can be worked out together. Only the first stage reads the table."""
    depths: dict[str, int] = {}
    for line in lines:
        depths[line.name] = 1 + max((depths[name] for name in line.needs), default=-1)
    return [
        [line for line in lines if depths[line.name] == depth]
        for depth in range(max(depths.values()) + 1)
    ]


def _label(label: Label, dialect: Dialect) -> str:
    if isinstance(label, bool):
        return str(label).upper()
    return dialect.text(label) if isinstance(label, str) else repr(label)


def query(program: Program, dialect_name: str, table: str) -> str:
    """The whole text."""
    dialect = DIALECTS[dialect_name]
    dialect.check_names([*program.inputs, *program.kept], [table, *program.columns])
    names = Names()
    kept = {column: quoted(names(f"kept {column}")) for column in program.kept}
    lines = lines_of(program.results, dialect.write, lambda title: quoted(names(title)))
    position = lines[program.predicted].name
    labels = [
        f"WHEN {place} THEN {_label(label, dialect)}" for place, label in enumerate(program.labels)
    ]
    outputs = [f"{name} AS {quoted(column)}" for column, name in kept.items()]
    outputs.append(_laid_out(f"CASE {position}", labels, "END", " ") + ' AS "predicted"')
    outputs += [f"{lines[value].name} AS {quoted(name)}" for name, value in program.columns.items()]
    needed = dict.fromkeys([*kept.values(), *(lines[value].name for value in program.results)])
    selects = []
    for number, stage in reversed(list(enumerate(_stages(list(lines.values()))))):
        own = {line.name for line in stage}
        columns = [name for name in needed if name not in own]
        needed = dict.fromkeys([*columns, *(name for line in stage for name in sorted(line.needs))])
        if not number:
            columns = [f"source.{quoted(column)} AS {name}" for column, name in kept.items()]
        width = len(columns) + len(stage)
        if width > dialect.most_columns:
            raise InputError(
                f"This model needs {width:,} columns at once, and {dialect.title} holds "
                f"{dialect.most_columns:,}.",
                USE_PYTHON,
            )
        columns += [f"{line.text} AS {line.name}" for line in stage]
        source = f"ldastats_stage_{number}" if number else f"{quoted(table)} AS source"
        select = _select(columns, source).replace("\1", "\1  ")
        selects.append(f"ldastats_stage_{number + 1} AS {dialect.fence}(\1  {select}\1)")
    body = (
        f"WITH {', '.join(reversed(selects))}\1{_select(outputs, f'ldastats_stage_{len(selects)}')}"
    )
    settings = json.dumps(Settings(dialect_name, table, program.kept)._asdict())
    header = "".join(f"-- {line}\n" for line in (*program.about, f"Settings: {settings}"))
    return header + body.replace("\1", "\n") + "\n"


def _select(columns: Sequence[str], source: str) -> str:
    listed = ",".join("\1  " + column.replace("\1", "\1  ") for column in columns)
    return f"SELECT{listed}\1FROM {source}"


class Settings(NamedTuple):
    """What an exported query states in a comment: its database, its table and what it copies."""

    dialect: str = ""
    table: str = ""
    keep: Sequence[str] = ()


def settings_in(text: str) -> Settings:
    """Those of a query. One that was written by hand has none."""
    stated = _SETTINGS.search(text)
    try:
        return Settings(**json.loads(stated[1])) if stated else Settings()
    except (TypeError, ValueError):  # a comment of someone's own
        return Settings()
