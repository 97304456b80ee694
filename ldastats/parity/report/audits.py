"""The report of an audit."""

import base64
import io
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import cast

from ldastats._messages import plural
from ldastats.exceptions import Note, Option, UnavailableError
from ldastats.fitting.files import statistics_only
from ldastats.fitting.procedure import Fitted
from ldastats.parity.engine import fingerprints
from ldastats.parity.engine.findings import Examination
from ldastats.parity.engine.privacy import shown_by_statistics
from ldastats.parity.engine.promises import described
from ldastats.parity.engine.sides import Fingerprint, Reference, Source
from ldastats.parity.engine.tolerances import ITERATIVE, limits
from ldastats.parity.report.assembly import Heading, assemble
from ldastats.parity.report.cases import Json, case_record, differing_rows, row_counts
from ldastats.parity.report.document import Report
from ldastats.summaries import summarize

_CLAIMS = {
    "refit": "Fitting the same rows in R gives the same model: parameters and predictions agree.",
    "saved": "What is deployed scores as the saved R model does.",
}
_DECIMALS_IN_A_HASH = 8
_MOST_PROMISES = 10
_SEARCH_IS_OFF = (
    "The search on generated rows was turned off, so a difference that the given "
    "rows do not reach would be missed."
)


@dataclass(frozen=True)
class Presentation:
    """What the user chose of a report's form.

    `illustrate` adds the model's summary and plots. `has_own_rows` says that the user gave rows to
    score, and `probe` that a search was asked for. `word` writes an option as it is typed.
    """

    title: str | None
    notes: tuple[str, ...]
    include_rows: bool
    illustrate: bool
    rerun: str
    has_own_rows: bool = False
    probe: bool = True
    word: Callable[[Option], str] = str


def _summary(results: Fitted, presentation: Presentation) -> str:
    record = results.fit_record
    if not presentation.include_rows:
        record = statistics_only(record, record.training.source)
    return summarize(record).worded(presentation.word).as_text()


def _pictures(results: Fitted) -> list[dict[str, str]]:
    """The plots that help a reader of the audit, as PNG."""
    from matplotlib.figure import Figure  # which is slow to import

    from ldastats import plots

    drawings: dict[str, Callable[..., object]] = {
        "Discriminant scores": plots.scores,
        "Training confusion": plots.confusion,
        "ROC on the training rows": plots.roc,
        "Normality of the residuals": plots.qq,
    }
    pictures = []
    for title, draw in drawings.items():
        with suppress(UnavailableError):
            figure = Figure((5.6, 4.2), layout="constrained")
            draw(results, ax=figure.subplots())
            png = io.BytesIO()
            figure.savefig(png, format="png", dpi=110, metadata={"Software": None})
            pictures.append({"title": title, "png": base64.b64encode(png.getvalue()).decode()})
    return pictures


def _worded(part: object, word: Callable[[Option], str]) -> object:
    """A part of a record, with the options in its notes as the user would type them."""
    if isinstance(part, dict):
        return {key: _worded(item, word) for key, item in part.items()}
    if isinstance(part, list):
        return [_worded(item, word) for item in part]
    return part.worded(word) if isinstance(part, Note) else part


def _coefficients(examination: Examination) -> Json | None:
    """Each side's log-odds coefficients, where both have them."""
    ours, theirs = examination.ours.get("params"), examination.theirs.get("params")
    if ours is None or theirs is None or set(ours.columns) != set(theirs.columns):
        return None
    terms = list(dict.fromkeys([*ours.index, *theirs.index]))
    classes = [label for label in ours.columns if ours[label].any()]
    return {
        "terms": terms,
        "classes": classes,
        "baseline": next((label for label in ours.columns if label not in classes), None),
        "python": ours.reindex(terms)[classes].to_numpy().tolist(),
        "r": theirs.reindex(terms)[classes].to_numpy().tolist(),
    }


def _class_means(examination: Examination) -> Json | None:
    """Each side's class means, which stand in for the coefficients that a QDA lacks."""
    ours, theirs = examination.ours.get("means"), examination.theirs.get("means")
    if ours is None or theirs is None:
        return None
    ours, theirs = ours.T.align(theirs.T)
    return {
        "terms": list(ours.index),
        "classes": list(ours.columns),
        "python": ours.to_numpy().tolist(),
        "r": theirs.to_numpy().tolist(),
    }


def _of_answers(reference: Reference) -> Json | None:
    """The hash of a reference that has no file, such as a refit."""
    hashes = {name: fingerprints.of_frame(frame) for name, frame in reference.answers.items()}
    return {"sha256": fingerprints.combined(hashes), "of": "R's answers"} if hashes else None


def _of_subject(examination: Examination) -> Fingerprint:
    """The subject's hash. Its text may be the same for two scorers, so its answers count too."""
    subject, outcome = examination.subject, examination.search
    if subject.results is not None or not subject.can_run:
        return subject.fingerprint
    answers = examination.ours if outcome is None else outcome.ours
    frames = [answers[name] for name in ("posterior", "class") if name in answers]
    # Rounded, so that another machine's last digits do not change it.
    hashes = [fingerprints.of_frame(frame.round(_DECIMALS_IN_A_HASH)) for frame in frames]
    rows = "given" if outcome is None else "generated"
    return Fingerprint(
        fingerprints.of_text(repr([subject.fingerprint.sha256, *hashes])),
        f"{subject.fingerprint.of}, and its answers for the {rows} rows",
    )


def _narrowings(examination: Examination) -> tuple[str, ...]:
    """What the headline must say of the rows that the verdict covers."""
    rows = examination.subject.rows
    is_compared = examination.verdicts is not None
    narrowings = []
    if examination.search is None and rows is not None and is_compared:
        narrowings.append(f"on the {plural(len(rows), 'given row')} only")
    promises = list(examination.promises.items())
    if len(promises) > _MOST_PROMISES:
        first, more = described(dict(promises[:2])), len(promises) - 2
        narrowings.append(f"where {first} and {more:,} more columns are as the report lists")
    elif promises:
        narrowings.append(f"where {described(examination.promises)}")
    return tuple(narrowings)


def _not_compared(examination: Examination) -> list[str]:
    checks = examination.judgement.checks
    items = [*examination.subject.not_compared, *examination.reference.not_compared]
    if not examination.subject.parameters:
        items.append("Coefficients, since the Python side is known only by its output.")
    has_posteriors = examination.search is not None and "posterior" in examination.search.ours
    if "class" in checks and not checks.keys() & {"posterior", "scores"} and not has_posteriors:
        items.append("Posteriors, since one side gives only classes.")
    if examination.no_search:
        items.insert(0, f"Rows other than the given ones: {examination.no_search}.")
    return items


def audit_report(
    examination: Examination,
    source: Source,
    versions: Mapping[str, str],
    overrides: Mapping[str, float],
    presentation: Presentation,
) -> Report:
    """The report of one examination."""
    subject, reference = examination.subject, examination.reference
    include_rows = presentation.include_rows
    training = subject.training
    has_own_rows = training is None or training.job.rows is not None or presentation.has_own_rows
    names = dict.fromkeys([*subject.settings, *reference.settings])
    rule = {name: str(value) for name, value in subject.options.items()}
    policy = examination.yardstick.policy
    coefficients = _coefficients(examination)
    may_show_means = include_rows or shown_by_statistics(subject, reference) is None
    is_saved = source == "r_model" or reference.fingerprint is not None
    case = case_record(examination, include_rows=include_rows, has_own_rows=has_own_rows) | {
        "name": subject.title,
        "rows": row_counts(examination),
        "can_run": subject.can_run,
        "is_refit": not is_saved,
        "causes": [vars(cause) for cause in examination.causes],
        "rule": rule if policy.is_plain else rule | {"decision": policy.rule.description},
        "settings": [
            [name, subject.settings.get(name, ""), reference.settings.get(name, "")]
            for name in names
        ],
        "coefficients": coefficients,
        "means": _class_means(examination) if may_show_means and not coefficients else None,
        "hashes": {
            "python": asdict(_of_subject(examination)),
            "r": asdict(reference.fingerprint) if reference.fingerprint else _of_answers(reference),
        },
    }
    results = subject.results if presentation.illustrate and may_show_means else None
    extra = {
        "title": presentation.title,
        "user_notes": list(presentation.notes),
        "iterative": examination.iterative and asdict(ITERATIVE[examination.iterative]),
        "summary": results and _summary(results, presentation),
        "pictures": _pictures(results) if results and include_rows else [],
        "rows_included": include_rows,
        "rerun": presentation.rerun,
    }
    is_search_off = not presentation.probe and examination.search is None
    heading = Heading(
        kind="audit",
        subject=f"{presentation.title} ({subject.title})" if presentation.title else subject.title,
        reference=f"the saved {reference.title}" if is_saved else reference.title or "a refit",
        claim=_CLAIMS["saved" if is_saved else "refit"],
        recorded=source == "recording",
        not_compared=tuple(_not_compared(examination)),
        cautions=(_SEARCH_IS_OFF,) if is_search_off else (),
        narrowings=_narrowings(examination),
    )
    cases = cast(list[Json], _worded([case], presentation.word))
    standard_limits = limits(subject.condition, iterative=examination.iterative)
    record = assemble(heading, cases, examination.controls, versions, overrides, standard_limits)
    return Report(record | extra, differing_rows(examination, include_rows=include_rows))
