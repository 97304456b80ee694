"""A model as a workbook of live formulas."""

import math
import re
from collections.abc import Iterable, Sequence
from io import BytesIO

import numpy as np
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter as letter
from openpyxl.worksheet.worksheet import Worksheet

from ldastats._data.containers import Label
from ldastats.exceptions import InputError
from ldastats.export.program import Program
from ldastats.export.sql import check_divisor
from ldastats.export.values import INPUTS, MOST_TERMS, USE_PYTHON, Value, lines_of

INFINITY = 1e150  # Excel has none, and the square of this is still a number

_MOST_COLUMNS = 16_384
_LONGEST_FORMULA = 8192
_LONGEST_TEXT = 255
_MOST_ROWS = 1000
_FEWEST_ROWS = 20
_MOST_FORMULAS = 60_000
_SERIAL_OF_1970 = 25_569
_ROW = "\1"  # stands for the number of the row
_NAME = re.compile("\2(\\d+)\2")
_TO_FILL_IN = PatternFill("solid", start_color="FFF8DC")

_TEMPLATES = {
    **{symbol: f"({{0}}{symbol}{{1}})" for symbol in ("+", "-", "*", "/")},
    # An undefined value is an error here, and no comparison with one holds.
    **{each: f"IFERROR({{0}}{each}{{1}},FALSE)" for each in ("<", "<=", ">", ">=", "=", "<>")},
    **{name: f"{name.upper()}({{0}})" for name in ("abs", "sqrt", "exp", "log10", "tanh")},
    **{name: f"{name.upper()}({{0}})" for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
    "log": "LN({0})",
    "log2": "LOG({0},2)",
    "floor": "INT({0})",
    "power": "POWER({0},{1})",
    "fmod": "IF(ABS({0})<1E12,{0}-{1}*TRUNC({0}/{1}),NA())",
    "square": "SUMSQ({0})",
    "half": "{0}/2",
    "share": "({0}/{1})",
    "flushed": "{0}",
    "no nan": "{0}",
    "missing": "ISERROR({0})",
    "known": "NOT(ISERROR({0}))",
    "not": "NOT({0})",
    # A blank cell would count as 0, and text may be read as a number in ways that vary by country.
    "number": "IF(OR(ISNUMBER({0}),ISLOGICAL({0})),{0}*1,NA())",
    "text": 'IF({0}&""="",NA(),{0}&"")',
    "code": 'IF({0}&""="",NA(),{0}&"")',
    "truth": (
        'IF(ISTEXT({0}),IF({0}="true",1,IF({0}="false",0,NA())),'
        "IF(ISBLANK({0}),NA(),IF(OR({0}*1=0,{0}*1=1),{0}*1,NA())))"
    ),
    "days": (
        'IF(ISNUMBER({0}),INT({0}),IF(MID({0},5,1)="-",DATEVALUE(LEFT({0},10)),NA()))'
        f"-{_SERIAL_OF_1970}"
    ),
    "seconds": f"IF(ISNUMBER({{0}}),ROUND(({{0}}-{_SERIAL_OF_1970})*86400,3),NA())",
    "blank": 'IF(ISERROR({0}),0,IF({0}&""="",1,0))',
}
_HOW_TO_USE = (
    "Paste rows, as values, into the shaded cells of Calculator. A row that cannot be scored "
    "stays blank.",
    "Working has each step for the same row, with #N/A for whatever is missing or undefined.",
    "For more rows, fill the last row down on both of those sheets. Do not sort, cut or delete "
    "rows.",
)


def _number(number: float) -> str:
    if math.isnan(number):
        return "NA()"
    text = repr(min(abs(number), 9e307)).upper().removesuffix(".0")
    return f"(-{text})" if number < 0 else text


def _checked(text: str) -> str:
    if ILLEGAL_CHARACTERS_RE.search(text) or re.search("\r|_x[0-9A-Fa-f]{4}_", text):
        raise InputError(f"A workbook cannot hold {text!r} as it is.", USE_PYTHON)
    return text


def _literal(value: Label) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, str):
        return _number(float(value))  # type: ignore[arg-type]
    if not 0 < len(value) <= _LONGEST_TEXT:
        problem = (
            f"A label in a workbook has from 1 to {_LONGEST_TEXT} characters, unlike {value!r}."
        )
        raise InputError(problem, USE_PYTHON)
    return '"' + _checked(value).replace('"', '""') + '"'


class _Formulas:
    """Writes formulas, and gathers the rows of the sheet of coefficients that they refer to."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.coefficients: dict[Value, int] = {}
        self.titles: list[str] = []
        self._columns = {name: letter(place) for place, name in enumerate(columns, 1)}

    def spell(self, title: str) -> str:
        """What stands for a new column of the working."""
        self.titles.append(f"step {len(self.titles) + 1}" if title == "step" else title)
        return f"\2{len(self.titles)}\2"

    def write(self, value: Value, operands: Sequence[str]) -> str:
        """A value as a formula."""
        match value.operation:
            case "constant":
                return _number(value.number)
            case "centred":
                return f"({operands[0]}-Coefficients!$B${self.coefficients[value]})"
            case "in":
                form = "EXACT({},{})" if isinstance(value.keys[0], str) else "{}={}"
                tests = ",".join(form.format(operands[0], _literal(key)) for key in value.keys)
                return f"IFERROR(OR({tests}),FALSE)"
            case "and" | "or" | "sum" | "greatest":
                return f"{value.operation.replace('greatest', 'max').upper()}({','.join(operands)})"
            case "weighted":
                row, last = self.coefficients[value], letter(2 + len(operands))
                weights = f"Coefficients!$C${row}:${last}${row}"
                return f"(Coefficients!$B${row}+SUMPRODUCT({operands[0]}:{operands[-1]},{weights}))"
            case "cases":
                pairs = zip(operands[:-1:2], operands[1::2], strict=True)
                opening = "".join(f"IF({test},{result}," for test, result in pairs)
                return opening + operands[-1] + ")" * (len(operands) // 2)
            case "fmod":
                check_divisor(value, "Excel")
            case operation if operation in INPUTS:
                operands = [f"Calculator!${self._columns[value.column]}{_ROW}"]
        return _TEMPLATES[value.operation].format(*operands)


def _add_row(sheet: Worksheet, cells: Iterable[object], *, is_heading: bool = False) -> None:
    """A row of texts and numbers. No text is taken for a formula."""
    row = [Cell(sheet, value=_checked(each) if isinstance(each, str) else each) for each in cells]
    for cell in row:
        if isinstance(cell.value, str):
            cell.data_type = "s"
        if is_heading:
            cell.font = Font(bold=True)
            cell.alignment = Alignment("right")
    sheet.append(row)


def _add_coefficients(sheet: Worksheet, program: Program) -> dict[Value, int]:
    """Write each centre and each weighted sum on a row, and give those rows."""
    rows: dict[Value, int] = {}
    owners: dict[Value, str] = {}

    def visit(value: Value, owner: str) -> None:
        if value not in owners:
            owners[value] = value.name or owner
            for operand in value.operands:
                visit(operand, owners[value])

    for result in program.results:
        visit(result, "")
    heading: tuple[Value, ...] = ()
    sums = [value for value in owners if value.operation == "weighted"]
    for value in sums:
        if value.operands != heading:
            heading = value.operands
            _add_row(sheet, ["sum", "constant", *(each.name for each in heading)], is_heading=True)
        _add_row(sheet, [owners[value], value.number, *value.weights])
        rows[value] = sheet.max_row
    _add_row(sheet, ["predictor", "centre"], is_heading=True)
    last = sheet.max_row
    for number, value in enumerate(
        (each for each in owners if each.operation == "centred"), last + 1
    ):
        _add_row(sheet, [value.operands[0].name, value.number])
        rows[value] = number
    return rows


def _label_formula(position: str, labels: Sequence[Label]) -> str:
    if len(labels) <= 10 * MOST_TERMS:
        return f"CHOOSE({position}+1,{','.join(map(_literal, labels))})"
    raise InputError(f"A workbook holds {10 * MOST_TERMS} classes at most.", USE_PYTHON)


def workbook(program: Program) -> bytes:
    """The whole file."""
    inputs = list(dict.fromkeys([*program.kept, *program.inputs]))
    if 2 * len(inputs) > _MOST_COLUMNS:
        raise _too_wide(2 * len(inputs))
    book = Workbook()
    calculator = book.active
    calculator.title = "Calculator"
    coefficients, working, about = map(book.create_sheet, ("Coefficients", "Working", "About"))
    formulas = _Formulas(inputs)
    formulas.coefficients = _add_coefficients(coefficients, program)
    lines = lines_of(
        program.results, formulas.write, formulas.spell, _LONGEST_FORMULA / (2 * MOST_TERMS + 2)
    )
    if len(lines) > _MOST_COLUMNS:
        raise _too_wide(len(lines))
    places = {value: place for place, value in enumerate(lines)}
    for operands in {each.operands for each in formulas.coefficients if each.weights}:
        assert set(np.diff([places[each] for each in operands])) <= {1}, "a range needs neighbours"
    steps = [_formula(line.text, "") for line in lines.values()]
    answers = [_label_formula(lines[program.predicted].name, program.labels)]
    answers += [lines[value].name for value in program.columns.values()]
    # A model that fills every gap would otherwise answer for the rows that are not in use.
    is_unused = f"COUNTA(A{_ROW}:{letter(len(inputs))}{_ROW})=0"
    answers = [_formula(f'IF({is_unused},"",IFERROR({each},""))', "Working!") for each in answers]
    _add_row(calculator, [*inputs, "predicted", *program.columns], is_heading=True)
    _add_row(working, formulas.titles, is_heading=True)
    rows = min(max(_MOST_FORMULAS // len(steps), _FEWEST_ROWS), _MOST_ROWS)
    for row in range(2, rows + 2):
        working.append([formula.replace(_ROW, str(row)) for formula in steps])
        for column in range(1, len(inputs) + 1):
            calculator.cell(row, column).fill = _TO_FILL_IN
        for column, formula in enumerate(answers, len(inputs) + 1):
            cell = calculator.cell(row, column, formula.replace(_ROW, str(row)))
            cell.number_format = "0.0000" if column > len(inputs) + 1 else "General"
            cell.alignment = Alignment("right")
    for line in (*program.about, *_HOW_TO_USE):
        _add_row(about, [line])
    for sheet in (calculator, coefficients, working):
        sheet.freeze_panes = "A2"
        for cell in sheet[1]:
            sheet.column_dimensions[cell.column_letter].width = min(
                max(len(str(cell.value)) + 3, 14), 40
            )
    coefficients.column_dimensions["A"].width = 30
    book.properties.creator = "ldastats"
    content = BytesIO()
    book.save(content)
    return content.getvalue()


def _formula(text: str, sheet: str) -> str:
    """A formula whose names have become references to the working."""
    formula = "=" + _NAME.sub(lambda name: f"{sheet}{letter(int(name[1]))}{_ROW}", text)
    if len(formula.replace(_ROW, str(_MOST_ROWS))) > _LONGEST_FORMULA:
        problem = (
            f"This model needs a formula of over {_LONGEST_FORMULA:,} characters, Excel's limit."
        )
        raise InputError(problem, USE_PYTHON)
    return formula


def _too_wide(columns: int) -> InputError:
    problem = f"This model needs {columns:,} columns or more, and a sheet holds {_MOST_COLUMNS:,}."
    return InputError(problem, USE_PYTHON)
