"""The checks of a case, as a table and as a chart, and the limits that they were held to."""

from ldastats._messages import plural
from ldastats._render.document import (
    Block,
    Bullets,
    Code,
    Paragraph,
    Section,
)
from ldastats.parity.engine.tolerances import QUANTITIES
from ldastats.parity.report.attention import in_a_sentence, number, titles_of
from ldastats.parity.report.cases import Json
from ldastats.parity.report.layout.blocks import TableColumn, aside, figures, table

STATUS = TableColumn("Result", "status")


def is_measured(check: Json) -> bool:
    """Whether its error is the size of a difference, rather than a count or nothing at all."""
    return bool(QUANTITIES[check["quantity"]].limit) and check["error"] is not None


def what_was_compared(record: Json) -> str:
    """Where R's answers came from, and the quantities that were held against them."""
    if record["recorded"]:
        source = "R did not run: its answers come from a recording."
    else:
        source = "R ran live." if "MASS" in record["environment"] else "R did not run."
    compared = ", ".join(map(in_a_sentence, record["compared"])) or "nothing"
    return f"{source} Compared, value by value: {compared}."


def on_correct_digits(cases: list[Json]) -> list[Block]:
    """What the two kinds of digits are, if both are shown."""
    if all(check["ours_correct"] is None for case in cases for check in case["checks"]):
        return []
    text = (
        "Agreeing digits are those that Python and R share, out of 16. Correct digits are "
        "against an independent calculation in 50-digit arithmetic, which is run on small data."
    )
    return [aside(text)]


def _check_row(check: Json) -> list[str]:
    measured = is_measured(check)
    correct = ""
    if measured and check["ours_correct"] is not None:
        in_r = number(check["theirs_correct"], ".1f") or "none"
        correct = f"{number(check['ours_correct'], '.1f')} / {in_r}"
    return [
        QUANTITIES[check["quantity"]].title,
        number(check["values"], ","),
        number(check["absolute"]),
        number(check["relative"]),
        number(check["error"], ".1e" if measured else ",.10g"),
        number(check["limit"], ".2g"),
        number(check["digits"], ".1f") if measured else "",
        correct,
        check["worst"],
        check["status"],
    ]


def check_table(case: Json) -> list[Block]:
    """Every check of a case, and the notes on them."""
    checks = case["checks"]
    numbers = figures(
        "Values",
        "Largest difference",
        "Largest relative difference",
        "Error",
        "Limit",
        "Agreeing digits",
        "Correct digits, Python / R",
    )
    blocks = table(["Quantity", *numbers, "Worst at", STATUS], map(_check_row, checks))
    for note in dict.fromkeys(check["note"] for check in checks if check["note"]):
        noted = [check for check in checks if check["note"] == note]
        names = "every quantity" if len(noted) == len(checks) else titles_of(noted)
        blocks.append(aside(f"On {names}: {note}"))
    if any(check["error"] == "inf" for check in checks):
        text = "An error is infinite where one side has a value and the other has none."
        blocks.append(aside(text))
    if case["widening"] > 1:
        text = (
            f"These data magnify rounding (condition number {number(case['condition'])}), so the "
            f"limits are {number(case['widening'], '.3g')} times as wide, by the rule under Limits."
        )
        blocks.append(aside(text))
    return blocks


def what_ran(case: Json) -> list[Block]:
    """How the two sides were matched up, R's warnings, and R's code."""
    warnings = [f"R warned: {line}" for line in case["r_warnings"]]
    lines = [*case["alignments"], *case["notes"], *warnings]
    blocks: list[Block] = [Bullets(lines)] if lines else []
    if case["r_code"]:
        blocks.append(Code("\n".join(case["r_code"])))
    return blocks


def _limit_row(name: str, tolerance: Json) -> list[str]:
    return [
        tolerance["title"],
        name,
        number(tolerance.get("standard", tolerance["limit"]), ".2g"),
        number(tolerance["override"], "g"),
        "not divided" if tolerance["scale"] == "1" else tolerance["scale"],
        tolerance["reason"],
    ]


def limits(record: Json) -> Section:
    """The limit of each quantity, with its reason."""
    blocks: list[Block] = [
        Paragraph(
            "These were fixed before the run. A check passes if its error is within its limit. "
            "The error is the largest difference, divided as shown."
        )
    ]
    iterative = record.get("iterative")
    if iterative:
        text = f"Coefficients and posteriors have the limit {number(iterative['limit'], '.1g')}."
        blocks.append(Paragraph(f"{text} {iterative['reason']}"))
    blocks += table(
        ["Quantity", "Short name", *figures("Limit", "User's own limit"), "Divided by", "Reason"],
        (_limit_row(name, tolerance) for name, tolerance in record["tolerances"].items()),
    )
    return Section("Limits", [*blocks, aside(record["widening"])])


def deliberate_errors(record: Json) -> Section:
    """The negative controls."""
    title = "Could this comparison have failed?"
    controls = record["controls"]
    if not controls:
        return Section(title, [Paragraph("This was not tried, as too little was compared.")])
    caught = sum(control["caught"] for control in controls)
    text = (
        "A copy of R's answers was spoiled on purpose, and compared in the same way. Of "
        f"{plural(len(controls), 'deliberate error')}, the comparison caught {caught}."
    )
    rows = [[each["control"], number(each["error"], ".2g"), _outcome(each)] for each in controls]
    columns: list[TableColumn | str] = ["Deliberate error", *figures("Error"), "Outcome"]
    return Section(title, [Paragraph(text), *table(columns, rows)])


def _outcome(control: Json) -> str:
    if not control["caught"]:
        return "NOT CAUGHT"
    if control.get("within_overrides"):
        return "caught by the standard limits, but NOT by the user's own"
    return "caught"
