"""The figures that suit a model. This is the only part of a write-up that needs matplotlib."""

from dataclasses import dataclass
from io import BytesIO

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldastats import plots
from ldastats.fitting.procedure import FitRecord
from ldastats.plots import layers
from ldastats.plots.fitted import Weights
from ldastats.plots.legend import remove_legend
from ldastats.plots.projection import Basis
from ldastats.writeup import measures
from ldastats.writeup.assessment import Assessment
from ldastats.writeup.classification import MOST_CLASS_COLUMNS
from ldastats.writeup.draft import Draft
from ldastats.writeup.functions import Functions
from ldastats.writeup.study import Study

# In inches.
_WIDTH = 6.5
_HEIGHT = 4.2
_HEIGHT_OF_MANY_CLASSES = 6.0
_HEIGHT_OF_A_CURVE = 3.4
_HEIGHT_OF_A_CLASS = 0.3

_DOTS_PER_INCH = 200
_MOST_CLASSES_DRAWN = 8
_MOST_MARKERS = 15

_WEIGHTS = {
    "loadings": (
        "Structure Loadings",
        "A loading is a predictor's pooled within-class correlation with a function.",
    ),
    "coefficients": (
        "Standardised Coefficients",
        "Each is a predictor's weight in a function, per pooled within-class standard deviation.",
    ),
}


@dataclass(frozen=True)
class _Fit:
    """A fit record, in the form that the plots take."""

    fit_record: FitRecord


def _new_axes(height: float = _HEIGHT) -> Axes:
    """The axes of a figure that pyplot does not know of."""
    return Figure((_WIDTH, height), layout="constrained").subplots()


def _png(ax: Axes) -> bytes:
    """The figure without its title or notes. APA puts those in the text, as the caveats do."""
    ax.set_title("", loc="left")
    plots.remove_notes(ax)
    file = BytesIO()
    ax.figure.figure.savefig(file, format="png", dpi=_DOTS_PER_INCH, facecolor="white")
    return file.getvalue()


def _basis(study: Study) -> Basis:
    """The axes that the tables describe."""
    return "discriminant" if study.canonical is None else "canonical"


def _function_titles(study: Study, functions: Functions) -> list[str]:
    """The first two functions, named as the tables name them."""
    if functions.count == 1:
        return ["Discriminant function"]
    return [
        f"Function {number} ({study.numbers.percentage(share)} of variance)"
        for number, share in enumerate(functions.shares[:2], 1)
    ]


def of_model(study: Study, functions: Functions | None, draft: Draft) -> list[str]:
    """Add the figures of the fit, and give the sentences that cite them."""
    sentences = []
    lead = study.lead
    has_projection = functions is not None or study.record.capabilities.projection is not None
    is_flattered = study.has_flattering_scores and (has_projection or study.is_wide)
    if is_flattered and lead is not None and lead.evaluation is not None:
        sentences.append(_held_out_scores(study, lead, draft))
    elif has_projection and study.is_in_memory:
        sentences.append(f"{scores(study, functions, draft)} shows the scores.")
    if functions is not None and functions.loadings is not None and study.is_wide:
        sentences.append(_spectrum(study, functions, draft))
    markers = study.record.capabilities.markers
    if markers is not None and len(markers.leading()):
        ax = _new_axes(_HEIGHT_OF_MANY_CLASSES)
        plots.markers(_Fit(study.record), most=_MOST_MARKERS, ax=ax)
        label = draft.add_figure(markers.title, _png(ax), [markers.means])
        sentences.append(f"{label} shows the predictors that the model leans on most.")
    if study.record.trial is not None:
        sentences.append(_tuning(study, draft))
    return sentences


def _marks(study: Study) -> tuple[bool, str]:
    """Whether there is room for each observation and each class's ellipse, and what to say."""
    if len(study.classes) > _MOST_CLASSES_DRAWN:
        return False, "Only the centroids are drawn."
    return True, (
        "Large marks are the centroids. Each ellipse would hold 95% of its class, if that were "
        "normally distributed."
    )


def scores(
    study: Study, functions: Functions | None, draft: Draft, cases: pd.DataFrame | None = None
) -> str:
    """Add the plot of the training rows and any `cases`, and give its label."""
    has_room, meaning = _marks(study)
    ax = _new_axes(_HEIGHT if has_room else _HEIGHT_OF_MANY_CLASSES)
    fit = _Fit(study.record)
    plots.scores(
        fit, basis=_basis(study), points=has_room, ellipses=has_room, unlabelled=cases, ax=ax
    )
    if not has_room and cases is None:
        remove_legend(ax)  # each centroid has its name
    own = study.record.capabilities.projection
    has_one_axis = (
        functions.count if functions else own.count if own else len(study.classes) - 1
    ) == 1
    title, notes = (
        "Scores by Class",
        ["Marks on the axis are the centroids." if has_one_axis else meaning],
    )
    if functions is not None:
        titles = _function_titles(study, functions)
        ax.set_xlabel(titles[0])
        title = "Discriminant Scores by Class"
        if functions.count > 1:
            ax.set_ylabel(titles[1])
            title = "Scores on the First Two Discriminant Functions"
    if (
        len(study.classes) == 2
        and study.record.prior.all()
        and study.record.capabilities.projection is None
    ):
        notes.append("The cutoff is the score at which the two classes are equally probable.")
    if not has_one_axis and has_room and len(study.record.training.codes) > layers.MOST_POINTS:
        notes.append("Only a random sample of the observations is drawn.")
    if cases is not None:
        notes.append("A star marks an unknown case. The plot cannot show all of its distances.")
    notes.append(
        "These are the data that the model was fitted to. New ones would separate less well."
    )
    return draft.add_figure(title, _png(ax), notes)


def _held_out_scores(study: Study, lead: Assessment, draft: Draft) -> str:
    assert lead.evaluation is not None
    has_room, meaning = _marks(study)
    ax = _new_axes(_HEIGHT if has_room else _HEIGHT_OF_MANY_CLASSES)
    plots.scores(lead.evaluation, points=has_room, ellipses=has_room, ax=ax)
    if not has_room and len(study.classes) > 2:
        remove_legend(ax)
    notes = [
        f"Scores are from {lead.name}, since those of the training data would overstate the "
        "separation.",
        "Marks on the axis are the centroids." if len(study.classes) == 2 else meaning,
    ]
    label = draft.add_figure(f"{lead.adjective.title()} Scores by Class", _png(ax), notes)
    return f"{label} shows the {lead.adjective} scores."


def _spectrum(study: Study, functions: Functions, draft: Draft) -> str:
    """The weights along a spectrum. Other predictors have theirs in the table of markers."""
    ax = _new_axes()
    which: Weights = "loadings" if functions.has_telling_loadings else "coefficients"
    plots.loadings(_Fit(study.record), which=which, basis=_basis(study), ax=ax)
    legend = ax.get_legend()
    if ax.containers or legend is None:
        return ""
    for number, entry in enumerate(legend.get_texts(), 1):
        entry.set_text("Function" if functions.count == 1 else f"Function {number}")
    title, meaning = _WEIGHTS[which]
    return f"{draft.add_figure(title, _png(ax), [meaning])} shows the {which}."


def _tuning(study: Study, draft: Draft) -> str:
    ax = _new_axes(height=_HEIGHT_OF_A_CURVE)
    plots.tuning(_Fit(study.record), ax=ax)
    note = "These errors chose the model, and are not the estimate of its accuracy."
    label = draft.add_figure("Error of Each Candidate in Tuning", _png(ax), [note])
    return f"{label} shows the tuning."


def of_classification(study: Study, draft: Draft) -> list[str]:
    """Add the figures of the held-out or validated rows, and give the sentences that cite them."""
    lead = study.lead
    if lead is None:
        return []
    sentences = []
    if measures.has_curve(study, lead):
        sentences.append(_roc(study, lead, draft))
    if measures.has_calibration(study, lead):
        sentences.append(_calibration(study, lead, draft))
    has_scores = study.record.capabilities.axes is not None and study.is_in_memory
    if len(study.classes) > MOST_CLASS_COLUMNS or not (draft.figures or has_scores):
        sentences.append(_confusion(study, lead, draft))
    return sentences


def _roc(study: Study, lead: Assessment, draft: Draft) -> str:
    assert lead.evaluation is not None
    event = 1 if study.event is None else study.event
    ax = _new_axes(height=_HEIGHT_OF_A_CURVE)
    plots.roc(lead.evaluation, positive=study.record.schema.classes[event], ax=ax)
    remove_legend(ax)  # its area is that of the pooled scores, and the text has the right one
    ax.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity", aspect="equal")
    notes = [f"Scores are from {lead.name}. The diagonal is chance."]
    if study.event is None:
        ax.set(xlabel="Errors in the first class", ylabel="Accuracy in the second class")
        notes.append(
            f"The first class is {study.classes[0]}, and the second is {study.classes[1]}."
        )
    elif study.rule and len(study.classes) == 2:
        specificity, sensitivity = (
            lead.measures[name].estimate for name in ("specificity", "sensitivity")
        )
        ax.plot(1 - specificity, sensitivity, "ko", clip_on=False)
        notes.append("The dot is the rule in use.")
    label = draft.add_figure(f"{lead.adjective.title()} ROC Curve", _png(ax), notes)
    return f"{label} shows the ROC curve."


def _calibration(study: Study, lead: Assessment, draft: Draft) -> str:
    assert lead.evaluation is not None
    assert study.event is not None
    ax = _new_axes(height=_HEIGHT_OF_A_CURVE)
    plots.calibration(lead.evaluation, positive=study.record.schema.classes[study.event], ax=ax)
    remove_legend(ax)
    ax.set(aspect="equal")
    note = (
        f"How often {study.named_class(study.event)} occurred in {lead.name}, against its "
        "predicted probability. The diagonal is the ideal."
    )
    return f"{draft.add_figure('Calibration', _png(ax), [note])} shows the calibration."


def _confusion(study: Study, validation: Assessment, draft: Draft) -> str:
    height = np.clip(_HEIGHT_OF_A_CLASS * len(study.classes), _HEIGHT, _WIDTH)
    ax = _new_axes(height=float(height))
    plots.confusion(validation.confusion, ax=ax)
    note = f"Counts are from {validation.name}."
    label = draft.add_figure("Actual and Predicted Classes", _png(ax), [note])
    return f"{label} shows which classes were confused."
