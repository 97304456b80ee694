"""The chart of each check against its own limit, since limits differ from case to case."""

from collections.abc import Iterator
from html import escape

from ldastats._render.document import Block, Drawing
from ldastats.parity.engine.comparison import FAIL, LIMITATION, PASS, digits
from ldastats.parity.engine.tolerances import QUANTITIES
from ldastats.parity.report.cases import Json
from ldastats.parity.report.layout.checks import is_measured

_LIMIT = 540  # where the line lies. Every mark is placed by its distance from that.
_PER_DIGIT = 27
_MOST_DIGITS = 12
_ROW_HEIGHT = 20
_KEY = {PASS: ("#0b5fa5", "●"), FAIL: ("#b3261e", "✕"), LIMITATION: ("#d08700", "▲")}


def chart(cases: list[Json]) -> list[Block]:
    """The chart, or nothing if no check measures a difference."""
    checks: dict[str, list[tuple[str, Json]]] = {name: [] for name in QUANTITIES}
    for case in cases:
        for check in filter(is_measured, case["checks"]):
            checks[check["quantity"]].append((case["name"], check))
    rows = {QUANTITIES[name].title: row for name, row in checks.items() if row}
    if not rows:
        return []
    bottom = 28 + _ROW_HEIGHT * len(rows)
    shapes = list(_frame(bottom))
    for number, (title, row) in enumerate(rows.items(), 1):
        middle = 14 + _ROW_HEIGHT * number
        shapes.append(_label(195, middle + 4, title, "end"))
        for place, (name, check) in enumerate(row):
            jitter = place * 7 % 11 - 5 if len(row) > 1 else 0
            shapes.append(_mark(name, check, middle + jitter, is_crowded=len(row) > 1))
    statuses = {check["status"] for row in rows.values() for _, check in row}
    key = [
        f'<span style="color:{colour}">{symbol}</span> {status}'
        for status, (colour, symbol) in _KEY.items()
        if status in statuses
    ]
    lines = [
        '<figure class="chart">',
        f'<svg viewBox="0 0 900 {bottom + 40}" role="img" aria-label="Errors and their limits">',
        *shapes,
        '</svg><figcaption class="soft">',
        "One mark for each check that measures a difference, against its own limit.",
        *key,
        "</figcaption></figure>",
    ]
    return [Drawing("\n".join(lines))]


def _label(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def _frame(bottom: int) -> Iterator[str]:
    width = _MOST_DIGITS * _PER_DIGIT + 10
    size = f'width="{width}" height="{bottom - 20}"'
    yield f'<rect x="{_LIMIT - width}" y="20" {size} fill="#fbf1f0"/>'
    for step in range(-_MOST_DIGITS, _MOST_DIGITS + 1, 3):
        x = _LIMIT + step * _PER_DIGIT
        yield f'<line x1="{x}" x2="{x}" y1="20" y2="{bottom}" stroke="#e3e7eb"/>'
        yield _label(x, bottom + 15, str(step))
    yield f'<line class="limit" x1="{_LIMIT}" x2="{_LIMIT}" y1="4" y2="{bottom}" stroke="#1d232a"/>'
    yield _label(_LIMIT - 8, 14, "Beyond the limit", "end")
    yield _label(_LIMIT + 8, 14, "Within the limit", "start")
    meaning = "Digits to spare: each one is an error ten times smaller than the limit allows"
    yield _label(_LIMIT, bottom + 33, meaning)


def _mark(case: str, check: Json, y: int, *, is_crowded: bool) -> str:
    to_spare = max(-_MOST_DIGITS, min(check["digits"] - digits(check["limit"]), _MOST_DIGITS))
    x = round(_LIMIT + _PER_DIGIT * to_spare, 1)
    title = f"<title>{escape(case)}</title>"
    colour, _ = _KEY.get(check["status"], _KEY[LIMITATION])
    if check["status"] == PASS:
        size = 'r="2.6" opacity="0.45"' if is_crowded else 'r="5"'
        return f'<circle cx="{x}" cy="{y}" {size} fill="{colour}">{title}</circle>'
    if check["status"] == FAIL:
        cross = f"M{x - 5} {y - 5}l10 10m0 -10l-10 10"
        return f'<path d="{cross}" stroke="{colour}" stroke-width="2.5">{title}</path>'
    return f'<path d="M{x} {y - 4}l4.5 8h-9z" fill="{colour}">{title}</path>'
