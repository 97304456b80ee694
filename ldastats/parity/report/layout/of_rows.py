"""The sections of an audit that are about rows: decisions, the search and missing values."""

from ldastats._messages import plural
from ldastats._render.document import (
    Block,
    Paragraph,
    Section,
)
from ldastats.parity.report.attention import cell, decision, number
from ldastats.parity.report.cases import Json
from ldastats.parity.report.layout.blocks import figures, table

_MOST_DECISIONS = 25
_MOST_CELLS = 30
_SIDES = {"python": "Python", "r": "R"}


def _changed_row(row: Json) -> list[str]:
    chosen = (row["python"]["class"], row["r"]["class"])
    cells = [f"{row['row']:,}", row["index"]]
    for side in _SIDES:
        posteriors = [
            f"{label} {number(value, '.7f')}"
            for label, value in row[side]["posterior"].items()
            if label in chosen and value is not None
        ]
        cells += [decision(row[side]["class"]), ", ".join(posteriors)]
    return [*cells, "a tie" if row["tie"] else ""]


def _confusion(confusion: Json) -> list[Block]:
    classes = confusion["classes"]
    rows = [
        [label, name, *(f"{count:,}" for count in confusion[side][place])]
        for place, label in enumerate(classes)
        for side, name in _SIDES.items()
    ]
    predicted = figures(*(f"Predicted {label}" for label in classes))
    return table(["Actual class", "Side", *predicted], rows)


def decisions(case: Json, *, rows_included: bool) -> Section:
    """The decisions on the given rows."""
    outcome = case["decisions"]
    if outcome["changed"] is None:
        return Section("Decisions", [Paragraph("No decisions on given rows were compared.")])
    sentences = [f"On the given rows, {plural(outcome['changed'], 'decision')} changed."]
    if outcome["ties"]:
        ties = plural(outcome["ties"], "row")
        sentences.append(f"Not counted: {ties} where the classes tie and either may be chosen.")
    if outcome["rows"] and not rows_included:
        sentences.append("The given rows are named only by their position, counting from 1.")
    if len(outcome["rows"]) > _MOST_DECISIONS:
        sentences.append(f"The first {_MOST_DECISIONS} follow.")
    blocks: list[Block] = [Paragraph(" ".join(sentences))]
    blocks += table(
        ["Row", "Index", "Python decides", "Its posteriors", "R decides", "Its posteriors", "Note"],
        map(_changed_row, outcome["rows"][:_MOST_DECISIONS]),
        is_dense=True,
    )
    if outcome["confusion"]:
        blocks += _confusion(outcome["confusion"])
    return Section("Decisions", blocks)


def _example(example: Json) -> list[Block]:
    responsible = example["columns"]
    is_sure = example.get("simplified", True)  # a report of version 2 does not say
    yes, no = ("yes", "no") if is_sure else ("perhaps", "not known")
    names = sorted(example["row"], key=lambda name: name not in responsible)
    inputs = [
        [
            name,
            cell(example["row"][name]),
            " to ".join(map(cell, example["ranges"].get(name, ()))),
            yes if name in responsible else no,
        ]
        for name in names[:_MOST_CELLS]
    ]
    ours, theirs = example["python"], example["r"]
    answers = [["Decision", decision(ours["class"]), decision(theirs["class"])]]
    for label in theirs["posterior"] | ours["posterior"]:
        values = [number(side["posterior"].get(label), ".12g") for side in (ours, theirs)]
        answers.append([f"Posterior of {label}", *values])
    text = "This is the simplest row found on which they differ."
    if len(names) > _MOST_CELLS:
        text += f" report.json has all its {len(names):,} columns."
    return [
        Paragraph(text),
        *table(["Column", *figures("Value", "Range in the data"), "Responsible"], inputs),
        *table(["Answer", *figures("Python", "R")], answers),
    ]


def search(case: Json) -> Section:
    """What the audit's own rows showed, or why there were none."""
    title = "Search on generated rows"
    outcome = case.get("search")
    if outcome is None:
        return Section(title, [])
    if not outcome["done"]:
        reason = outcome["why_not"] or "it could not be finished"
        text = f"No search was made: {reason}. This report speaks only of the given rows."
        return Section(title, [Paragraph(text)])
    sentences = [
        f"The audit made {plural(outcome['rows'], 'row')} of its own, and both sides answered "
        f"{outcome['compared']:,}."
    ]
    for key, side in (("refused", "R"), ("unanswered_by_r", "Python")):
        if outcome[key]:
            sentences.append(f"{side} alone answered {outcome[key]:,} more.")
    sentences.append(f"In all, the sides differ on {plural(outcome['differing'], 'row')}.")
    example = _example(outcome["example"]) if outcome["example"] else []
    return Section(title, [Paragraph(" ".join(sentences)), *example])


def missing_values(case: Json) -> Section:
    """How many rows with a missing value each side scores."""
    title = "Missing values"
    if "missing" not in case:
        return Section(title, [])
    generated = case["search"]
    sources = {"Given": case["missing"], "Generated": generated.get("missing")}
    rows = [
        [source, *(f"{counts[key]:,}" for key in ("rows", "python", "r"))]
        for source, counts in sources.items()
        if counts and counts["rows"]
    ]
    if not rows:
        text = "No row that was compared has a missing value, so their treatment was not tested."
        return Section(title, [Paragraph(text)])
    numbers = figures("With a missing value", "Scored by Python", "Scored by R")
    blocks = table(["Rows", *numbers], rows)
    return Section(title, blocks)
