"""A model as one file of Python that needs only the standard library."""

import keyword
import math
from collections.abc import Sequence
from functools import partial

from ldastats.export.names import Names
from ldastats.export.program import Program
from ldastats.export.values import INPUTS, Value, chain, lines_of

_LONGEST_LINE = 80
_RESERVED = (
    "row",
    "math",
    "abs",
    "max",
    "float",
    "int",
    "str",
    "datetime",
    "predict",
    *keyword.kwlist,
)

_TEMPLATES = {
    **{symbol: f"({{0}} {symbol} {{1}})" for symbol in ("+", "-", "*", "/")},
    **{symbol: f"{{0}} {symbol} {{1}}" for symbol in ("<", "<=", ">", ">=")},
    **{name: f"math.{name}({{0}})" for name in ("sqrt", "exp", "log", "log2", "log10", "tanh")},
    **{name: f"math.{name}({{0}})" for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
    "=": "{0} == {1}",
    "<>": "({0} < {1} or {0} > {1})",
    "abs": "abs({0})",
    "floor": "({0} // 1)",
    "power": "math.pow({0}, {1})",
    "fmod": "math.fmod({0}, {1})",
    "square": "{0} ** 2",
    "half": "{0} / 2",
    "share": "({0} / {1})",
    "flushed": "{0}",
    "no nan": "{0}",
    "missing": "math.isnan({0})",
    "known": "not math.isnan({0})",
    "not": "not ({0})",
}
_OF_TEXTS = {"missing": "{0} is None", "known": "{0} is not None"}

_HELPERS = {
    "": '''
def _is_blank(cell: object) -> bool:
    """Whether a cell is None, NaN, or one of pandas' marks of a missing value."""
    return cell is None or type(cell).__name__ in ("NAType", "NaTType") or cell != cell


def _known(number: float) -> float | None:
    return None if math.isnan(number) else number
''',
    "number": '''
def _number(cell: object) -> float:
    """A cell as a number, or NaN."""
    if type(cell) is float:
        return cell
    if isinstance(cell, str) and ("_" in cell or not cell.isascii()):
        return math.nan
    try:
        return float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return math.nan
''',
    "text": '''
def _text(cell: object) -> str | None:
    """A cell as a label, or None."""
    return None if _is_blank(cell) else str(cell)
''',
    "code": '''
def _code(cell: object) -> str | None:
    """A cell as a label, or None. The number 2.0 is "2"."""
    if _is_blank(cell):
        return None
    return cell if isinstance(cell, str) else str(cell).removesuffix(".0")
''',
    "truth": '''
def _truth(cell: object) -> float:
    """A cell as 1, 0 or NaN."""
    spelling = str(cell).lower().removesuffix(".0")
    return {"true": 1.0, "1": 1.0, "false": 0.0, "0": 0.0}.get(spelling, math.nan)
''',
    "days": '''
def _days(cell: object) -> float:
    """A date, or its text as in 2024-01-31, as the days since 1970 began, or NaN."""
    try:
        day = datetime.date.fromisoformat(str(cell)[:10]) if str(cell)[4:5] == "-" else None
    except ValueError:
        return math.nan
    return math.nan if day is None else float((day - datetime.date(1970, 1, 1)).days)
''',
    "seconds": '''
def _seconds(cell: object) -> float:
    """A time, or its ISO text, as the seconds since 1970 began, or NaN. With no zone it is UTC."""
    try:
        time = datetime.datetime.fromisoformat(str(cell))
    except ValueError:
        return math.nan
    return time.replace(tzinfo=time.tzinfo or datetime.timezone.utc).timestamp()
''',
    "blank": """
def _blank(cell: object) -> float:
    return float(_is_blank(cell))
""",
}

_PREDICT = '''
def predict(row: Mapping[str, object]) -> dict[str, object]:
    """Score one row, which has a key for each input. None and NaN are missing values.

    Every answer is None for a row that the model cannot score, or that lacks a key.
    """
    kept = {name: row[name] for name in KEPT}
    try:
        return kept | _score({ROW})
    except KeyError:
        return kept | dict.fromkeys(OUTPUTS)
'''


def _number(number: float) -> str:
    if math.isnan(number):
        return "math.nan"
    return repr(number).replace("inf", "math.inf")


def _bracketed(parts: Sequence[str]) -> str:
    if sum(map(len, parts)) <= _LONGEST_LINE and not any("\n" in part for part in parts):
        return f"({' '.join(parts)})"
    return "(" + "".join("\n    " + part.replace("\n", "\n    ") for part in parts) + "\n)"


_chain = partial(chain, _bracketed)


def _write(value: Value, operands: Sequence[str]) -> str:
    match value.operation:
        case "constant":
            return _number(value.number)
        case "centred":
            return f"({operands[0]} {'+' if value.number < 0 else '-'} {abs(value.number)!r})"
        case "in":
            return f"{operands[0]} in {value.keys!r}"
        case "and" | "or":
            return _chain(value.operation, operands)
        case "sum":
            return _chain("+", operands)
        case "greatest":
            return f"max({', '.join(operands)})"
        case "weighted":
            pairs = zip(value.weights, operands, strict=True)
            terms = [f"{weight!r} * {x}" for weight, x in pairs if weight]
            return _chain("+", [repr(value.number), *terms])
        case "cases":
            texts = zip(operands[:-1:2], operands[1::2], strict=True)
            return _bracketed(
                [*(f"{result} if {test} else" for test, result in texts), operands[-1]]
            )
        case operation if operation in INPUTS:
            return f"_{operation}(row[{value.column!r}])"
        case operation if operation in _OF_TEXTS and value.operands[0].operation in (
            "text",
            "code",
        ):
            return _OF_TEXTS[operation].format(*operands)
    return _TEMPLATES[value.operation].format(*operands)


def module(program: Program) -> str:
    """The whole text."""
    lines = lines_of(program.results, _write, Names(_RESERVED))
    position = lines[program.predicted].name
    outputs = [f'"predicted": None if math.isnan({position}) else CLASSES[int({position})],']
    outputs += [
        f"{name!r}: _known({lines[value].name})," for name, value in program.columns.items()
    ]
    body = [f"{line.name} = {line.text}" for line in lines.values()]
    body += ["return {", *(f"    {output}" for output in outputs), "}"]
    used = {"", *(line.value.operation for line in lines.values())}
    row = f"{{**{program.defaults!r}, **row}}" if program.defaults else "row"
    parts = [
        "".join(f"# {line}\n" for line in program.about)
        + "\nfrom __future__ import annotations\n\n"
        + "import datetime\n" * bool(used & {"days", "seconds"})
        + "import math\nfrom collections.abc import Mapping\n\n"
        + f"CLASSES = {program.labels!r}\n"
        + f"KEPT: tuple[str, ...] = {program.kept!r}\n"
        + f"OUTPUTS = {('predicted', *program.columns)!r}\n",
        _PREDICT.replace("{ROW}", row),
        "\ndef _score(row: Mapping[str, object]) -> dict[str, object]:\n"
        + '    """NaN is whatever is missing or undefined. No comparison with it holds."""\n'
        + "".join("    " + line.replace("\n", "\n    ") + "\n" for line in body),
        *(text for name, text in _HELPERS.items() if name in used),
    ]
    return "\n".join(parts)
