"""The sections of an audit that are about rows: decisions, the search and missing values."""

from ldastats._messages import plural
from ldastats.parity.engine.answers import NO_CLASS
from ldastats.parity.report.attention import cell, number
from ldastats.parity.report.cases import Json
from ldastats.parity.report.layout.blocks import Block, Paragraph, Section, figures, table

_MOST_DECISIONS = 25
_MOST_CELLS = 30
_SIDES = {"python": "Python", "r": "R"}


def _rule(case: Json) -> Paragraph:
    description = case["rule"].get("decision")
    if description is None:
        return Paragraph(
            "Production rule: none was given, so each side decides in its own way, which is "
            "normally for the most probable class."
        )
    return Paragraph(
        f"Production rule: {description.rstrip('.')}. It was applied to R's posteriors, and to "
        "Python's unless Python decides by a rule of its own."
    )


def _decision(answer: Json) -> str:
    return "no decision" if answer["class"] in (None, NO_CLASS) else str(answer["class"])


def _changed_row(row: Json) -> list[str]:
    chosen = (row["python"]["class"], row["r"]["class"])
    cells = [f"{row['row']:,}", row["index"]]
    for side in _SIDES:
        posteriors = [
            f"{label} {number(value, '.7f')}"
            for label, value in row[side]["posterior"].items()
            if label in chosen and value is not None
        ]
        cells += [_decision(row[side]), ", ".join(posteriors)]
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
    """The production rule, and the decisions on the given rows."""
    outcome = case["decisions"]
    blocks: list[Block] = [_rule(case)]
    if outcome["changed"] is None:
        blocks.append(Paragraph("No decisions on given rows were compared."))
        return Section("Decisions", blocks)
    sentences = [f"On the given rows, {plural(outcome['changed'], 'decision')} changed."]
    if outcome["ties"]:
        ties = plural(outcome["ties"], "row")
        sentences.append(f"Not counted: {ties} where the classes tie and either may be chosen.")
    if outcome["rows"] and not rows_included:
        sentences.append("The given rows are named only by their position, counting from 1.")
    if len(outcome["rows"]) > _MOST_DECISIONS:
        sentences.append(f"The first {_MOST_DECISIONS} follow.")
    blocks.append(Paragraph(" ".join(sentences)))
    blocks += table(
        ["Row", "Index", "Python decides", "Its posteriors", "R decides", "Its posteriors", "Note"],
        map(_changed_row, outcome["rows"][:_MOST_DECISIONS]),
    )
    if outcome["confusion"]:
        blocks += _confusion(outcome["confusion"])
    return Section("Decisions", blocks)


def _example(example: Json) -> list[Block]:
    responsible = example["columns"]
    names = sorted(example["row"], key=lambda name: name not in responsible)
    inputs = [
        [
            name,
            cell(example["row"][name]),
            " to ".join(map(cell, example["ranges"].get(name, ()))),
            "yes" if name in responsible else "no",
        ]
        for name in names[:_MOST_CELLS]
    ]
    ours, theirs = example["python"], example["r"]
    answers = [["Decision", _decision(ours), _decision(theirs)]]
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
        f"The audit made {plural(outcome['rows'], 'row')} of its own: within and far beyond each "
        "column's range, near the boundaries between classes, at each level, and in the corners.",
        f"Both sides answered {outcome['compared']:,}.",
        f"They differ on {number(outcome['differing'], ',') if outcome['differing'] else 'none'}.",
    ]
    if outcome["refused"]:
        sentences.append(f"Only R answered {outcome['refused']:,}.")
    if outcome["unanswered_by_r"]:
        sentences.append(f"Only Python answered {outcome['unanswered_by_r']:,} complete rows.")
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
