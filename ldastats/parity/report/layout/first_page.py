"""The first page of an audit, which an auditor can sign without reading further."""

from ldastats.parity.report.cases import Json
from ldastats.parity.report.layout import checks, coverage
from ldastats.parity.report.layout.blocks import Block, Paragraph, Section, figures, table

_COUNTS = {
    "total": "In all",
    "compared": "Compared",
    "differing": "Differing",
    "unanswered": "Answered by neither",
    "unsettled": "Not compared",
    "unsteady": "Changed when scored again",
}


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
        blocks.append(Paragraph(text, is_aside=True))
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
