"""An audit's first page, which an auditor can sign without reading further, and then the detail."""

from base64 import b64decode

from ldastats._render.document import (
    Block,
    Bullets,
    Code,
    Paragraph,
    Picture,
    Section,
)
from ldastats.parity.report.attention import number
from ldastats.parity.report.cases import Json
from ldastats.parity.report.layout import checks, coverage, of_rows
from ldastats.parity.report.layout.blocks import aside, figures, table
from ldastats.parity.report.layout.chart import chart

_COUNTS = {
    "total": "In all",
    "compared": "Compared",
    "differing": "Differing",
    "unanswered": "Answered by neither",
    "unsettled": "Not compared",
    "unsteady": "Changed when scored again",
}
_MOST_COEFFICIENTS = 200
_MOST_NAMES = 100
_HOW_TO_READ = (
    "A posterior is the probability that a model gives to a class. The error is the largest "
    "difference, on the scale given under Limits. For decisions, generated or altered rows, and "
    "rows in other company, it is the number of rows that differ."
)


def rows(case: Json) -> Section:
    """How many rows were compared, and how many of those differ."""
    sources = case.get("rows", {})
    lines = [
        [source.capitalize(), *(f"{counts[key]:,}" if key in counts else "" for key in _COUNTS)]
        for source, counts in sources.items()
    ]
    blocks = table(["Source", *figures(*_COUNTS.values())], lines, is_dense=True)
    if any(counts["compared"] for counts in sources.values()):
        text = (
            "A row is compared if either side answers it, and differs unless both give the same "
            "answer. Generated rows are the audit's own."
        )
        if "altered" in sources:
            text += " Altered rows are given ones with one thing changed."
        if sources.get("generated", {}).get("unsettled"):
            text += (
                " Some were not compared: those so far out that R's arithmetic overflows and "
                "Python gives no answer, or those in a batch that Python refused for another row."
            )
        blocks.append(aside(text))
    return Section("Rows", blocks)


def scope(record: Json) -> list[Section]:
    """What the verdict covers, and what it does not."""
    return [_compared(record), coverage.tried(record), coverage.not_tried(record)]


def _hash(fingerprint: Json | None) -> str:
    if not fingerprint or not fingerprint["sha256"]:
        return ""
    return f"{fingerprint['sha256']}, of {fingerprint['of']}"


def _rule(case: Json) -> str:
    description = case["rule"].get("decision")
    if description is None:
        return "Production rule: none was given, so each side decides in its own way."
    return (
        f"Production rule: {description.rstrip('.')}. It was applied to R's posteriors, and to "
        "Python's unless Python decides by a rule of its own."
    )


def _compared(record: Json) -> Section:
    case = record["cases"][0]
    data = case["data"]
    sides = [[name, str(ours), str(theirs)] for name, ours, theirs in case["settings"]]
    hashes = [_hash(case.get("hashes", {}).get(side)) for side in ("python", "r")]
    lines = [*(line for line in sides if line[0] == "Model"), ["SHA-256", *hashes]]
    blocks: list[Block] = table(
        ["Item", "Python", "R"], (line for line in lines if any(line[1:])), is_dense=True
    )
    if "sha256" in data:
        blocks.append(Paragraph(f"Training rows: {data['read']:,}; SHA-256 {data['sha256']}"))
    if "scored" in data:
        blocks.append(Paragraph(f"Rows given to score: {data['scored']}"))
    blocks.append(Paragraph(f"{checks.what_was_compared(record)} {_rule(case)}"))
    return Section("What was compared", blocks)


def sections(record: Json) -> list[Section]:
    """The findings of an audit in full."""
    case = record["cases"][0]
    promises = [f"{name} {promise}" for name, promise in case.get("valid", {}).items()]
    on_checks = [aside(_HOW_TO_READ), *checks.on_correct_digits([case])]
    return [
        of_rows.decisions(case, rows_included=record["rows_included"]),
        of_rows.search(case),
        of_rows.missing_values(case),
        Section("Values that the user declared valid", [Bullets(promises)] if promises else []),
        coverage.every_column(case),
        Section("Checks", [*checks.check_table(case), *on_checks, *chart([case])]),
        _sides(case),
        _coefficients(case.get("coefficients")),
        _class_means(case.get("means")),
        _data(case),
        Section("How the sides were matched, and what R ran", checks.what_ran(case)),
    ]


def own_summary(record: Json) -> Section:
    """The model's own summary and plots, if it has any."""
    blocks: list[Block] = [Code(record["summary"])] if record["summary"] else []
    blocks += [
        Picture(picture["title"], b64decode(picture["png"])) for picture in record["pictures"]
    ]
    return Section("Appendix: the model's own summary (not part of the verdict)", blocks)


def _sides(case: Json) -> Section:
    rows = [[name, str(ours), str(theirs)] for name, ours, theirs in case["settings"]]
    axes = [number(case[side]["axes"], "d") for side in ("python", "r")]
    rows.append(["Discriminant axes", *axes])
    for name, value in case["rule"].items():
        if name != "decision":
            rows.append([f"Predicted with {name}", str(value), str(value)])
    blocks = table(["Setting", "Python", "R"], (row for row in rows if any(row[1:])))
    return Section("The two sides", blocks)


def _side_by_side(values: Json, term_title: str) -> list[Block]:
    rows = []
    for column, label in enumerate(values["classes"]):
        for row, term in enumerate(values["terms"]):
            ours, theirs = values["python"][row][column], values["r"][row][column]
            gap = None if None in (ours, theirs) else float(ours) - float(theirs)
            rows.append([label, term, number(ours, ".10g"), number(theirs, ".10g"), number(gap)])
    numbers = figures("Python", "R", "Difference")
    blocks = table(["Class", term_title, *numbers], rows[:_MOST_COEFFICIENTS], is_dense=True)
    if len(rows) > _MOST_COEFFICIENTS:
        text = f"These are the first {_MOST_COEFFICIENTS}. report.json has all {len(rows):,}."
        blocks.append(aside(text))
    return blocks


def _coefficients(coefficients: Json | None) -> Section:
    blocks: list[Block] = []
    if coefficients:
        if coefficients["baseline"] is not None:
            text = f"Each class is taken against {coefficients['baseline']}."
            blocks.append(Paragraph(f"{text} The term const is the intercept."))
        blocks += _side_by_side(coefficients, "Term")
    return Section("Coefficients side by side", blocks)


def _class_means(means: Json | None) -> Section:
    return Section("Class means side by side", _side_by_side(means, "Predictor") if means else [])


def _data(case: Json) -> Section:
    data = case["data"]
    lines = []
    if "sha256" in data:
        lines += [
            f"Training rows: {data['read']:,} read, and {data['dropped']:,} dropped in Python for "
            "missing values",
            *(f"Factor {name}: {text}" for name, text in data["factors"].items()),
        ]
    if data["formula"]:
        lines.append(f"Formula: {data['formula']}")
    names = data["predictors"]
    if names:
        rest = f", and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        lines.append(f"Predictors: {', '.join(names[:_MOST_NAMES])}{rest}")
    return Section("Data", [Bullets(lines), *_classes(case)] if lines else _classes(case))


def _classes(case: Json) -> list[Block]:
    sides = (case["python"], case["r"])
    counts = [side.get("counts", {}) for side in sides]
    priors = [side["prior"] for side in sides]
    rows = [
        [
            label,
            *(number(side.get(label), ",.10g") for side in counts),
            *(number(side.get(label), ".6f") for side in priors),
        ]
        for label in priors[0] | priors[1] | counts[0] | counts[1]
    ]
    if any(counts):
        totals = [number(sum(side.values()), ",.10g") if side else "" for side in counts]
        rows.append(["All classes", *totals, "", ""])
    numbers = figures("Training rows, Python", "Training rows, R", "Prior, Python", "Prior, R")
    return table(["Class", *numbers], rows)
