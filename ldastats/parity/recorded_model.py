"""Comparing a scorer with the recording of a saved R model."""

from collections.abc import Mapping
from dataclasses import replace

from ldastats.exceptions import InputError, Option
from ldastats.parity.engine.answers import Answers
from ldastats.parity.engine.examination import examine
from ldastats.parity.engine.findings import Conditions, Examination
from ldastats.parity.engine.promises import check_rows
from ldastats.parity.engine.sides import Reference
from ldastats.parity.options import AuditOptions
from ldastats.parity.references.recorded import Recording
from ldastats.parity.subjects import Scorer, subject_of
from ldastats.parity.subjects.outputs import spelt_as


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
    classes = subject.classes if set(spelt) == set(subject.classes or ()) else reference.classes
    rule = {name: _with_keys_respelt(part, spelling) for name, part in recording.rule.items()}
    conditions = Conditions(
        policy=options.with_rule(rule).policy(classes or (), subject.baseline),
        overrides=options.tolerances or {},
        probe=options.probe or recording.rows is None,
        promises=options.promises,
    )
    return examine(subject, reference, conditions)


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
