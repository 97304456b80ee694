"""What to expect of the best of several models, whose own validation flatters it.

This is the correction of Tsamardinos and others (2018). The validated rows are resampled, and the
winner on each resample is scored on the rows that it left out. Nothing is refitted.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.priors import class_position
from ldastats._data.sample import Sample
from ldastats.inference import decisions, ranking
from ldastats.inference.decisions import Rule
from ldastats.inference.evaluation import ScoredRows, evidence_in
from ldastats.inference.repeats import FoldEvaluation

# The measures by which one model wins: 1 if more is better, and -1 if less is.
SIGNS = {
    **dict.fromkeys(("accuracy", "balanced accuracy", "accuracy under priors", "kappa"), 1),
    **dict.fromkeys(("sensitivity", "specificity", "auc", "gini"), 1),
    **dict.fromkeys(("error", "log loss", "brier"), -1),
}
_RESAMPLES = 200
_FEWEST_RESAMPLES = 20
_MOST_ROWS_DRAWN = 5_000_000


def _of_table(cells: Array, measure: str, event: int, prior: Array) -> float:
    shares = cells / cells.sum()
    actual, chosen, accuracy = shares.sum(axis=1), shares.sum(axis=0), np.trace(shares)
    rights = np.diag(shares) / actual
    values = {
        "accuracy": accuracy,
        "error": 1 - accuracy,
        "balanced accuracy": rights.mean(),
        "accuracy under priors": prior @ rights,
        "kappa": (accuracy - actual @ chosen) / (1 - actual @ chosen),
        "sensitivity": rights[event],
        "specificity": 1 - (chosen[event] - shares[event, event]) / (1 - actual[event]),
    }
    return float(values[measure])


def _by_weights(
    validation: FoldEvaluation, measure: str, event: int | None
) -> Callable[[Array], float]:
    """What takes a weight for each row to the model's measure."""
    sample, scores, prior, has_posteriors = validation.scored_rows
    classes = sample.k
    if measure in ("auc", "gini"):
        events = range(classes) if event is None else [event]
        sides = [
            evidence_in(sample, scores, each, has_posteriors=has_posteriors) for each in events
        ]

        def area(weights: Array) -> float:
            reweighted = (
                each._replace(
                    inside=each.inside * weights, outside=each.outside * weights, groups=None
                )
                for each in sides
            )
            auc = np.mean([ranking.auc([each]) for each in reweighted])
            return float(auc if measure == "auc" else 2 * auc - 1)

        return area
    if measure in ("log loss", "brier"):
        log_loss, brier = decisions.losses(scores, sample.codes)
        losses = log_loss if measure == "log loss" else brier
        return lambda weights: float(
            losses @ (weights * sample.frequencies) / (weights @ sample.frequencies)
        )
    cell_of_row = sample.codes.astype(np.intp) * classes + Rule().decide(scores)

    def of_counts(weights: Array) -> float:
        cells = np.bincount(cell_of_row, weights * sample.frequencies, classes**2)
        return _of_table(cells.reshape(classes, classes), measure, event or 0, prior)

    return of_counts


def _is_whole_and_same(rows: ScoredRows, first: Sample) -> bool:
    sample, scores = rows.sample, rows.scores
    is_same = sample.index.equals(first.index) and np.array_equal(sample.codes, first.codes)
    return is_same and not np.isnan(scores).any()


def after_choosing(
    validations: Sequence[FoldEvaluation], measure: str, positive: Label | None, seed: int
) -> float:
    """The measure of whichever model wins, or NaN unless all scored the same rows."""
    first = validations[0].scored_rows.sample
    if not all(_is_whole_and_same(each.scored_rows, first) for each in validations):
        return np.nan
    classes = list(validations[0].classes)
    event = None if positive is None else class_position(positive, classes, "positive")
    measures = [_by_weights(each, measure, event) for each in validations]
    rows = len(first.codes)
    unit_of_row = np.arange(rows) if first.groups is None else first.groups.codes
    units = unit_of_row.max() + 1
    generator = np.random.default_rng(seed)
    left_out = []
    with np.errstate(divide="ignore", invalid="ignore"):  # a resample may lack a class
        for _ in range(int(np.clip(_MOST_ROWS_DRAWN // rows, _FEWEST_RESAMPLES, _RESAMPLES))):
            drawn = np.bincount(generator.integers(units, size=units), minlength=units)[unit_of_row]
            best = np.argmax([SIGNS[measure] * each(drawn) for each in measures])
            left_out.append(measures[best]((drawn == 0).astype(float)))
    values = np.array(left_out)
    values = values[np.isfinite(values)]
    return float(values.mean()) if len(values) else np.nan
