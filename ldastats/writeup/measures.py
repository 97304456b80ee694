"""The validated measures with their intervals, beside what chance would give."""

from collections.abc import Callable

import numpy as np

from ldastats._render import apa
from ldastats.inference.events import Estimate
from ldastats.writeup.draft import Draft
from ldastats.writeup.study import Study, Validation

_RATES = {
    "sensitivity": "Sensitivity (%)",
    "specificity": "Specificity (%)",
    "ppv": "Positive predictive value (%)",
    "npv": "Negative predictive value (%)",
}
_UNDER_PRIORS = {
    "accuracy under priors": "Accuracy under the priors (%)",
    "ppv under priors": "Positive predictive value under the priors (%)",
    "npv under priors": "Negative predictive value under the priors (%)",
}
_USUAL_RULE = "Each observation was assigned to its most probable class, with no other cutoff."
_NAMED_RATES = ("sensitivity", "specificity")
_RATIOS = {"lr+": "Positive likelihood ratio", "lr-": "Negative likelihood ratio"}


def _limits(estimate: Estimate, written: Callable[[float], str]) -> str:
    """The interval, or nothing if there is none."""
    if np.isnan(estimate.lower) or np.isnan(estimate.upper):
        return ""
    return apa.interval(written(estimate.lower), written(estimate.upper))


def with_interval(estimate: Estimate, written: Callable[[float], str]) -> str:
    """A measure in a sentence, such as 75.0%, 95% CI [70.1%, 79.4%]."""
    limits = _limits(estimate, written)
    value = written(estimate.estimate)
    return f"{value}, 95% CI {limits}" if limits else value


def _contrast(study: Study, event: int) -> str:
    """The event, and what it is set against."""
    others = study.named_class(1 - event) if len(study.classes) == 2 else "all other classes"
    return f"{study.named_class(event)} against {others}"


def event_sentences(study: Study, validation: Validation) -> list[str]:
    """Sensitivity, specificity and AUC, if one class is the event."""
    measures = validation.measures
    if study.event is None or np.isnan([measures[name].estimate for name in _NAMED_RATES]).any():
        return []
    numbers = study.numbers
    sensitivity, specificity = (
        with_interval(measures[name], numbers.percentage) for name in _NAMED_RATES
    )
    sentences = [
        f"For detecting {_contrast(study, study.event)}, the cross-validated sensitivity was "
        f"{sensitivity}, and the specificity was {specificity}."
    ]
    if "auc" in measures:
        area = with_interval(measures["auc"], numbers.bounded)
        sentences.append(f"The area under the ROC curve was {area}.")
    return sentences


def _row(name: str, estimate: Estimate, written: Callable[[float], str]) -> list[str]:
    return [name, written(estimate.estimate), _limits(estimate, written)]


def _event_rows(study: Study, validation: Validation) -> list[list[str]]:
    numbers = study.numbers
    measures = validation.measures
    rows = [_row(name, measures[key], numbers.percent) for key, name in _RATES.items()]
    rows += [_row(name, measures[key], numbers.measured) for key, name in _RATIOS.items()]
    if "auc" in measures:
        rows.append(_row("Area under the ROC curve", measures["auc"], numbers.bounded))
    return rows


def _interval_notes(study: Study, validation: Validation) -> list[str]:
    if np.isnan(validation.measures["accuracy"].lower):
        return ["There are no confidence intervals (CI); see the caveats."]
    allowed_for = "the groups, and for " if study.record.schema.grouping is not None else ""
    methods = ["Clopper and Pearson's for percentages"]
    if study.event is not None:
        methods.append("Simel's for ratios")
    if study.event is not None and "auc" in validation.measures:
        methods.append("Newcombe's for the area")
    sentences = [
        f"Confidence intervals (CI) are {apa.series(methods)}, widened for {allowed_for}the data "
        "that the refits share."
    ]
    if "auc" in validation.measures and study.event is not None:
        sentences.append("The area compares only observations that were held out together.")
    area = validation.measures.get("auc")
    if study.event is not None and area is not None and np.isnan(area.lower):
        sentences.append("No interval could be estimated for the area.")
    return sentences


def add_table(study: Study, validation: Validation, draft: Draft) -> str:
    """Add the table, and give its label."""
    numbers = study.numbers
    measures = validation.measures
    chance = validation.confusion.chance
    rows = [
        _row("Accuracy (%)", measures["accuracy"], numbers.percent),
        _row("Balanced accuracy (%)", measures["balanced accuracy"], numbers.percent),
        ["Proportional chance (%)", numbers.percent(chance["proportional"]), ""],
        ["Maximum chance (%)", numbers.percent(chance["maximum"]), ""],
        *(
            [
                f"Improvement over {kind} chance",
                numbers.bounded(chance[f"improvement over {kind}"]),
                "",
            ]
            for kind in ("proportional", "maximum")
        ),
        _row("Cohen's κ", measures["kappa"], numbers.bounded),
    ]
    notes = [
        f"Estimates are from {validation.name}.",
        *([_USUAL_RULE] if study.record.capabilities.scoring.has_posteriors else []),
        "Proportional chance is the sum of the squared class shares, and maximum chance is the "
        "largest share. The improvements are Huberty's.",
    ]
    if study.event is not None:
        rows += _event_rows(study, validation)
        notes.append(
            f"Sensitivity and the measures below it are for {_contrast(study, study.event)}. "
            "Predictive values hold only where that class is as common as it is here."
        )
    under_priors = [key for key in _UNDER_PRIORS if key in measures]
    rows += [_row(_UNDER_PRIORS[key], measures[key], numbers.percent) for key in under_priors]
    if under_priors:
        notes.append("Measures under the priors are for classes as common as the priors say.")
    notes += _interval_notes(study, validation)
    title = "Cross-Validated Accuracy and Chance"
    return draft.add_table(title, ["Measure", "Estimate", "95% CI"], rows, notes)
