"""Unknown cases: the classes in order of distance, and how well their own measurements classify."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ldastats._core.moments import Moments
from ldastats._core.rows import Array
from ldastats._data.containers import TableLike
from ldastats._data.design import Design
from ldastats._data.sample import Sample
from ldastats._messages import collected_warnings
from ldastats._render import apa
from ldastats._render.rich import Rich, joined, phrase
from ldastats.exceptions import InputError, UnavailableError
from ldastats.fitting import marginal, prediction
from ldastats.fitting.outputs import Which
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.selection import Selection
from ldastats.writeup import description, measures
from ldastats.writeup.assessment import Assessment, validation_of
from ldastats.writeup.draft import Draft
from ldastats.writeup.study import Study

MOST_CASES = 50
_MOST_NAMED = 10
_MOST_MEASUREMENTS = 40
_ATYPICAL = 0.05
_COLUMNS: dict[Which, str] = {
    "distance": phrase("*D*²"),
    "posterior": "Posterior",
    "typicality": phrase("Typicality (*F*)"),
    "rank_typicality": "Typicality (rank)",
}
_MEANINGS: dict[Which, str] = {
    "distance": phrase("*D*² is the squared Mahalanobis distance from the class's mean."),
    "posterior": "A posterior probability assumes that the case belongs to one of these classes.",
    "typicality": phrase(
        "Typicality (*F*) is the chance that a member of the class lies as far away, if the "
        "measurements are normally distributed."
    ),
    "rank_typicality": phrase(
        "Typicality (rank) is the share of the class's own members that lie as far away, and is at "
        "least 1 / (*n* + 1)."
    ),
}


@dataclass(frozen=True)
class Case:
    """One row, and the study of the measurements that it has. `lacking` names the others."""

    name: str
    row: pd.DataFrame
    study: Study
    lacking: list[str]

    def predicted(self, which: Which) -> Array | None:
        """A value for each class, if the model has such."""
        with suppress(UnavailableError), collected_warnings():
            return np.asarray(prediction.predict(self.study.record, self.row, which))[0]
        return None

    @property
    def assigned(self) -> int:
        """The position of its class, by the rule in use."""
        record = self.study.record
        x = record.schema.design.matrix(record.schema.design.frame(self.row))[:]
        scores = record.capabilities.scoring.class_scores(record.rule())(x)
        return int(self.study.rule.checked.decide(scores)[0])


def cases_of(study: Study, rows: TableLike) -> list[Case]:
    """Each row, with a model of its own measurements. Rows with the same gaps share one."""
    record = study.record
    frame = marginal.input_frame(record.schema.design, rows)
    if not 0 < len(frame) <= MOST_CASES:
        raise InputError(
            f"A report takes from 1 to {MOST_CASES} cases, and there are {len(frame):,}.",
            "For more, use predict.",
        )
    studies: dict[tuple[str, ...], Study] = {(): study}
    cases = []
    for position, label in enumerate(frame.index):
        row = frame.iloc[[position]]
        name = label if isinstance(label, str) else f"Case {label}"
        absent = tuple(row.columns[row.isna().iloc[0]])
        if absent not in studies:
            own = _without(record, absent, name)
            studies[absent] = replace(
                study,
                record=own,
                validation=validation_of(own, study.event, study.rule),
                held_out=None,
                permutation=None,
            )
        prediction.predict(studies[absent].record, row, "class")  # which refuses a bad value
        lacking = [record.schema.labels.get(column, column) for column in absent]
        cases.append(Case(name, row.set_axis([name]), studies[absent], lacking))
    return cases


@dataclass(frozen=True)
class _ThenWithout(Selection):
    """A selection, from which whatever needs the `absent` columns is then taken away."""

    absent: tuple[str, ...] = ()

    def choose(self, moments: Moments, design: Design) -> list[int]:
        usable = _usable(design, self.absent)
        return [position for position in super().choose(moments, design) if position in usable]


def _usable(design: Design, absent: tuple[str, ...]) -> list[int]:
    needs = marginal.inputs_of_predictors(design)
    return [position for position, columns in enumerate(needs) if columns.isdisjoint(absent)]


def _without(record: FitRecord, absent: tuple[str, ...], name: str) -> FitRecord:
    """The model of the predictors that need none of these columns. Its validation does likewise."""
    keep = _usable(record.schema.design, absent)
    if not keep:
        raise InputError(f"The model uses none of the measurements of {name}.", "Leave it out.")
    if not isinstance(record.candidates.source, Sample):
        return marginal.with_predictors(record, keep)
    training = replace(record.training.with_predictors(keep), selected=record.training.selected)
    selection = record.procedure.selection
    if selection is None:
        return record.procedure.fit(training)
    procedure = replace(record.procedure, selection=_ThenWithout(**vars(selection), absent=absent))
    return procedure.fit(training, record.candidates)


def accuracy(case: Case) -> str:
    """How well the case's own measurements classify observations whose class is known."""
    study, validation = case.study, case.study.validation
    used = len(study.record.schema.design.inputs)
    which = "that measurement" if used == 1 else f"those {used:,} measurements"
    if not isinstance(validation, Assessment):
        return f"The accuracy of {which} could not be cross-validated, and is not known."
    written = study.numbers.percentage
    overall = measures.with_interval(validation.measures["accuracy"], written)
    sentence = f"With {which}, the accuracy in {validation.name} was {overall}."
    assigned = validation.confusion.table.to_numpy()[:, case.assigned]
    if not assigned.any():
        return sentence
    return (
        f"{sentence} Of the {apa.count(assigned.sum())} known observations that were assigned to "
        f"{study.named_class(case.assigned)}, {written(assigned[case.assigned] / assigned.sum())} "
        "belonged to it."
    )


def measurements(case: Case) -> str:
    """How many of the model's measurements it has, and which it lacks."""
    used = len(case.study.record.schema.design.inputs)
    opening = f"{case.name} had"
    if not case.lacking:
        return f"{opening} {'the one measurement' if used == 1 else f'all {used:,} measurements'}."
    lacking = apa.series(case.lacking) if len(case.lacking) <= _MOST_NAMED else "the others"
    return (
        f"{opening} {used:,} of the {used + len(case.lacking):,} measurements, and lacked "
        f"{lacking}."
    )


def verdict(case: Case) -> Rich:
    """Its class, and whether it is like that class, or like any."""
    study, numbers, assigned = case.study, case.study.numbers, case.assigned
    posterior, distances = case.predicted("posterior"), case.predicted("distance")
    chance = (
        ""
        if posterior is None
        else f", with posterior probability {numbers.small(posterior[assigned])}"
    )
    sentences: list[str] = [f"It was assigned to {study.named_class(assigned)}{chance}."]
    if distances is not None and distances.argmin() != assigned:
        sentences.append(f"The nearest class was {study.named_class(int(distances.argmin()))}.")
    known = [
        each
        for kind in ("typicality", "rank_typicality")
        if (each := case.predicted(kind)) is not None
    ]
    if known:
        is_atypical = np.min(known, axis=0) < _ATYPICAL
        if is_atypical.all():
            sentences.append(
                "It was atypical of every class at the .05 level, so it may belong to none of "
                "them, and the posterior probabilities should not be relied on."
            )
        elif is_atypical[assigned]:
            sentences.append("It was atypical of that class at the .05 level.")
    return joined(sentences)


def add_classes(case: Case, draft: Draft) -> str:
    """Add the table of the classes in order, and give its label."""
    study = case.study
    values = {which: each for which in _COLUMNS if (each := case.predicted(which)) is not None}
    if not values:
        return ""
    order = np.argsort(
        values["distance"] if "distance" in values else -values["posterior"], kind="stable"
    )
    headings = ["Class", phrase("*n*"), *(_COLUMNS[which] for which in values)]
    rows = [
        [
            study.classes[position],
            apa.count(study.record.training.counts[position]),
            *(
                (study.numbers.plain if which == "distance" else study.numbers.small)(
                    each[position]
                )
                for which, each in values.items()
            ),
        ]
        for position in order
    ]
    notes = [_MEANINGS[which] for which in values]
    if "distance" in values and "typicality" not in values:
        notes.append("The typicality from normal theory does not hold for this model.")
    if isinstance(study.validation, Assessment):
        headings.append("Correct (%)")
        rates = study.validation.confusion.rates["sensitivity"].to_numpy()
        for row, position in zip(rows, order, strict=True):
            row.append(study.numbers.percent(rates[position]))
        notes.append("Correct is the class's cross-validated accuracy with these measurements.")
    by = "Distance" if "distance" in values else "Probability"
    return draft.add_table(
        f"The Classes in Order of {by}: {case.row.index[0]}", headings, rows, notes
    )


def add_measurements(case: Case, draft: Draft) -> str:
    """Add the table of its measurements beside the likeliest classes', and give its label."""
    study = case.study
    design = study.record.schema.design
    x = design.matrix(design.frame(case.row))[:][0]
    posterior = case.predicted("posterior")
    others = [] if posterior is None else np.argsort(-posterior).tolist()
    beside = list(dict.fromkeys([case.assigned, *others]))[: 3 * (study.spread is not None)]
    positions, cut = study.listed(_MOST_MEASUREMENTS)

    def rows() -> Iterator[list[str]]:
        for position, name in zip(positions, study.names(positions), strict=True):
            is_counted = study.is_binary[position] and x[position] in (0, 1)
            row = [
                name,
                ("no", "yes")[int(x[position])] if is_counted else apa.significant(x[position], 6),
            ]
            if study.spread is not None and is_counted:
                sizes = study.record.training.counts[beside]
                counts = (study.spread[0][beside, position] * sizes).round(6)
                row += map(study.numbers.count_and_percent, counts, sizes)
            elif study.spread is not None:
                means, deviations = (each[beside, position] for each in study.spread)
                row += description.measured(study, means, deviations)
            yield row

    headings = ["Measurement", "Case", *(study.classes[position] for position in beside)]
    values = "*M* (*SD*)" + ", or *n* (%) with yes" * bool(study.is_binary[positions].any())
    notes: list[str] = [
        phrase(f"The classes are the likeliest, and their values are {values}.")
    ] * bool(beside)
    notes.append(cut)
    return draft.add_table(
        f"The Measurements Used: {case.row.index[0]}", headings, list(rows()), notes
    )


def method(cases: list[Case]) -> str:
    """What was done about any gaps."""
    count = apa.counted(len(cases), "unknown case")
    opening = f"The model was applied to {count}."
    if not any(case.lacking for case in cases):
        return opening
    return (
        f"{opening} No measurement of a case was imputed: where some were missing, the model and "
        "its validation were restricted to those that it had."
    )


def sentences(case: Case) -> list[str]:
    """What a case had, what it was assigned to, and how far that can be trusted."""
    return [measurements(case), verdict(case), accuracy(case)]
