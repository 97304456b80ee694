"""The quality of predictions, summed over resamples and corrected for optimism."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.sample import Sample
from ldastats.inference import decisions
from ldastats.inference.confusion import count
from ldastats.inference.contrasts import each_against_the_rest
from ldastats.inference.decisions import Rule
from ldastats.inference.ranking import Evidence, levels_of

_LOSSES = ("log_loss", "brier")
_IN_BAG = 0.632  # the share of the rows that a large resample holds


@dataclass(frozen=True)
class ScoreSums:
    """Sums over scored rows, with a row for each actual class.

    `losses` has a column for each of `_LOSSES`, or none if the scores are not posteriors. `areas`
    sums each class's AUC over the `area_counts` sets of rows in which it is defined.
    """

    confusion: Array
    losses: Array
    areas: Array
    area_counts: Array

    def __add__(self, other: "ScoreSums") -> "ScoreSums":
        return ScoreSums(
            self.confusion + other.confusion,
            self.losses + other.losses,
            self.areas + other.areas,
            self.area_counts + other.area_counts,
        )

    @property
    def class_weights(self) -> Array:
        """The rows of each class that were scored."""
        return self.confusion.sum(axis=1)

    def measures(self, shares: Array) -> pd.Series:
        """Each measure, with the classes in these shares.

        The rows of a small class are out of the bag less often, and must not count for less.
        """
        rates = self.confusion / self.class_weights[:, None]
        accuracy = shares @ np.diag(rates)
        chance = shares @ (shares @ rates)
        values = {
            "accuracy": accuracy,
            "balanced_accuracy": np.diag(rates).mean(),
            "kappa": (accuracy - chance) / (1 - chance),
            "auc": (self.areas / self.area_counts).mean(),
        }
        mean_losses = shares @ (self.losses / self.class_weights[:, None])
        return pd.Series(values | dict(zip(_LOSSES, mean_losses, strict=False)))


def tally(scores: Array, sample: Sample, *, has_posteriors: bool) -> ScoreSums:
    """The sums of one set of rows."""
    classes = sample.k
    weights = sample.frequencies
    confusion = count(sample.codes, Rule().decide(scores), weights, classes)
    losses = np.zeros((classes, 0))
    if has_posteriors:
        of_rows = decisions.losses(scores, sample.codes)
        sums = [np.bincount(sample.codes, weights * loss, classes) for loss in of_rows]
        losses = np.column_stack(sums)
    strengths = each_against_the_rest(scores) if has_posteriors else _margins(scores)
    areas = [_area(strengths[:, code], sample.codes == code, weights) for code in range(classes)]
    is_defined = ~np.isnan(areas)
    return ScoreSums(confusion[:, :classes], losses, np.where(is_defined, areas, 0), 1 * is_defined)


def uninformed_tally(scores: Array, sample: Sample, *, has_posteriors: bool) -> ScoreSums:
    """The sums if the predictions were unrelated to the classes: each is paired with each class."""
    classes = sample.k
    weights = sample.frequencies
    predicted = np.bincount(Rule().decide(scores), weights, classes)
    losses = np.zeros((classes, 0))
    if has_posteriors:
        losses = np.column_stack([weights @ loss for loss in decisions.losses(scores)])
    return ScoreSums(
        np.tile(predicted, (classes, 1)), losses, np.full(classes, 0.5), np.ones(classes)
    )


def _margins(scores: Array) -> Array:
    """Each class's score less the best of the others."""
    second, best = np.sort(scores, axis=1)[:, -2:].T[:, :, None]
    return scores - np.where(scores == best, second, best)


def _area(strength: Array, is_member: Array, weights: Array) -> float:
    """The chance that a member of a class outranks another row. It is NaN without both."""
    if is_member.all() or not is_member.any():
        return np.nan
    evidence = Evidence(strength, weights * is_member, weights * ~is_member)
    _, inside, outside, _ = levels_of(evidence)
    return float(outside @ (inside.cumsum() - inside / 2) / (inside.sum() * outside.sum()))


def point_632_plus(apparent: float, out_of_bag: float, uninformed: float) -> float:
    """Efron and Tibshirani's .632+ estimate of a loss."""
    if not np.isfinite([apparent, out_of_bag]).all():
        return out_of_bag
    plain = (1 - _IN_BAG) * apparent + _IN_BAG * out_of_bag
    overfit = min(out_of_bag, uninformed) - apparent
    if overfit <= 0:
        return plain
    relative = overfit / (uninformed - apparent)
    return plain + overfit * (1 - _IN_BAG) * _IN_BAG * relative / (1 - (1 - _IN_BAG) * relative)


def measure_table(
    apparent: ScoreSums, out_of_bag: ScoreSums, uninformed: ScoreSums
) -> pd.DataFrame:
    """Measures x estimates."""
    shares = apparent.class_weights / apparent.class_weights.sum()
    table = pd.DataFrame(
        {
            "apparent": apparent.measures(shares),
            "corrected": out_of_bag.measures(shares),
            "no information": uninformed.measures(shares),
        }
    )
    to_loss = np.where(table.index.isin(_LOSSES), 1, -1)
    blended = [point_632_plus(*losses) for losses in to_loss[:, None] * table.to_numpy()]
    table.insert(2, ".632+", to_loss * blended)
    return table.rename_axis("measure")
