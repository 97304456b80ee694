"""The sections that only the report of the built-in cases has."""

import math

from ldastats._messages import plural
from ldastats._render.document import (
    Paragraph,
    Section,
)
from ldastats.parity.engine.comparison import FAIL, LIMITATION, PASS
from ldastats.parity.engine.tolerances import QUANTITIES
from ldastats.parity.report.attention import number, titles_of
from ldastats.parity.report.cases import Json
from ldastats.parity.report.layout import checks
from ldastats.parity.report.layout.blocks import aside, figures, table
from ldastats.parity.report.layout.chart import chart

_WITNESSES = {"referee": "50-digit arithmetic", "refits": "MASS, refitted without each row"}


def sections(record: Json) -> list[Section]:
    """The findings of the built-in cases."""
    cases = record["cases"]
    return [
        Section("Agreement", chart(cases), in_markdown=False),
        _limitations([case for case in cases if case["status"] == LIMITATION]),
        *(_one_case(case, is_folded=False) for case in cases if case["status"] == FAIL),
        _every_case(cases),
        Section(
            "Every check of every case",
            [_one_case(case, is_folded=True) for case in cases],
            is_folded=True,
            style="screen",
            in_markdown=False,
        ),
    ]


def _limitation_row(case: Json) -> list[str]:
    limited = [check for check in case["checks"] if check["status"] == LIMITATION]
    errors = [float(check["error"]) for check in limited if checks.is_measured(check)]
    largest = max(errors, default=0.0)
    if math.isfinite(largest):
        size = f", by up to {number(largest)}" if largest else ""
    elif all(check["values"] for check in limited):
        size = ": it gives no number for some"
    else:
        size = ": it keeps another number of axes"
    witnesses = dict.fromkeys(_WITNESSES[check["witness"]] for check in limited)
    return [
        f"{case['name']} ({case['about']})" if case["about"] else case["name"],
        case["problem"] or f"Differs in {titles_of(limited)}{size}.",
        "; ".join(witnesses),
    ]


def _limitations(cases: list[Json]) -> Section:
    text = (
        f"In {plural(len(cases), 'case')} MASS refuses, hangs or is wrong. A case is listed only "
        "if an independent calculation confirmed the values of ldastats in this run."
    )
    listed = table(["Case", "What MASS does", "Confirmed by"], map(_limitation_row, cases))
    return Section("Known MASS limitations", [Paragraph(text), *listed] if cases else [])


def _case_row(case: Json) -> list[str]:
    measured = [check for check in case["checks"] if checks.is_measured(check)]
    correct = [
        min((check[key] for check in case["checks"] if check[key] is not None), default=None)
        for key in ("ours_correct", "theirs_correct")
    ]
    worst = min(measured, key=lambda check: check["digits"], default=None)
    return [
        case["name"],
        number(worst["digits"], ".1f") if worst else "",
        QUANTITIES[worst["quantity"]].title if worst else "",
        *(number(value, ".1f") for value in correct),
        case["status"],
    ]


def _every_case(cases: list[Json]) -> Section:
    text = (
        "The fewest digits of any quantity, with the cases that did not simply pass first. "
        "report.html and report.json have every check."
    )
    listed = table(
        [
            "Case",
            *figures("Agreeing digits"),
            "Fewest in",
            *figures("Correct digits, Python", "Correct digits, MASS"),
            checks.STATUS,
        ],
        map(_case_row, sorted(cases, key=lambda case: case["status"] == PASS)),
        is_dense=True,
    )
    return Section("Cases", [Paragraph(text), *listed])


def _one_case(case: Json, *, is_folded: bool) -> Section:
    data = case["data"]
    rows = f"{data['read']:,} rows read, {data['dropped']:,} dropped; SHA-256 {data['sha256']}"
    blocks = [*checks.check_table(case), *checks.what_ran(case), aside(rows)]
    return Section(f"{case['name']}: {case['status']}", blocks, is_folded=is_folded)
