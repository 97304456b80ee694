"""What the plots read from a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass

from ldastats._core.rows import Array
from ldastats._core.whiten import deviations
from ldastats._data.sample import Sample
from ldastats.exceptions import InputError, Option, UnavailableError
from ldastats.fitting.prediction import score_rows
from ldastats.fitting.procedure import FitRecord, Fitted


def record_of(res: object, *, takes_evaluation: bool = False) -> FitRecord:
    """The fit record of some results. Anything else is refused."""
    if isinstance(res, Fitted):
        return res.fit_record
    remedy = "Pass the results of one .fit()."
    if takes_evaluation:
        remedy = "Pass the results of one .fit(), or an evaluation such as .loo()."
    raise InputError(f"This plot is not for a {type(res).__name__}.", remedy)


def training_rows(record: FitRecord) -> Sample:
    """The training rows, which must be in memory."""
    return record.training.source.sample("A plot")


def within_deviations(record: FitRecord) -> Array:
    """Each predictor's within-class standard deviation."""
    class_means = record.capabilities.class_means
    if class_means is not None and class_means.deviations is not None:
        return class_means.deviations
    moments = record.training.source.moments()
    return deviations(moments.within, moments.n - len(moments.counts), moments.magnitude)


def axis_count(record: FitRecord) -> int:
    """How many discriminant axes the model has."""
    axes = record.capabilities.axes
    return 0 if axes is None else axes.count


@dataclass(frozen=True)
class Projection:
    """Rows, class centroids and coefficients on some axes, with a title for each axis."""

    points: Array
    centroids: Array
    coefficients: Array
    titles: list[str]


def project(record: FitRecord, rows: Sample, axis_numbers: Sequence[int]) -> Projection:
    """Place rows on the model's axes, which are numbered from 1."""
    axes = record.capabilities.axes
    if axes is None or not axes.count:
        raise UnavailableError("This plot needs the axes of an LDA whose class means differ.")
    if not set(axis_numbers) <= set(range(1, axes.count + 1)):
        raise InputError(
            (Option("axes"), f" is {tuple(axis_numbers)}, and the model lacks such an axis."),
            f"Choose among the model's, 1 to {axes.count}.",
        )
    positions = [number - 1 for number in axis_numbers]
    on_every_axis = axes.scorer(record.prior)
    shares = axes.proportion_of_trace.iloc[positions]
    return Projection(
        points=score_rows(lambda block: on_every_axis(block)[:, positions], len(positions), rows),
        centroids=axes.centroids(record.prior)[:, positions],
        coefficients=axes.fit.scaling[:, positions],
        titles=[f"{name} ({share:.1%} of trace)" for name, share in shares.items()],
    )
