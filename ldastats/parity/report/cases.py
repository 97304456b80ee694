"""The record of one comparison, as a report holds it."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ldastats._data.levels import plain
from ldastats._messages import listing
from ldastats.parity.engine import fingerprints
from ldastats.parity.engine.alterations import Altered
from ldastats.parity.engine.answers import (
    Answers,
    decisions_of,
    gives_anything,
    has_answer,
    overflows,
    texts,
)
from ldastats.parity.engine.comparison import Check, align_axes
from ldastats.parity.engine.domain import UNSEEN, Span, rounded
from ldastats.parity.engine.findings import Examination
from ldastats.parity.engine.search import Example, Search
from ldastats.parity.engine.sides import Subject
from ldastats.parity.engine.tolerances import QUANTITIES, widening
from ldastats.parity.subjects.outputs import spelt_as

# A part of report.json.
Json: TypeAlias = dict[str, Any]

_MOST_DECISIONS = 10_000
_WITHOUT_VALUES = ["source", "row", "Python class", "R class"]


def _element(check: Check, index: pd.Index | None) -> str:
    """The worst element by name."""
    row = check.row
    if isinstance(row, int):
        label = "" if index is None else f" (index {listing([index[row]])})"
        row = f"row {row + 1}{label}"
    return ", ".join(filter(None, [row, check.column]))


def _without_values(check: Check) -> Check:
    """The check of a given row, without the digits from which that row could be worked out."""
    if check.quantity.endswith("class"):
        return check
    error, absolute, relative = rounded(np.array([check.error, check.absolute, check.relative]), 2)
    return replace(check, error=error, absolute=absolute, relative=relative, ours="", theirs="")


def _checks(examination: Examination, include_rows: bool) -> list[Json]:
    judgement = examination.judgement
    rows = examination.subject.rows
    index = rows.index if rows is not None and include_rows else None
    records = []
    for name in (name for name in QUANTITIES if name in judgement.checks):
        check = judgement.checks[name]
        # The mean of a small class tells as much as a row.
        if not include_rows and (isinstance(check.row, int) or name == "means"):
            check = _without_values(check)
        record = {key: value for key, value in vars(check).items() if key not in ("row", "column")}
        record["worst"] = _element(check, index) if check.error else ""
        record["digits"] = check.digits
        for side, against_referee in (("ours", judgement.ours), ("theirs", judgement.theirs)):
            record[f"{side}_correct"] = (
                against_referee[name].digits if name in against_referee else None
            )
        records.append(record)
    return records


def _answer_for_row(answers: Answers, row: int | np.integer, *, in_full: bool = True) -> Json:
    is_shown = in_full and "posterior" in answers
    posterior = answers["posterior"].iloc[row].to_dict() if is_shown else {}
    return {"class": answers["class"].iat[row, 0], "posterior": posterior}


def _confusion(examination: Examination) -> Json | None:
    actual = examination.subject.actual
    classes = examination.subject.classes or examination.reference.classes
    if actual is None:
        return None
    codes, distinct = pd.factorize(actual)
    places = np.append(pd.Index(classes).get_indexer(spelt_as(list(distinct), classes)), -1)[codes]
    confusion: Json = {"classes": list(classes)}
    for side, answers in (("python", examination.ours), ("r", examination.theirs)):
        predicted = pd.Index(classes).get_indexer(decisions_of(answers))
        cells = (places * len(classes) + predicted)[(places >= 0) & (predicted >= 0)]
        confusion[side] = (
            np.bincount(cells, minlength=len(classes) ** 2).reshape(len(classes), -1).tolist()
        )
    return confusion if (places >= 0).any() else None


def _decisions(examination: Examination, include_rows: bool) -> Json:
    verdicts, rows = examination.verdicts, examination.subject.rows
    if verdicts is None or rows is None:
        return {"changed": None, "ties": 0, "rows": [], "confusion": None}
    shown = np.flatnonzero(verdicts.decisions | verdicts.ties)[:_MOST_DECISIONS]
    listed = [
        {
            "row": int(row) + 1,
            "index": str(rows.index[row]) if include_rows else "",
            "tie": bool(verdicts.ties[row]),
            "python": _answer_for_row(examination.ours, row, in_full=include_rows),
            "r": _answer_for_row(examination.theirs, row, in_full=include_rows),
        }
        for row in shown
    ]
    return {
        "changed": int(verdicts.decisions.sum()),
        "ties": int(verdicts.ties.sum()),
        "differing": int(verdicts.differs.sum()),
        "rows": listed,
        "confusion": _confusion(examination),
    }


def _data(subject: Subject, has_own_rows: bool) -> Json:
    """The fingerprints and shape of the training data, and of any other rows that were scored."""
    design, training = subject.design, subject.training
    columns = () if subject.rows is None else texts(subject.rows.columns)
    data: Json = {
        "predictors": list(design.names if design else subject.inputs or columns),
        "formula": design.formula if design else None,
    }
    if training is not None and design is not None:
        hashes = fingerprints.of_training_columns(subject)
        data |= {"sha256": fingerprints.combined(hashes), "columns": hashes}
        data |= {"read": len(training.job.codes) + training.dropped, "dropped": training.dropped}
        data["factors"] = {
            variable.name: (
                f"levels {listing(variable.levels, 12)}; columns {listing(variable.suffixes, 4)}"
            )
            for variable in design.variables
            if variable.levels is not None
        }
    if subject.rows is not None and has_own_rows:
        data["scored"] = f"{len(subject.rows):,}; SHA-256 {fingerprints.of_frame(subject.rows)}"
    return data


def _facts(answers: Answers) -> Json:
    facts: Json = {
        name: answers[name].iloc[:, 0].to_dict() for name in ("counts", "prior") if name in answers
    }
    axes = answers["scaling"].shape[1] if "scaling" in answers else None
    return {"prior": {}, **facts, "axes": axes}


def _alignments(examination: Examination) -> list[str]:
    ours, theirs = examination.ours, examination.theirs
    sentences = align_axes(ours, theirs, examination.subject.sd)[1]
    if (
        "counts" in ours
        and "counts" in theirs
        and list(ours["counts"].index) != list(theirs["counts"].index)
    ):
        sentences.append(
            f"R orders the classes {listing(theirs['counts'].index)}: they were matched by label."
        )
    if "means" in ours and "means" in theirs and list(ours["means"]) != list(theirs["means"]):
        sentences.append(
            f"R's columns are {listing(theirs['means'].columns)}: they were matched by name."
        )
    return sentences


def _cell(value: object) -> object:
    """A cell as JSON can hold it. A date, for one, becomes text."""
    if pd.isna(value):
        return None
    return plain(value) if isinstance(value, str | int | float) else str(value)


def _example(example: Example) -> Json:
    return {
        "row": {name: _cell(value) for name, value in example.row.items()},
        "columns": list(example.columns),
        "simplified": example.is_simplified,
        "ranges": example.ranges,
        "python": _answer_for_row(example.ours, 0),
        "r": _answer_for_row(example.theirs, 0),
    }


def _tried_in(outcome: Search) -> list[Json]:
    """What the generated rows had in each column."""
    domain, rows = outcome.generated.domain, outcome.generated.rows
    is_unseen = domain.oddities(rows) == UNSEEN
    records = []
    for name, described in domain.columns.items():
        present = rows[name].dropna()
        record: Json = {
            "name": name,
            "values": present.nunique(),
            "missing": len(present) < len(rows),
        }
        if isinstance(described, Span):
            numbers = "whole numbers" if described.is_whole else "numbers"
            record |= {
                "kind": "dates" if described.dates else numbers,
                "range": [described.shown(described.low), described.shown(described.high)],
                "tried": [described.shown(present.min()), described.shown(present.max())],
            }
        else:
            record |= {
                "kind": "levels",
                "levels": list(map(_cell, described.levels)),
                "unseen": rows[name][is_unseen[name]].nunique(),
                "made_up": described.is_made_up,
            }
        records.append(record)
    return records


def _search(examination: Examination) -> Json:
    outcome = examination.search
    if outcome is None:
        return {"done": False, "why_not": examination.no_search}
    in_python, in_r = gives_anything(outcome.ours), has_answer(outcome.theirs)
    constants = examination.subject.constants
    return {
        "done": True,
        "rows": len(outcome.differs),
        "compared": int((in_python & in_r).sum()),
        "unanswered": int((~in_python & ~in_r).sum()),
        "differing": int(outcome.differs.sum()),
        "refused": int((outcome.differs & ~in_python).sum()),
        "refusal": outcome.refusal,
        "unanswered_by_r": int((outcome.differs & ~in_r).sum()),
        "overflows": int(overflows(outcome.generated.answers).sum()),
        "unknown": int(outcome.run.unsure.sum()),
        "columns": _tried_in(outcome),
        "constants": len(constants.numbers) + len(constants.levels) + len(constants.dates),
        "missing": _scored_with_gaps(outcome.generated.rows, outcome.ours, outcome.theirs),
        "example": None if outcome.example is None else _example(outcome.example),
    }


def _altered(altered: Altered | None) -> Json | None:
    """The change that shows a difference most often, and the first given row that shows it."""
    if altered is None or not altered.outcome.differs.any():
        return None
    differs = altered.outcome.differs
    change = pd.Series(differs).groupby(altered.changes).mean().idxmax()
    row = altered.origins[differs & (altered.changes == change)].min()
    return {"change": str(change), "row": int(row) + 1}


def _company(examination: Examination) -> Json:
    """Each way in which rows were scored again, and what the scorer needs of a table."""
    companies = examination.company
    trials = [
        {"source": source, "way": trial.way, "rows": trial.rows, "changed": len(trial.changed)}
        for source, company in companies.items()
        for trial in company.trials
    ]
    needs = dict.fromkeys(need for company in companies.values() for need in company.needs)
    return {"trials": trials, "needs": list(needs)}


def _counts(ours: Answers, theirs: Answers, differs: np.ndarray, is_unsettled: np.ndarray) -> Json:
    """Each row is compared, answered by neither side, or unsettled."""
    in_python, in_r = gives_anything(ours), has_answer(theirs)
    is_compared = differs | ((in_python | in_r) & ~is_unsettled)
    return {
        "total": len(differs),
        "compared": int(is_compared.sum()),
        "differing": int(differs.sum()),
        "only_python": int((differs & in_python & ~in_r).sum()),
        "only_r": int((differs & ~has_answer(ours) & in_r).sum()),
        "unanswered": int((~is_compared & ~is_unsettled).sum()),
        "unsettled": int((~is_compared & is_unsettled).sum()),
    }


def row_counts(examination: Examination) -> Json:
    """What became of the given rows, the generated and the altered ones, where there are any.

    "unsteady" counts those whose answer changed in other company, if that was tried.
    """
    rows, verdicts, outcome = examination.subject.rows, examination.verdicts, examination.search
    counts: Json = {}
    if rows is not None and verdicts is not None:
        none = np.zeros(len(verdicts.differs), bool)
        counts["given"] = _counts(examination.ours, examination.theirs, verdicts.differs, none)
    elif rows is not None:
        counts["given"] = {"total": len(rows), "compared": 0, "unsettled": len(rows)}
    altered = examination.altered.outcome if examination.altered else None
    for source, each in (("generated", outcome), ("altered", altered)):
        if each is not None:
            is_excused = overflows(each.generated.answers) & ~has_answer(each.ours)
            counts[source] = _counts(
                each.ours, each.theirs, each.differs, each.run.unsure | is_excused
            )
    for source in counts.keys() & examination.company.keys():
        counts[source]["unsteady"] = examination.company[source].changed
    return counts


def _missing_values(examination: Examination) -> Json:
    """How each side treated those of the user's rows that have a missing value."""
    rows = examination.subject.rows
    if rows is None or examination.verdicts is None:
        return {"rows": 0, "python": 0, "r": 0}
    return _scored_with_gaps(rows, examination.ours, examination.theirs)


def _scored_with_gaps(rows: pd.DataFrame, ours: Answers, theirs: Answers) -> Json:
    """How many rows have a missing value, and how many of those each side scores."""
    has_gap = rows.isna().any(axis=1).to_numpy()
    return {
        "rows": int(has_gap.sum()),
        "python": int((has_gap & has_answer(ours)).sum()),
        "r": int((has_gap & has_answer(theirs)).sum()),
    }


def case_record(
    examination: Examination, *, include_rows: bool = True, has_own_rows: bool = False
) -> Json:
    """One case of a report.

    Without `include_rows` it names the user's rows only by position. It holds no posterior of one
    either, since posteriors and coefficients together can give the row.
    """
    subject, reference = examination.subject, examination.reference
    return {
        "status": examination.judgement.status,
        "checks": _checks(examination, include_rows),
        "data": _data(subject, has_own_rows),
        "python": _facts(examination.ours),
        "r": _facts(examination.theirs),
        "condition": subject.condition,
        "widening": widening(subject.condition),
        "alignments": _alignments(examination),
        "notes": list(reference.notes),
        "cautions": list(reference.cautions),
        "decisions": _decisions(examination, include_rows),
        "missing": _missing_values(examination),
        "search": _search(examination),
        "altered": _altered(examination.altered),
        "company": _company(examination),
        "valid": {name: str(promise) for name, promise in examination.promises.items()},
        "given_rows": 0 if subject.rows is None else len(subject.rows),
        "problem": reference.problem,
        "r_warnings": list(reference.warnings),
        "r_code": list(reference.code),
    }


def differing_rows(examination: Examination, *, include_rows: bool) -> pd.DataFrame:
    """Every row on which the sides differ: the user's, the generated and the altered ones."""
    parts = []
    rows, verdicts, outcome = examination.subject.rows, examination.verdicts, examination.search
    if rows is not None and verdicts is not None:
        given = _side_by_side("given", rows, examination.ours, examination.theirs, verdicts.differs)
        if include_rows:
            given.insert(2, "index", rows.index[verdicts.differs].to_flat_index())
        parts.append(given if include_rows else given[_WITHOUT_VALUES])
    if outcome is not None:
        generated = outcome.generated.domain.typed(outcome.generated.rows)
        parts.append(
            _side_by_side("generated", generated, outcome.ours, outcome.theirs, outcome.differs)
        )
    if (altered := examination.altered) is not None:
        outcome = altered.outcome
        typed = outcome.generated.domain.typed(outcome.generated.rows)
        part = _side_by_side("altered", typed, outcome.ours, outcome.theirs, outcome.differs)
        part = (part if include_rows else part[_WITHOUT_VALUES]).assign(
            row=altered.origins[outcome.differs] + 1, alteration=altered.changes[outcome.differs]
        )
        parts.append(part)
    parts = [part for part in parts if len(part)]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _side_by_side(
    source: str, rows: pd.DataFrame, ours: Answers, theirs: Answers, differs: np.ndarray
) -> pd.DataFrame:
    positions = np.flatnonzero(differs)
    columns: dict[str, object] = {"source": source, "row": positions + 1}
    for side, answers in (("Python", ours), ("R", theirs)):
        decisions = answers["class"].to_numpy()[:, 0] if side == "Python" else decisions_of(answers)
        columns[f"{side} class"] = decisions[positions]
    for side, answers in (("Python", ours), ("R", theirs)):
        for label, column in answers.get("posterior", pd.DataFrame()).items():
            columns[f"{side} P({label})"] = column.to_numpy()[positions]
    for name, column in rows.items():
        columns[f"input {name}" if name in (*columns, "index", "alteration") else str(name)] = (
            column.astype(object).to_numpy()[positions]
        )
    return pd.DataFrame(columns)
