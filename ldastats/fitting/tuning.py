"""Choosing options by cross-validation, as a step that a procedure can replay."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple, TypeAlias, cast

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core.linear import Scorer
from ldastats._core.paths import PathScorer
from ldastats._core.rows import Array, blocks
from ldastats._data.leakage import check_no_leak
from ldastats._data.sample import Sample
from ldastats._messages import PERMUTATION_TEST, listing, warn_of
from ldastats._progress import in_parallel
from ldastats.exceptions import (
    InferenceWarning,
    InputError,
    LDAStatsError,
    Note,
    Option,
    UnavailableError,
)
from ldastats.fitting import folds
from ldastats.fitting.estimator import Estimate, Estimator, Path
from ldastats.fitting.folds import Fold, each_fold, in_fewer_columns
from ldastats.fitting.options import Declaration, Setting, Value, declarations
from ldastats.fitting.selection import Kept, Selection, from_priors
from ldastats.fitting.training import Training
from ldastats.inference.decisions import losses

Candidates: TypeAlias = Literal["cv"] | tuple[Value, ...]

_NUMBERS = ("integer", "floating", "mixed-integer-float")
MEASURES = ("error", "std err", "log loss", "brier")
TUNED = Note(
    "There are no standard errors or joint p-values: the model was tuned on the same rows.",
    ("Use ", PERMUTATION_TEST, " for tests."),
)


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

    def variants(self, estimator: Estimator[Estimate]) -> list[Estimator[Estimate]]:
        """The estimator with each candidate in turn, which checks any that a shortcut would not."""
        declared = declarations(estimator)
        return [
            replace(estimator, **{option: value})
            for option, given in self.candidates.items()
            for value in (declared[option].candidates if given == "cv" else given)
        ]

    def run(
        self, estimator: Estimator[Estimate], selection: Selection | None, training: Training
    ) -> tuple[Estimator[Estimate], Trial]:
        """The estimator with the least validated error. Any selection is redone in each fold."""
        check_no_leak(training.schema, training.source, "Tuning")
        generator = np.random.default_rng(self.seed)
        sample, split = folds.deal_training(training, "Tuning", folds.USUAL_FOLDS, generator)
        settings = self._settings(estimator, selection, training, sample, split)
        variants = self.variants(estimator)
        if selection is None and all(each.ignores_rotation for each in variants):
            training, sample = in_fewer_columns(training, sample)
        statistics = None if any(each.needs_rows for each in variants) else estimator.statistics
        every_fold = each_fold(training, sample, split, statistics)
        try_fold = partial(_try_fold, estimator.for_validation(), selection, settings)
        # The warnings of candidates are left out: the one that is chosen gives its own.
        outcomes, _ = in_parallel(try_fold, every_fold, "Tuning", split.count)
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
        split: folds.Split,
    ) -> list[Setting]:
        held_out = [np.bincount(sample.codes[rows], minlength=sample.k) for rows in split.members]
        counts = np.bincount(sample.codes, minlength=sample.k) - np.array(held_out)
        kept = Kept.by(selection, training)
        declared = declarations(estimator)
        values = []
        for option, given in self.candidates.items():
            tried = (
                estimator.usual_candidates(option, kept.training, counts)
                if given == "cv"
                else given
            )
            values.append(declared[option].simplest_first(tried))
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
        warn_of(InferenceWarning, note)
        return trial


def planned(
    kind: type[Estimator[Estimate]], arguments: Mapping[str, object]
) -> tuple[Estimator[Estimate], Tuning | None]:
    """Part the arguments of a `fit` into an estimator and any tuning.

    Until tuning chooses, an option holds its simplest candidate, so that any clash with the other
    options is found. `seed` is for the tuning, and for an estimator that draws at random.
    """
    declared = declarations(kind)
    unknown = sorted(arguments.keys() - declared.keys() - {"seed"})
    if unknown:
        raise InputError(
            f"This model has no option {listing(unknown)}.",
            f"Its options are {listing(declared, 20)}." if declared else "Leave it out.",
        )
    options: dict[str, object] = {
        name: "cv" for name, each in declared.items() if each.is_tuned_by_default
    }
    options |= {name: value for name, value in arguments.items() if name != "seed"}
    seed = cast("int | None", arguments.get("seed"))
    tuning = tuning_of(kind, options, seed)
    for name, given in tuning.candidates.items() if tuning else ():
        values = declared[name].candidates if given == "cv" else given
        options[name] = declared[name].simplest_first(values)[0]
    try:
        estimator = kind(**options)
    except TypeError:  # the estimator's own checks come first, but may trip over a wrong type
        _check_types(declared, options)
        raise
    _check_types(declared, options)
    if seed is not None and (tuning is None or estimator.draws_at_random):
        if "seed" not in declared:
            raise InputError((Option("seed"), " applies only with tuning."), "Leave it out.")
        estimator = replace(estimator, seed=seed)  # type: ignore[call-arg]
    if tuning is not None:
        tuning.variants(estimator)
    return estimator, tuning


def _check_types(declared: Mapping[str, Declaration], options: Mapping[str, object]) -> None:
    for name, value in options.items():
        declared[name].check_type(value)


def tuning_of(
    kind: type[Estimator], options: Mapping[str, object], seed: int | None
) -> Tuning | None:
    """The tuning that some options ask for: by "cv", or by a list of candidates."""
    candidates: dict[str, Candidates] = {}
    for name, declared in declarations(kind).items():
        value = options.get(name) if declared.tunable else None
        if isinstance(value, list | tuple | range | np.ndarray | pd.Index | pd.Series):
            candidates[name] = _checked_candidates(name, value)
        elif isinstance(value, str) and value == "cv":
            if not declared.candidates:
                problem = (Option(name), " has no usual candidates to choose among.")
                raise InputError(problem, "List those to try.")
            candidates[name] = "cv"
    return Tuning(candidates, 0 if seed is None else seed) if candidates else None


def _checked_candidates(option: str, values: Iterable[object]) -> tuple[Value, ...]:
    """Numbers in rising order, or else texts or flags in their own."""
    kind = pd.api.types.infer_dtype(np.asarray(values, object), skipna=False)
    if np.ndim(np.asarray(values, object)) != 1 or kind not in (*_NUMBERS, "string", "boolean"):
        raise InputError(
            (Option(option), f" must list values of one kind to choose among, and not {values!r}."),
            ("Give at least one, or use ", Option(option, "cv"), "."),
        )
    listed = np.asarray(values).tolist()
    return tuple(sorted(set(listed)) if kind in _NUMBERS else dict.fromkeys(listed))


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
    with fold.named_in_errors():
        kept = Kept.by(selection, fold.training)
    paths = [Path(range(len(settings)), _alone(from_priors(fold.training.prior)))]
    if not kept.is_empty:
        paths = list(_paths(estimator, settings, kept.training, failures.append))
    for positions, score in paths:
        sums[list(positions)] = _losses(Path(positions, kept.scorer(score)), fold.held_out)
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


def _losses(path: Path, rows: Sample) -> Array:
    """For each setting of a path, the sums of its errors, log loss and squared error."""
    sums = np.zeros(3)
    row_count, predictors = rows.x.shape
    weights = rows.frequencies
    for block in blocks(row_count, max(predictors, len(path.positions) * rows.k)):
        scores = path.score(rows.x[block])
        codes = rows.codes[block]
        is_wrong = scores.argmax(axis=2) != codes
        of_rows = losses(scores.reshape(-1, rows.k), np.tile(codes, len(scores)))
        log_loss, brier = (each.reshape(is_wrong.shape) for each in of_rows)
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
