"""A whole report: its verdict and figures, and then its sections in order."""

from collections import Counter

from ldastats._messages import plural
from ldastats._render.document import (
    Block,
    Bullets,
    Code,
    Document,
    Paragraph,
    Section,
    Signatures,
)
from ldastats._render.table import Grid
from ldastats.parity.engine.comparison import FAIL, LIMITATION, NOT_RUN, PASS
from ldastats.parity.report.attention import in_a_sentence, number
from ldastats.parity.report.cases import Json
from ldastats.parity.report.layout import checks, of_audit, of_suite
from ldastats.parity.report.layout.blocks import aside

_LONGEST_LARGE_BANNER = 50


def document_of(record: Json, identifier: str, differing_rows: int, *, is_plain: bool) -> Document:
    """Lay a record out. `differing_rows` counts the rows of differences.csv.

    If it `is_plain`, as Markdown is, the headline is the title, in place of a coloured box.
    """
    is_suite = record["kind"] == "parity"
    attention = _attention(record, differing_rows)
    method = [checks.limits(record), checks.deliberate_errors(record), _rerun(record)]
    if is_suite:
        sections = [attention, *of_suite.sections(record), _scope(record), *method]
        appendices = []
    else:
        notes = Section(
            "Notes", [Paragraph(" ".join(note.split())) for note in record.get("user_notes", ())]
        )
        rows = of_audit.rows(record["cases"][0])
        sections = [rows, attention, *of_audit.scope(record), notes]
        detail = _not_empty([*of_audit.sections(record), *method])
        appendices = [Section("Appendix: the detail", detail), of_audit.own_summary(record)]
    banner = record.get("banner") or record["headline"].partition(":")[0]
    description = record.get("description")
    if description and not is_suite:
        description = f"An audit of {description}"
    kind = f"ldastats {record['kind']} report"
    title = record.get("title") or kind
    byline = f"{kind} {identifier}, {record['time']}"
    claim = f"Claim tested: {record['claim']}"
    banner += " (from recordings)" if record["recorded"] else ""
    verdict = Section(
        "",
        [
            Paragraph(banner, "banner"),
            Paragraph(f"{description or record['headline']}."),
            aside(claim),
        ],
        f"verdict {record['verdict']} {'wordy' * (len(banner) > _LONGEST_LARGE_BANNER)}",
    )
    lead: list[Block] = [Paragraph(f"{byline}. {claim}")] if is_plain else [aside(byline), verdict]
    if is_suite:
        labels, values = zip(*_figures(record).items(), strict=True)
        lead += [
            Grid("", [list(labels), list(values)], style="figures"),
            aside(_on_figures(record)),
        ]
    signatures = Section("Signatures", [Signatures(("Prepared by", "Reviewed by"))], "signatures")
    blocks = [
        Section("", [*lead, *_not_empty(sections), signatures], record["kind"]),
        *(Section("", [section], "appendix") for section in _not_empty(appendices)),
    ]
    return Document(
        record["headline"] if is_plain else title,
        blocks,
        look="report",
        tab=record["headline"],
        margins={"top-left": title, "top-right": banner, "bottom-left": byline},
    )


def _not_empty(sections: list[Section]) -> list[Section]:
    return [section for section in sections if section.blocks]


def tally(record: Json) -> tuple[str, Counter[str]]:
    """What a report counts, and how many have each status: cases in the suite, or else checks."""
    if record["kind"] == "parity":
        return "Cases", Counter(case["status"] for case in record["cases"])
    return "Checks", Counter(record["totals"])


def _figures(record: Json) -> dict[str, str]:
    unit, counts = tally(record)
    figures = {
        f"{unit} passed": f"{counts[PASS]:,}",
        f"{unit} failed": f"{counts[FAIL]:,}",
        f"{unit} not run": f"{counts[NOT_RUN]:,}",
    }
    if counts[LIMITATION]:
        figures[f"{unit} with a known MASS limitation"] = f"{counts[LIMITATION]:,}"
    worst = record["worst"]
    if worst:
        figures[f"Largest error (limit {number(worst['limit'], '.2g')})"] = number(worst["error"])
    if record["changed_decisions"] is not None:
        figures["Changed decisions"] = f"{record['changed_decisions']:,}"
    return figures


def _on_figures(record: Json) -> str:
    sentences = [f"Values compared: {record['values_compared']:,}."]
    worst = record["worst"]
    if worst:
        quantity = in_a_sentence(worst["quantity"])
        sentences.append(f"The largest error is in {quantity}, in the case “{worst['case']}”.")
    if record["totals"][LIMITATION]:
        sentences.append(
            "What MASS gets wrong is left out of the largest error and the changed decisions."
        )
    return " ".join(sentences)


def _attention(record: Json, differing_rows: int) -> Section:
    items = record["attention"]
    blocks: list[Block] = [Bullets(items) if items else Paragraph("Nothing.")]
    sentences = []
    if record["verdict"] == "FAIL" and record["kind"] == "audit":
        sentences.append("A difference that is explained is still a failure.")
    if differing_rows:
        rows = plural(differing_rows, "row")
        sentences.append(f"differences.csv lists every row that differs: {rows}.")
    if sentences:
        blocks.append(aside(" ".join(sentences)))
    return Section("What needs attention", blocks)


def _scope(record: Json) -> Section:
    blocks: list[Block] = [
        Paragraph(checks.what_was_compared(record)),
        Paragraph("Not compared:"),
        Bullets(record["not_compared"]),
        *checks.on_correct_digits(record["cases"]),
    ]
    return Section("Scope", blocks)


def _rerun(record: Json) -> Section:
    versions = "; ".join(f"{name}: {value}" for name, value in record["environment"].items())
    blocks: list[Block] = [Code(record["rerun"]), Paragraph(f"{versions}.")]
    if record["recorded"]:
        blocks.append(Paragraph("The versions of R and its packages are those of the recording."))
    text = (
        "A SHA-256 is a fingerprint, which changes if what it is of changes. The number of this "
        "report is the start of the SHA-256 of report.json."
    )
    script = Section(
        "The whole R script",
        [Code(record["r_script"])],
        "screen",
        is_folded=True,
        in_markdown=False,
    )
    return Section("How to rerun, and versions", [*blocks, aside(text), script])
