"""The measures of held-out or validated predictions, with their intervals."""

from collections.abc import Callable

import numpy as np

from ldastats._messages import collected_warnings
from ldastats._render import apa
from ldastats.inference.events import Estimate
from ldastats.writeup.assessment import Assessment
from ldastats.writeup.draft import Draft
from ldastats.writeup.study import Study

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
_CALIBRATION = {
    "calibration slope": "Calibration slope",
    "calibration intercept": "Calibration intercept",
}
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


def of_two_classes(lead: Assessment) -> list[Estimate]:
    """The accuracy in each of two classes, neither of which is the event."""
    confusion = lead.confusion
    with collected_warnings():  # the table's note says if there is no interval
        rates = confusion.diagnostics(confusion.table.index.tolist()[0], apa.LEVEL)
    return [Estimate(*rates.loc[name]) for name in _NAMED_RATES]


def _area(study: Study, lead: Assessment) -> Estimate | None:
    """The AUC, which needs no event if there are two classes."""
    area = lead.measures.get("auc")
    has_one = study.event is not None or len(study.classes) == 2
    return area if has_one and area is not None and not np.isnan(area.estimate) else None


def has_curve(study: Study, lead: Assessment) -> bool:
    """Whether there is one ROC curve to draw."""
    return _area(study, lead) is not None


def has_calibration(study: Study, lead: Assessment) -> bool:
    """Whether the paper reports how well the event's probabilities match its frequency."""
    slope = lead.measures.get("calibration slope")
    is_known = slope is not None and not np.isnan(slope.estimate)
    return is_known and study.is_applied and study.event is not None


def sentences(study: Study, lead: Assessment) -> list[str]:
    """The AUC, and if one class is the event, its sensitivity, specificity and calibration."""
    measures, numbers = lead.measures, study.numbers
    found = []
    if (
        study.event is not None
        and not np.isnan([measures[name].estimate for name in _NAMED_RATES]).any()
    ):
        sensitivity, specificity = (
            with_interval(measures[name], numbers.percentage) for name in _NAMED_RATES
        )
        found.append(
            f"For detecting {_contrast(study, study.event)}, the {lead.adjective} sensitivity was "
            f"{sensitivity}, and the specificity was {specificity}."
        )
    if (area := _area(study, lead)) is not None:
        found.append(f"The area under the ROC curve was {with_interval(area, numbers.bounded)}.")
    if has_calibration(study, lead):
        slope, intercept = (with_interval(measures[key], numbers.plain) for key in _CALIBRATION)
        found.append(
            f"The calibration slope, which is ideally 1, was {slope}, and the intercept of the "
            f"same line, ideally 0, was {intercept}."
        )
        if lead.confusion.has_other_priors:
            found.append("The priors are not the sample's shares, which moves the intercept.")
    return found


def _row(name: str, estimate: Estimate, written: Callable[[float], str]) -> list[str]:
    return [name, written(estimate.estimate), _limits(estimate, written)]


def _event_rows(study: Study, validation: Assessment) -> list[list[str]]:
    numbers = study.numbers
    measures = validation.measures
    rows = [_row(name, measures[key], numbers.percent) for key, name in _RATES.items()]
    rows += [_row(name, measures[key], numbers.measured) for key, name in _RATIOS.items()]
    if has_calibration(study, validation):
        rows += [_row(name, measures[key], numbers.plain) for key, name in _CALIBRATION.items()]
    return rows


def _interval_notes(study: Study, lead: Assessment) -> list[str]:
    area = _area(study, lead)
    has_area = area is not None and not np.isnan(area.lower)
    if np.isnan(lead.measures["accuracy"].lower):
        return ["The caveats say why confidence intervals (CI) are missing."]
    has_groups = study.record.schema.grouping is not None
    methods = ["Clopper and Pearson's for percentages", "Zou and Donner's for their weighted means"]
    if study.event is not None:
        methods.append("Simel's for ratios")
    if has_area:
        author = "Obuchowski's" if has_groups else "DeLong's"
        methods.append(f"{author} for the area" if lead.is_held_out else "Newcombe's for the area")
    causes = ["the groups"] * has_groups + ["the data that the refits share"] * (
        not lead.is_held_out
    )
    widened = f", widened for {apa.series(causes)}" if causes else ""
    notes = [f"Confidence intervals (CI) are {apa.series(methods)}{widened}."]
    if area is not None and not lead.is_held_out:
        notes.append("The area compares only observations that were held out together.")
    if area is not None and not has_area:
        notes.append("No interval could be estimated for the area.")
    return notes


def add_table(study: Study, validation: Assessment, draft: Draft) -> str:
    """Add the table, and give its label."""
    numbers = study.numbers
    measures = validation.measures
    rows = [
        _row("Accuracy (%)", measures["accuracy"], numbers.percent),
        _row("Balanced accuracy (%)", measures["balanced accuracy"], numbers.percent),
        _row("Cohen's κ", measures["kappa"], numbers.bounded),
    ]
    if (area := _area(study, validation)) is not None:
        rows.append(_row("Area under the ROC curve", area, numbers.bounded))
    is_usual = study.record.capabilities.scoring.has_posteriors and not study.rule
    notes = [f"Estimates are from {validation.name}.", *[_USUAL_RULE] * is_usual]
    if study.event is not None:
        rows += _event_rows(study, validation)
        notes.append(
            f"Sensitivity and the measures below it are for {_contrast(study, study.event)}. "
            "Predictive values hold only where that class is as common as it is here."
        )
    # Without an event, only the first has a meaning.
    under_priors = [key for key in _UNDER_PRIORS if key in measures][
        : 1 if study.event is None else None
    ]
    rows += [_row(_UNDER_PRIORS[key], measures[key], numbers.percent) for key in under_priors]
    if under_priors:
        notes.append("Measures under the priors are for classes as common as the priors say.")
    notes += _interval_notes(study, validation)
    title = f"{validation.adjective.title()} Accuracy"
    return draft.add_table(title, ["Measure", "Estimate", "95% CI"], rows, notes)
