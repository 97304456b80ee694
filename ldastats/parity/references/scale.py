"""Signs that an R model is not being given what it was fitted to.

Two sides that are both fed wrongly agree, and that shows nothing.
"""

from collections.abc import Sequence

import numpy as np

from ldastats._core.rows import Array
from ldastats._messages import listing
from ldastats.exceptions import Note, Option
from ldastats.parity.references.replies import Reply

COMPONENTS = ("prcomp", "princomp")
_ROUNDING = 1e-9
# How far the median row may lie from every class, in standard deviations beyond the usual.
_FURTHEST = 5
_MOST_OVERFITTING = 50
_FEWEST_ROWS = 10
_OTHER_UNITS = 20
_SURER = 3
_FLATTER = 4
_SMALLEST_CHANCE = 1e-15
_SAVE_AS_ONE = (
    "Fit the steps and the model as one, with caret's train() or a workflow, or audit with ",
    Option("r_predict"),
    " to apply them. If the model does not need them, save it alone.",
)


def _is_centred(mass: Reply | None) -> bool:
    """Whether every predictor averaged 0 in the training rows."""
    if mass is None:
        return False
    centre = np.average(mass["means"], axis=0, weights=mass["counts"])
    return bool((np.abs(centre) <= _ROUNDING * np.abs(mass["means"]).max()).all())


def _may_come_first(step: Reply, description: Reply) -> bool:
    """Whether something that was saved beside a bare fit may be a step before it."""
    fit = description["mass"] or description["training"] or description["logit"] or {}
    inputs = set((description["components"] or {}).get("columns") or fit.get("names") or ())
    columns = set(step["columns"] or ())
    if step["kind"][0] in COMPONENTS:  # those of the fit's own columns are a separate analysis
        return not columns & inputs or _is_centred(description["mass"])
    if step["kind"][0] != "numeric":
        return True
    # A number for each column, as its centre or its scale is.
    is_centred = _is_centred(description["mass"]) and not description["components"]
    is_centred = is_centred or _has_no_centre(description["components"])
    return len(columns & inputs) >= min(len(inputs), 2) > 0 and is_centred


def _has_no_centre(components: Reply | None) -> bool:
    return components is not None and bool((np.abs(components["centre"]) < _ROUNDING).all())


def missing_step(description: Reply, file_name: str) -> str:
    """Why the model in a file lacks a step that it needs, with the remedy, if it does."""
    beside = [step for step in description["beside"] or () if _may_come_first(step, description)]
    if beside:
        return Note(
            f"{file_name} also holds {listing(step['name'][0] for step in beside)}, which may be "
            "preprocessing that the model needs, and which its own predict() does not apply.",
            _SAVE_AS_ONE,
        )
    components = description["components"]
    # Rounding leaves a centre that was worked out from centred columns just off 0.
    was_centred = _has_no_centre(components) and components["centre"].any()
    if was_centred and not np.allclose(components["scale"], 1):
        return Note(
            f"The principal components in {file_name} have a scale but a centre of 0, as "
            "prcomp(scale(x)) leaves them, so predict() takes neither raw nor scaled rows.",
            "In R, set their center to colMeans(x), and save them again.",
        )
    return ""


def lost_by_caret(description: Reply, file_name: str) -> str:
    """Why a caret finalModel cannot be used alone, if its means show that it was preprocessed."""
    mass = description["mass"]
    if not description["from_caret"][0] or mass is None:
        return ""
    is_in_unit_range = ((mass["means"] >= 0) & (mass["means"] <= 1)).all()
    if not _is_centred(mass) and not is_in_unit_range:
        return ""
    return Note(
        f"{file_name} holds only the finalModel of a caret model. Its means are those of centred "
        "or rescaled columns, and the preProcess that made those is not in it.",
        "Save the whole result of train().",
    )


def _usual_spread(predictors: int, freedom: float) -> float:
    """How much further new rows lie than training rows, which is much if these are few."""
    ratio = min(predictors / max(freedom, 1), max(freedom, 1) / predictors)
    return 1 / max(1 - ratio, 1 / _MOST_OVERFITTING)


def _distance_from_classes(mass: Reply, x: Array) -> str:
    means, counts = mass["means"], mass["counts"]
    if "scaling" in mass:
        whiteners = [mass["scaling"]] * len(means)
        freedom = counts.sum() - len(counts)
    else:
        whiteners = list(np.moveaxis(mass["whiteners"], 2, 0))
        freedom = counts.min() - 1
    pairs = zip(means, whiteners, strict=True)
    distances = [np.linalg.norm((x - mean) @ whitener, axis=1) for mean, whitener in pairs]
    median = np.median(np.min(distances, axis=0))
    limit = (np.sqrt(whiteners[0].shape[1]) + _FURTHEST) * _usual_spread(x.shape[1], freedom)
    if median <= limit:
        return ""
    return f"half of them lie over {float(f'{median:.2g}'):,g} standard deviations from every class"


def _sureness(training: Reply, posterior: Array) -> str:
    least = max(float(training["least_chance"][0]), _SMALLEST_CHANCE)
    limit = max(min(least**_SURER, 1e-4), _SMALLEST_CHANCE)
    if least <= 1e3 * limit or np.median(posterior.min(axis=1)) > limit:
        return ""
    return "half of them get far more extreme posteriors than any row that it was fitted to"


def _flatness(training: Reply, posterior: Array, x: Array) -> str:
    """The sign of standardised rows for a logit that took raw ones. multinom keeps no means."""
    measured = x[:, [len(np.unique(column)) > 2 for column in x.T]]
    is_standard = (np.abs(measured.mean(axis=0)) < 0.5) & (np.abs(measured.std(axis=0) - 1) < 0.5)
    log_odds = np.log(np.maximum(posterior, _SMALLEST_CHANCE))
    spread = (log_odds - log_odds[:, :1]).std(axis=0).max()
    if len(x) < _FEWEST_ROWS or not is_standard.size or not is_standard.all():
        return ""
    if spread * _FLATTER > training["spread"][0]:
        return ""
    return "they look standardised, and their log-odds vary far less than its training rows' did"


def _columns_apart(means: Array, names: Sequence[str], x: Array, *, is_centred: bool) -> str:
    """The sign that columns are in other units, or are centred on one side only."""
    is_measured = np.array([len(np.unique(column)) > 2 for column in x.T])
    lowest, highest = means.min(axis=0), means.max(axis=0)
    centre, spread = x.mean(axis=0), x.std(axis=0)
    is_larger = np.quantile(x, 0.25, axis=0) > _OTHER_UNITS * highest
    is_smaller = (x.min(axis=0) >= 0) & (x.max(axis=0) * _OTHER_UNITS / 2 < lowest)
    apart = is_measured & (lowest > 0) & (is_larger | is_smaller)
    is_outside = is_measured & (np.maximum(lowest - centre, centre - highest) > spread)
    is_one_side_centred = is_centred or (np.abs(centre) < spread / 2)[is_measured].all()
    if is_one_side_centred and is_outside.sum() > is_measured.sum() / 2:
        apart = is_outside
    if len(x) < _FEWEST_ROWS or not apart.any():
        return ""
    columns = listing([name for name, is_apart in zip(names, apart, strict=True) if is_apart])
    return f"they are far from its stored means in {columns}"


def rows_off_scale(description: Reply, scored: Reply) -> str:
    """Why some rows are not on the model's scale, with the remedy, if they are not.

    `scored` has R's answers for them, and their predictors `x` as the innermost fit gets those.
    """
    mass, training, x = description["mass"], description["training"], scored.get("x")
    fit = mass or training or {}
    means = fit.get("means")
    sign = _sureness(training, scored["posterior"]) if training and "posterior" in scored else ""
    if x is not None and training and "posterior" in scored and np.isfinite(x).all():
        sign = sign or _flatness(training, scored["posterior"], x)
    if x is not None and means is not None and x.shape[1] == means.shape[1]:
        x = x[np.isfinite(x).all(axis=1)]
        names = fit["names"] or [f"column {number + 1}" for number in range(x.shape[1])]
        if len(x):
            sign = _columns_apart(means, names, x, is_centred=_is_centred(mass)) or sign
            sign = sign or (_distance_from_classes(mass, x) if mass else "")
    if not sign:
        return ""
    return Note(
        f"The rows are not on the scale that R's model was fitted to: {sign}. Agreement on them "
        "does not show that both sides are fed rightly.",
        (
            "Check their units. If R scales or transforms rows before this model, apply that with ",
            Option("r_predict"),
            ", and in Python too.",
        ),
    )
