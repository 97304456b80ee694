"""Comparing a scorer with the recording of a saved R model."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._messages import plural
from ldastats.exceptions import InputError, Option
from ldastats.parity.engine.answers import Answers
from ldastats.parity.engine.comparison import NOT_RUN, PASS, Check
from ldastats.parity.engine.examination import Conditions, Examination, examine
from ldastats.parity.engine.sides import Generated, Reference
from ldastats.parity.options import AuditOptions
from ldastats.parity.references.recorded import Recording
from ldastats.parity.subjects import Scorer, subject_of
from ldastats.parity.subjects.outputs import spelt_as

# A range is rounded outwards by less than this share of it, so the data surely cover the rest.
_MARGIN = 0.1


def against_recorded_model(
    model: Scorer, options: AuditOptions, recording: Recording, reference: Reference
) -> Examination:
    """Run the scorer on the recording's rows, and compare it with R's answers for them."""
    subject = subject_of(model, options.request(is_refit=False))
    if not subject.can_run and recording.rows is None:
        raise InputError(
            "This recording has only generated rows, and a table of scores cannot be run on those.",
            ("Record it again with ", Option("include_rows", True), "."),
        )
    if options.exog is not None:
        caution = "The recording has R's answers for its own rows, so those were scored, not yours."
        reference = replace(reference, cautions=(*reference.cautions, caution))
    # A model that was recorded before it was ported has R's spelling, such as TRUE for True.
    spelt = spelt_as(reference.classes, subject.classes or ())
    spelling = dict(zip(reference.classes, spelt, strict=True))
    reference = _respelt(reference, spelling)
    subject = replace(subject, rows=recording.rows, actual=None, training=None)
    classes = subject.classes if set(spelt) == set(subject.classes or ()) else reference.classes
    rule = {name: _with_keys_respelt(part, spelling) for name, part in recording.rule.items()}
    conditions = Conditions(
        policy=options.with_rule(rule).policy(classes or (), subject.baseline),
        overrides=options.tolerances or {},
        probe=options.probe or recording.rows is None,
    )
    examination = examine(subject, reference, conditions)
    return _needing_answers(examination) if recording.rows is None else examination


def _with_keys_respelt(value: object, spelling: Mapping[str, str]) -> object:
    """A part of a production rule, whose keys are classes."""
    if not isinstance(value, Mapping):
        return value
    return {
        spelling.get(key, key): _with_keys_respelt(item, spelling) for key, item in value.items()
    }


def _respelt(reference: Reference, spelling: Mapping[str, str]) -> Reference:
    """The reference with the subject's spelling of each class."""

    def in_answers(answers: Answers) -> Answers:
        return {
            name: frame.replace(spelling) if name == "class" else frame.rename(columns=spelling)
            for name, frame in answers.items()
        }

    assert reference.generated is not None
    return replace(
        reference,
        classes=tuple(spelling.values()),
        answers=in_answers(reference.answers),
        generated=replace(reference.generated, answers=in_answers(reference.generated.answers)),
    )


def _ordinary_rows(generated: Generated) -> Array:
    """Marks the complete rows whose every number lies within the range of the user's data."""
    is_ordinary: pd.Series = generated.rows.notna().all(axis=1)
    for name, span in generated.domain.spans.items():
        margin = _MARGIN * span.width
        column = generated.rows[name]
        is_typical = (column == span.typical) & (span.low < span.typical < span.high)
        is_ordinary &= column.between(span.low + margin, span.high - margin) | is_typical
    return np.asarray(is_ordinary)


def _needing_answers(examination: Examination) -> Examination:
    """Ordinary generated rows stand in for the user's, so a scorer that skips them cannot pass."""
    search, checks = examination.search, examination.judgement.checks
    if search is None or checks["generated"].status != PASS:
        return examination
    skipped = int((search.refused & _ordinary_rows(search.generated)).sum())
    if not skipped:
        return examination
    note = (
        f"Python gave no answer for {plural(skipped, 'generated row')} within the range of the "
        "data. If it is meant to refuse those, record your own rows too."
    )
    not_run = Check("generated", NOT_RUN, 0, note=note)
    judgement = replace(examination.judgement, checks=checks | {"generated": not_run})
    return replace(examination, judgement=judgement)
