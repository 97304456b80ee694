"""The figures that suit a model. This is the only part of a write-up that needs matplotlib."""

from dataclasses import dataclass
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldastats import plots
from ldastats.fitting.procedure import FitRecord
from ldastats.plots import layers
from ldastats.plots.fitted import Weights
from ldastats.plots.projection import Basis
from ldastats.writeup.classification import MOST_CLASS_COLUMNS
from ldastats.writeup.draft import Draft
from ldastats.writeup.functions import Functions
from ldastats.writeup.study import Study, Validation

# In inches.
_WIDTH = 6.5
_HEIGHT = 4.2
_HEIGHT_OF_A_CURVE = 3.4
_HEIGHT_OF_A_CLASS = 0.3

_DOTS_PER_INCH = 200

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
    if functions is not None and study.is_in_memory:
        sentences.append(_scores(study, functions, draft))
    if functions is not None and functions.loadings is not None and study.is_wide:
        sentences.append(_loadings(study, functions, draft))
    if study.record.trial is not None:
        sentences.append(_tuning(study, draft))
    return sentences


def _scores(study: Study, functions: Functions, draft: Draft) -> str:
    ax = _new_axes()
    plots.scores(_Fit(study.record), basis=_basis(study), ax=ax)
    titles = _function_titles(study, functions)
    ax.set_xlabel(titles[0])
    if functions.count == 1:
        title = "Discriminant Scores by Class"
        notes = ["Marks on the axis are the centroids."]
        if len(study.classes) == 2 and study.record.prior.all():
            notes.append("The cutoff is the score at which the two classes are equally probable.")
    else:
        ax.set_ylabel(titles[1])
        title = "Scores on the First Two Discriminant Functions"
        notes = [
            "Large marks are the centroids. Each ellipse would hold 95% of its class, if that were "
            "normally distributed."
        ]
        if len(study.record.training.codes) > layers.MOST_POINTS:
            notes.append("Only a random sample of the observations is drawn.")
    notes.append(
        "These are the data that the model was fitted to. New ones would separate less well."
    )
    return f"{draft.add_figure(title, _png(ax), notes)} shows the scores."


def _loadings(study: Study, functions: Functions, draft: Draft) -> str:
    ax = _new_axes()
    which: Weights = "loadings" if functions.has_telling_loadings else "coefficients"
    plots.loadings(_Fit(study.record), which=which, basis=_basis(study), ax=ax)
    legend = ax.get_legend()
    assert legend is not None
    for number, entry in enumerate(legend.get_texts(), 1):
        entry.set_text("Function" if functions.count == 1 else f"Function {number}")
    title, meaning = _WEIGHTS[which]
    notes = [meaning]
    if ax.containers:
        notes.append(f"Only the predictors with the largest {which} have bars.")
    return f"{draft.add_figure(title, _png(ax), notes)} shows the {which}."


def _tuning(study: Study, draft: Draft) -> str:
    ax = _new_axes(height=_HEIGHT_OF_A_CURVE)
    plots.tuning(_Fit(study.record), ax=ax)
    note = "These errors chose the model, and are not the estimate of its accuracy."
    label = draft.add_figure("Error of Each Candidate in Tuning", _png(ax), [note])
    return f"{label} shows the tuning."


def of_classification(study: Study, draft: Draft) -> list[str]:
    """Add the figures of the validation, and give the sentences that cite them."""
    validation = study.validation
    if not isinstance(validation, Validation):
        return []
    sentences = []
    area = validation.measures.get("auc")
    if study.event is not None and area is not None and not np.isnan(area.estimate):
        sentences.append(_roc(study, validation, draft))
    if not draft.figures or len(study.classes) > MOST_CLASS_COLUMNS:
        sentences.append(_confusion(study, validation, draft))
    return sentences


def _roc(study: Study, validation: Validation, draft: Draft) -> str:
    assert validation.evaluation is not None
    assert study.event is not None
    ax = _new_axes(height=_HEIGHT_OF_A_CURVE)
    plots.roc(validation.evaluation, positive=study.record.schema.classes[study.event], ax=ax)
    ax.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity", aspect="equal")
    note = f"Scores are from {validation.name}. The diagonal is chance."
    label = draft.add_figure("Cross-Validated ROC Curve", _png(ax), [note])
    return f"{label} shows the ROC curve."


def _confusion(study: Study, validation: Validation, draft: Draft) -> str:
    height = np.clip(_HEIGHT_OF_A_CLASS * len(study.classes), _HEIGHT, _WIDTH)
    ax = _new_axes(height=float(height))
    plots.confusion(validation.confusion, ax=ax)
    note = f"Counts are from {validation.name}."
    label = draft.add_figure("Actual and Predicted Classes", _png(ax), [note])
    return f"{label} shows which classes were confused."
