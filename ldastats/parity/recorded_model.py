"""Comparing a scorer with the recording of a saved R model."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ldastats.exceptions import InputError, Option
from ldastats.parity.engine.answers import Answers, of_rows
from ldastats.parity.engine.domain import Choices, Domain
from ldastats.parity.engine.examination import examine
from ldastats.parity.engine.findings import Conditions, Examination
from ldastats.parity.engine.privacy import made_up_columns, with_needed_columns
from ldastats.parity.engine.promises import check_rows
from ldastats.parity.engine.sides import Generated, Reference, Subject
from ldastats.parity.options import AuditOptions
from ldastats.parity.references.recorded import Recording
from ldastats.parity.subjects import Scorer, subject_of
from ldastats.parity.subjects.outputs import spelt_as

_ROWS_TO_TRY = 40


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
    if recording.rows is not None:
        check_rows(options.promises, recording.rows)
    subject = replace(subject, rows=recording.rows, actual=None, training=None)
    if recording.spare and subject.can_run and subject.results is None:
        subject, reference = _with_spare_columns(subject, reference, recording.spare)
    classes = subject.classes if set(spelt) == set(subject.classes or ()) else reference.classes
    rule = {name: _with_keys_respelt(part, spelling) for name, part in recording.rule.items()}
    conditions = Conditions(
        policy=options.with_rule(rule).policy(classes or (), subject.baseline),
        overrides=options.tolerances or {},
        probe=options.probe or recording.rows is None,
        promises=options.promises,
    )
    return examine(subject, reference, conditions)


def _with_spare_columns(
    subject: Subject, reference: Reference, spare: Mapping[str, str]
) -> tuple[Subject, Reference]:
    """Both sides with made-up values in the unrecorded columns that this scorer turns out to use.

    R does not read those, so its answers stand whatever they hold.
    """
    generated = reference.generated
    assert generated is not None
    domain = generated.domain
    bases = generated.ordinary[:_ROWS_TO_TRY]
    rows = domain.typed(generated.rows.iloc[bases])
    rows = rows.join(made_up_columns(spare, rows.index))
    on_those = replace(reference, answers=of_rows(generated.answers, bases))
    dropped = with_needed_columns(replace(subject, rows=rows), on_those).spare
    used = {name: kind for name, kind in spare.items() if name not in dropped}
    if not used:
        return subject, reference
    theirs = Domain.of(rows[list(used)], {})
    dtypes = pd.concat([domain.dtypes, theirs.dtypes])
    domain = replace(domain, columns=domain.columns | theirs.columns, dtypes=dtypes)
    widened = generated.rows.join(theirs.typical(len(generated.rows)))
    frames, sources = [widened], [np.arange(len(widened))]
    for name, described in theirs.columns.items():
        others = described.levels if isinstance(described, Choices) else (-1, 0, described.high)
        frames.append(domain.changed(widened.iloc[bases], name, [np.nan, *others]))
        sources.append(np.tile(bases, 1 + len(others)))
    answers = of_rows(generated.answers, np.concatenate(sources))
    generated = Generated(domain, pd.concat(frames, ignore_index=True), answers)
    if subject.rows is not None:
        subject = replace(
            subject, rows=subject.rows.join(made_up_columns(used, subject.rows.index))
        )
    return subject, replace(reference, generated=generated)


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
