"""A whole report: its verdict and figures, and then its sections in order."""

from collections import Counter
from dataclasses import dataclass

from ldastats._messages import plural
from ldastats.parity.engine.comparison import FAIL, LIMITATION, NOT_RUN, PASS
from ldastats.parity.report.attention import number
from ldastats.parity.report.cases import Json
from ldastats.parity.report.layout import checks, of_audit, of_suite
from ldastats.parity.report.layout.blocks import Block, Bullets, Code, Paragraph, Section


@dataclass(frozen=True)
class Page:
    """All that a template shows. `figures` has each of the leading numbers under its label."""

    title: str
    byline: str
    identifier: str
    headline: str
    verdict: str
    banner: str
    description: str
    claim: str
    figures: dict[str, str]
    on_figures: str
    sections: list[Section]
    appendices: list[Section]


def page_of(record: Json, identifier: str, differing_rows: int) -> Page:
    """Lay a record out. `differing_rows` counts the rows of differences.csv."""
    is_suite = record["kind"] == "parity"
    notes = record.get("user_notes")
    sections = [
        Section("Notes", [Paragraph(note) for note in notes or ()]),
        _attention(record, differing_rows),
        *(of_suite if is_suite else of_audit).sections(record),
        _scope(record),
        checks.limits(record),
        checks.deliberate_errors(record),
        _rerun(record),
    ]
    appendices = [] if is_suite else [of_audit.appendix(record)]
    banner = record.get("banner") or record["headline"].partition(":")[0]
    kind = f"ldastats {record['kind']} report"
    return Page(
        title=record.get("title") or kind,
        byline=f"{kind} {identifier}, {record['time']}",
        identifier=identifier,
        headline=record["headline"],
        verdict=record["verdict"],
        banner=f"{banner} (from recordings)" if record["recorded"] else banner,
        description=record.get("description") or record["headline"],
        claim=record["claim"],
        figures=_figures(record),
        on_figures=_on_figures(record),
        sections=[section for section in sections if section.blocks],
        appendices=[section for section in appendices if section.blocks],
    )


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
    search = record["cases"][0].get("search") if record["kind"] == "audit" else None
    if search and search["done"]:
        figures["Generated rows that differ"] = f"{search['differing']:,}"
    return figures


def _on_figures(record: Json) -> str:
    sentences = [f"Values compared: {record['values_compared']:,}."]
    worst = record["worst"]
    is_suite = record["kind"] == "parity"
    if worst:
        place = f"in the case “{worst['case']}”" if is_suite else "generated rows aside"
        quantity = checks.in_a_sentence(worst["quantity"])
        has_place = is_suite or "generated" in record["compared"]
        where = f"{quantity}, {place}" if has_place else quantity
        sentences.append(f"The largest error is in {where}.")
    if record["totals"][LIMITATION]:
        which = "the largest error and the changed decisions" if is_suite else "the largest error"
        sentences.append(f"What MASS gets wrong is left out of {which}.")
    return " ".join(sentences)


def _attention(record: Json, differing_rows: int) -> Section:
    items = record["attention"]
    blocks: list[Block] = [Bullets(items) if items else Paragraph("Nothing.")]
    if differing_rows:
        rows = plural(differing_rows, "row")
        blocks.append(Paragraph(f"differences.csv lists every row that differs: {rows}."))
    if record["verdict"] == "FAIL" and record["kind"] == "audit":
        blocks.append(Paragraph("A difference that is explained is still a failure.", True))
    return Section("What needs attention", blocks)


def _scope(record: Json) -> Section:
    if record["recorded"]:
        source = "R did not run: its answers come from a recording."
    else:
        source = "R ran live." if "MASS" in record["environment"] else "R did not run."
    compared = ", ".join(map(checks.in_a_sentence, record["compared"])) or "nothing"
    blocks: list[Block] = [
        Paragraph(f"{source} Compared, value by value: {compared}."),
        Paragraph("Not compared:"),
        Bullets(record["not_compared"]),
    ]
    every_check = (check for case in record["cases"] for check in case["checks"])
    if any(check["ours_correct"] is not None for check in every_check):
        text = (
            "Agreeing digits are those that Python and R share, out of 16. Correct digits are "
            "against an independent calculation in 50-digit arithmetic, which is run on small data."
        )
        blocks.append(Paragraph(text, is_aside=True))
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
        is_folded=True,
        is_printed=False,
        in_markdown=False,
    )
    return Section("How to rerun, and versions", [*blocks, Paragraph(text, is_aside=True), script])
