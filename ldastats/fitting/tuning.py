"""Choosing options by cross-validation, as a step that a procedure can replay."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core.linear import Scorer
from ldastats._core.paths import PathScorer
from ldastats._core.rows import Array, blocks
from ldastats._data.leakage import check_no_leak
from ldastats._data.sample import Sample
from ldastats._messages import listing, warn
from ldastats._progress import in_parallel
from ldastats.exceptions import (
    InferenceWarning,
    InputError,
    LDAStatsError,
    Note,
    Option,
    UnavailableError,
)
from ldastats.fitting import splits
from ldastats.fitting.estimator import Estimate, Estimator
from ldastats.fitting.folds import Fold, each_fold, in_fewer_columns
from ldastats.fitting.selection import Selection, from_priors
from ldastats.fitting.training import Training
from ldastats.inference.decisions import log_posteriors

Setting: TypeAlias = Mapping[str, float]  # a value for each option that is tuned
Candidates: TypeAlias = Literal["cv"] | tuple[float, ...]

TUNABLE = ("pca", "shrinkage")
MEASURES = ("error", "std err", "log loss", "brier")
TUNED = Note(
    "There are no standard errors or joint p-values: the model was tuned on the same rows.",
    ("Use ", Option("permutations", advice="permutation_test()"), " for tests."),
)


class Path(NamedTuple):
    """Scores some settings at once. `positions` says which of those that were asked for."""

    positions: Sequence[int]
    score: PathScorer


@runtime_checkable
class Tunable(Protocol):
    """An estimator that has options to tune."""

    def usual_candidates(self, option: str, counts: Array, predictors: int) -> tuple[float, ...]:
        """The values to try, if each row of `counts` is the distinct rows by class in one fit."""

    def simplest_first(self, option: str, values: Sequence[float]) -> Sequence[float]:
        """The values in the order in which they win a tie."""

    def path(self, training: Training, settings: Sequence[Setting]) -> Path | None:
        """A shortcut to the rules of some of the settings, if there is one."""


@dataclass(frozen=True)
class Trial:
    """What tuning found. `measures` has `MEASURES` for each setting, or NaN if it would not fit."""

    settings: Sequence[Setting]
    measures: Array
    folds: int

    @property
    def best(self) -> int:
        """The position of the first setting with the least error."""
        errors = self.measures[:, 0]
        return int(np.argmax(errors <= np.nanmin(errors) + 1e-12))

    def table(self) -> pd.DataFrame:
        """A row for each setting, in rising order."""
        table = pd.DataFrame(self.measures, columns=MEASURES)
        table["chosen"] = table.index == self.best
        settings = pd.DataFrame(list(self.settings))
        return settings.join(table).set_index(list(settings)).sort_index()


@dataclass(frozen=True)
class Tuning:
    """For each option to tune, its candidates or "cv" for the usual ones, and the folds' seed."""

    candidates: Mapping[str, Candidates]
    seed: int = 0

    def __post_init__(self) -> None:
        check_whole("seed", self.seed, 0)

    def check(self, estimator: Estimator[Estimate]) -> None:
        """Refuse a candidate that the estimator would, since a shortcut may never show it one."""
        for option, given in self.candidates.items():
            for value in () if given == "cv" else given:
                replace(estimator, **{option: value})

    def run(
        self, estimator: Estimator[Estimate], selection: Selection | None, training: Training
    ) -> tuple[Estimator[Estimate], Trial]:
        """The estimator with the least validated error. Any selection is redone in each fold."""
        check_no_leak(training.schema, training.source, "Tuning")
        generator = np.random.default_rng(self.seed)
        sample, split = splits.deal_training(training, "Tuning", splits.USUAL_FOLDS, generator)
        settings = self._settings(estimator, selection, training, sample, split)
        if selection is None and estimator.ignores_rotation:
            training, sample = in_fewer_columns(training, sample)
        statistics = None if estimator.needs_rows else estimator.statistics
        folds = each_fold(training, sample, split, statistics)
        try_fold = partial(_try_fold, estimator.for_validation(), selection, settings)
        # The warnings of candidates are left out: the one that is chosen gives its own.
        outcomes, _ = in_parallel(try_fold, folds, "Tuning", split.count)
        trial = Trial(settings, _measures(outcomes), split.count)
        failures = [outcome.failure for outcome in outcomes if outcome.failure is not None]
        if failures:
            trial = self._without_failures(trial, failures[0])
        return replace(estimator, **trial.settings[trial.best]), trial

    def _settings(
        self,
        estimator: Estimator[Estimate],
        selection: Selection | None,
        training: Training,
        sample: Sample,
        split: splits.Split,
    ) -> list[Setting]:
        assert isinstance(estimator, Tunable)
        held_out = [np.bincount(sample.codes[rows], minlength=sample.k) for rows in split.members]
        counts = np.bincount(sample.codes, minlength=sample.k) - np.array(held_out)
        predictors = len(training.names)
        if selection is not None:
            predictors = len(selection.choose(training.moments_for_tests, training.schema.design))
        values = []
        for option, given in self.candidates.items():
            if given == "cv":
                given = estimator.usual_candidates(option, counts, predictors)
            values.append(estimator.simplest_first(option, given))
        combinations = itertools.product(*values)
        return [dict(zip(self.candidates, each, strict=True)) for each in combinations]

    def _without_failures(self, trial: Trial, cause: Note) -> Trial:
        """The usual candidates are those that fit. The user's own stay, with a warning."""
        failed = np.isnan(trial.measures[:, 0])
        if failed.all():
            raise UnavailableError(cause.after("Tuning could fit no candidate."))
        if all(given == "cv" for given in self.candidates.values()):
            settings = list(itertools.compress(trial.settings, ~failed))
            return Trial(settings, trial.measures[~failed], trial.folds)
        which = listing(trial.table().index[trial.table()["error"].isna()].tolist())
        note = cause.after(f"Tuning could not fit candidate {which}.")
        warn(InferenceWarning, note.problem_parts, note.remedy_parts)
        return trial


def tuning_of(options: Mapping[str, object], seed: int | None) -> Tuning | None:
    """The tuning that some arguments of `fit` ask for: by "cv", or by a list of candidates."""
    candidates: dict[str, Candidates] = {}
    for option, value in options.items():
        if isinstance(value, str) and value == "cv":
            candidates[option] = "cv"
        elif isinstance(value, list | tuple | range | np.ndarray | pd.Index | pd.Series):
            candidates[option] = _checked_candidates(option, value)
    return Tuning(candidates, 0 if seed is None else seed) if candidates else None


def _checked_candidates(option: str, values: object) -> tuple[float, ...]:
    numbers = np.asarray(values)
    if numbers.ndim != 1 or not numbers.size or numbers.dtype.kind not in "iuf":
        raise InputError(
            (Option(option), f" must list numbers to choose among, and not {values!r}."),
            ("Give at least one, or use ", Option(option, "cv"), "."),
        )
    return tuple(np.unique(numbers).tolist())


class _Outcome(NamedTuple):
    """One fold's weight, its sums of errors, log loss and squared error, and any first failure."""

    weight: float
    sums: Array
    failure: Note | None


def _try_fold(
    estimator: Estimator[Estimate],
    selection: Selection | None,
    settings: Sequence[Setting],
    fold: Fold,
) -> _Outcome:
    sums = np.full((len(settings), 3), np.nan)
    failures: list[Note] = []
    training = fold.training
    keep: Sequence[int] | slice = slice(None)
    if selection is not None:
        with fold.named_in_errors():
            keep = selection.choose(training.moments_for_tests, training.schema.design)
        paths = [Path(range(len(settings)), _alone(from_priors(training.prior)))]
    if keep:
        chosen = training if isinstance(keep, slice) else training.with_predictors(keep)
        paths = list(_paths(estimator, settings, chosen, failures.append))
    for path in paths:
        sums[list(path.positions)] = _losses(path, fold.held_out, keep)
    failure = failures[0].after(f"Without {fold.name}:") if failures else None
    return _Outcome(float(fold.held_out.frequencies.sum()), sums, failure)


def _alone(score: Scorer) -> PathScorer:
    return lambda block: score(block)[None]


def _paths(
    estimator: Estimator[Estimate],
    settings: Sequence[Setting],
    training: Training,
    failed: Callable[[Note], None],
) -> Iterator[Path]:
    """The estimator's shortcut, and then a plain fit of each setting that it leaves."""
    assert isinstance(estimator, Tunable)
    shortcut = estimator.path(training, settings)
    if shortcut is not None:
        yield shortcut
    for position in sorted(set(range(len(settings))) - set(shortcut.positions if shortcut else ())):
        candidate = replace(estimator, **settings[position])
        try:
            estimate = candidate.fit(training)
        except LDAStatsError as error:
            failed(error.note)
        else:
            yield Path([position], _alone(candidate.scorer(estimate, training.prior)))


def _losses(path: Path, rows: Sample, keep: Sequence[int] | slice) -> Array:
    """For each setting of a path, the sums of its errors, log loss and squared error."""
    sums = np.zeros(3)
    row_count, predictors = rows.x.shape
    weights = rows.frequencies
    for block in blocks(row_count, max(predictors, len(path.positions) * rows.k)):
        scores = path.score(rows.x[block][:, keep])
        codes = rows.codes[block]
        logs = log_posteriors(scores.reshape(-1, rows.k)).reshape(scores.shape)
        is_wrong = scores.argmax(axis=2) != codes
        log_loss = -logs[:, np.arange(len(codes)), codes]
        squares = ((np.exp(logs) - np.eye(rows.k)[codes]) ** 2).sum(axis=2)
        brier = squares / 2 if rows.k == 2 else squares
        sums = sums + (np.array([is_wrong, log_loss, brier]) @ weights[block]).T
    return sums


def _measures(outcomes: Sequence[_Outcome]) -> Array:
    """Settings x `MEASURES`. The standard error is from the spread of the error between folds."""
    weights = np.array([outcome.weight for outcome in outcomes])
    sums = np.array([outcome.sums for outcome in outcomes])
    error, log_loss, brier = sums.sum(axis=0).T / weights.sum()
    excess = (sums[:, :, 0] - np.outer(weights, error)) / weights.mean()
    standard_error = excess.std(axis=0, ddof=1) / np.sqrt(len(outcomes))
    return np.column_stack([error, standard_error, log_loss, brier])
