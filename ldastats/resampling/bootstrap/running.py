"""Replaying the whole procedure on each resample, and gathering what the resamples give."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core.rows import Array
from ldastats._data.groups import Groups
from ldastats._data.sample import Sample
from ldastats._messages import KFOLD, USE_LDA, collected_warnings, listing, warn, warn_of
from ldastats._progress import check_jobs, in_parallel, progress
from ldastats.exceptions import (
    InferenceWarning,
    LDAStatsError,
    Note,
    Option,
    SeparationWarning,
    UnavailableError,
)
from ldastats.fitting.capabilities import Capabilities
from ldastats.fitting.folds import each_group
from ldastats.fitting.prediction import score_rows
from ldastats.fitting.procedure import FitRecord, Procedure, from_priors
from ldastats.fitting.training import Training
from ldastats.resampling.bootstrap import measures
from ldastats.resampling.bootstrap.coefficients import (
    Coefficients,
    Layout,
    layout_of,
)
from ldastats.resampling.bootstrap.measures import ScoreSums
from ldastats.resampling.bootstrap.percentiles import Extremes
from ldastats.resampling.bootstrap.results import Bootstrap, Correction, Findings
from ldastats.resampling.held_out import caveats, check_replayable

_MOST_FAILED_SHARE = 0.1
_MOST_GROWTH = 2
_MOST_VALUES_IN_A_ROUND = 2**22
_FEWEST_IN_A_ROUND = 16


@dataclass(frozen=True)
class Resampler:
    """Draws the units of `sample`, which are its groups or else its rows.

    Each of `strata` lists some units, and keeps its size. A unit stands for `copies` equal ones,
    as a row with a frequency weight does. `description` is for the summary.
    """

    sample: Sample
    units: Groups
    copies: Array
    strata: list[Array]
    description: str

    def draw(self, seed: int, number: int) -> Array:
        """How often each unit is in one resample. No other resample affects it."""
        generator = np.random.default_rng([seed, number])
        times_drawn = np.zeros(self.units.count)
        for members in self.strata:
            copies = self.copies[members]
            size = copies.sum()
            times_drawn[members] = generator.multinomial(int(size), copies / size)
        return times_drawn

    def in_bag(self, times_drawn: Array) -> Sample:
        """The resample, as weights on distinct rows.

        It always has groups, so that the folds of any tuning keep a unit's copies together.
        """
        sample = replace(self._filled_for(times_drawn), groups=self.units)
        return self._weighted(sample, times_drawn)

    def out_of_bag(self, times_drawn: Array) -> Sample:
        """The rows that were not drawn."""
        # Of a unit's equal copies, this many are expected to have been missed by all its draws.
        missed = self.copies * (1 - 1 / self.copies) ** times_drawn
        return self._weighted(replace(self._filled_for(times_drawn), groups=None), missed)

    def _filled_for(self, times_drawn: Array) -> Sample:
        if self.sample.gaps is None:
            return self.sample
        return self.sample.refilled(self._weights(times_drawn))

    def _weights(self, times: Array) -> Array:
        """Each row's weight, if the units occur some `times`. A group's rows keep their own."""
        sample = self.sample
        return times if sample.groups is None else times[self.units.codes] * sample.frequencies

    def _weighted(self, sample: Sample, times: Array) -> Sample:
        """The rows of the units that occur some `times`."""
        weights = self._weights(times)
        positions = np.flatnonzero(weights)
        return replace(sample.rows(positions), weights=weights[positions])


def resampler_for(training: Training) -> Resampler:
    """Resample whole groups if the model has them, and otherwise the rows of each class."""
    given = training.source.sample("The bootstrap")
    # The columns are gathered once, and workers are sent nothing that they do not need.
    sample = replace(given, x=given.x[:], probe=None, raw=None, statistics=None)
    if sample.groups is None:
        return _of_rows(sample, training)
    each_group(sample, training.classes)  # refuses a class that is in one group alone
    return _of_groups(sample, sample.groups)


def _of_rows(sample: Sample, training: Training) -> Resampler:
    if not training.schema.whole_weights:
        weights = Option("freq_weights")
        raise UnavailableError(("The bootstrap draws whole rows, so ", weights, " must be whole."))
    lone = training.classes[sample.counts < 2]
    if len(lone):
        raise UnavailableError(
            f"Class {listing(lone)} has one row, which every resample would hold.",
            "The bootstrap needs at least two rows of each class: add one, or leave the class out.",
        )
    rows = Groups(np.arange(len(sample.codes)), sample.index.to_flat_index().rename("row"))
    strata = [np.flatnonzero(sample.codes == code) for code in range(sample.k)]
    return Resampler(sample, rows, sample.frequencies, strata, "rows, by class")


def _of_groups(sample: Sample, groups: Groups) -> Resampler:
    has_class = groups.class_counts(sample.codes, sample.k) > 0
    copies = np.ones(groups.count)
    if (has_class.sum(axis=1) > 1).any():
        return Resampler(sample, groups, copies, [np.arange(groups.count)], "groups")
    strata = [np.flatnonzero(column) for column in has_class.T]
    return Resampler(sample, groups, copies, strata, "groups, by class")


@dataclass(frozen=True)
class Outcome:
    """What one resample gave. `kept` is the predictors that it selected, if it selects."""

    out_of_bag: ScoreSums
    coefficients: Coefficients
    kept: list[int]
    has_no_maximum: bool
    notes: list[Note]


@dataclass(frozen=True)
class Failure:
    """Why a resample has no model, and how the priors alone do on the rows that it left out."""

    cause: Note
    out_of_bag: ScoreSums


@dataclass(frozen=True)
class Replay:
    """Takes the number of a resample to what it gave."""

    procedure: Procedure
    candidates: Training
    resampler: Resampler
    layout: Layout
    has_posteriors: bool
    seed: int

    def __call__(self, number: int) -> Outcome | Failure:
        times_drawn = self.resampler.draw(self.seed, number)
        try:
            return self._outcome(times_drawn)
        except LDAStatsError as error:
            cause = error.note
        except np.linalg.LinAlgError as error:  # from a model outside the package
            cause = Note(f"The model's linear algebra failed ({error}).")
        # The hardest resamples are those that fail, so leaving them out would flatter the model.
        left_out = self.resampler.out_of_bag(times_drawn)
        scores = score_rows(from_priors(self.candidates.prior), left_out.k, left_out)
        return Failure(cause, measures.tally(scores, left_out, has_posteriors=self.has_posteriors))

    def _outcome(self, times_drawn: Array) -> Outcome:
        rows = self.resampler.in_bag(times_drawn)
        if not rows.counts.all():
            lost = self.candidates.classes[rows.counts == 0]
            raise UnavailableError(
                f"No group that was drawn has class {listing(lost)}.",
                "Add groups that have it, or leave the class out.",
            )
        if self.layout.axes:  # the fit and the loadings then share one pass over the rows
            rows = rows.with_statistics()
        resample = self.candidates.on_rows(rows)
        with collected_warnings() as notes:
            refit = self.procedure.refit(resample)
        score = from_priors(resample.prior) if refit is None else refit.scorer()
        left_out = self.resampler.out_of_bag(times_drawn)
        scores = score_rows(score, left_out.k, left_out)
        if not np.isfinite(scores.max(axis=1)).all():
            raise UnavailableError("The model gave scores that are not numbers.")
        is_unbounded = refit is not None and refit.capabilities.has_no_maximum
        return Outcome(
            measures.tally(scores, left_out, has_posteriors=self.has_posteriors),
            self.layout.read(refit, resample),
            kept=[] if refit is None else _in_use(refit.capabilities, refit.kept.positions) or [],
            has_no_maximum=is_unbounded,
            # Separation is counted, and warned of once.
            notes=[
                note for note in notes if not (is_unbounded and note.category is SeparationWarning)
            ],
        )


def _in_use(parts: Capabilities, selected: list[int] | None) -> list[int] | None:
    """The positions of the candidates that a model keeps, if it or a selection drops any."""
    markers = parts.markers
    if markers is None or not markers.is_sparse:
        return selected
    own = np.flatnonzero(markers.sizes).tolist()
    return own if selected is None else [selected[place] for place in own]


class Gathered:
    """Running totals of the outcomes, so that none need be kept."""

    def __init__(self, layout: Layout, candidates: int, resamples: int) -> None:
        self.resamples = resamples
        self.fitted = 0
        self.failures: list[Note] = []
        self.out_of_bag: ScoreSums | None = None
        self.extremes = {
            name: Extremes(len(estimate), resamples) for name, estimate in layout.estimates.items()
        }
        self.times_selected = np.zeros(candidates)
        self.reordered = 0
        self.growths: list[float] = []
        self.without_maximum = 0
        self.notes: dict[Note, None] = {}

    def add(self, outcome: Outcome | Failure) -> None:
        """Count one resample, and refuse to go on once too many have failed."""
        tally = outcome.out_of_bag
        self.out_of_bag = tally if self.out_of_bag is None else self.out_of_bag + tally
        if isinstance(outcome, Failure):
            self.failures.append(outcome.cause)
            self._check_failures()
            return
        self.fitted += 1
        for name, values in outcome.coefficients.values.items():
            self.extremes[name].add(values)
        self.times_selected[outcome.kept] += 1
        self.reordered += outcome.coefficients.is_reordered
        self.growths.append(outcome.coefficients.growth)
        self.without_maximum += outcome.has_no_maximum
        self.notes |= dict.fromkeys(outcome.notes)

    def _check_failures(self) -> None:
        failed = len(self.failures)
        if failed > _MOST_FAILED_SHARE * self.resamples:
            opening = (
                f"{failed:,} of the first {failed + self.fitted:,} resamples could not be fitted, "
                "so the others would mislead. A resample has only about 63% of the distinct rows "
                "or groups. In the first that failed:"
            )
            raise UnavailableError(self.failures[0].after(opening))

    def warn_of_losses(self) -> list[Note]:
        """Warn of the resamples that had no model, or no finite one."""
        notes = []
        if self.failures:
            cause = self.failures[0].after(
                f"{len(self.failures):,} of {self.resamples:,} resamples could not be fitted. "
                "Each predicts from the priors alone, and counts as beyond both limits of every "
                "interval. In the first:"
            )
            notes.append(warn_of(InferenceWarning, cause))
        if self.without_maximum:
            problem = (
                f"In {self.without_maximum:,} of {self.fitted:,} resamples no maximum of the "
                "likelihood was found. Where the predictors separate the classes, a coefficient "
                "that grows for ever counts as infinite, and the log loss is arbitrarily large."
            )
            notes.append(warn(SeparationWarning, problem, USE_LDA))
        return notes


def _warn_of_overselection(record: FitRecord, gathered: Gathered) -> list[Note]:
    """Warn if the models of the resamples are much larger than the one that they stand for."""
    in_model = len(record.training.names)
    on_average = gathered.times_selected.sum() / gathered.fitted
    if record.procedure.selection is None or on_average <= _MOST_GROWTH * in_model + 1:
        return []
    problem = (
        f"A resample selects {on_average:.0f} predictors on average, and the model has {in_model}: "
        "repeated rows make noise look significant. So the corrected measures are pessimistic, "
        "and the intervals too wide."
    )
    remedy = (
        "Take the error from ",
        KFOLD,
        ", or set ",
        Option("max_steps"),
        ".",
    )
    return [warn(InferenceWarning, problem, remedy)]


def _counted(numbers: range, advance: Callable[[int], object]) -> Iterator[int]:
    for number in numbers:
        yield number
        advance(1)


def _gather(replay: Replay, resamples: int, n_jobs: int | None) -> Gathered:
    """Run the resamples in rounds, so that only one round's coefficients are held at once."""
    classes, candidates = replay.candidates.shape
    gathered = Gathered(replay.layout, candidates, resamples)
    values_in_each = classes**2 + sum(map(len, replay.layout.estimates.values()))
    round_size = max(_MOST_VALUES_IN_A_ROUND // values_in_each, _FEWEST_IN_A_ROUND)
    with progress("Bootstrap", resamples) as advance:
        for start in range(0, resamples, round_size):
            numbers = range(start, min(start + round_size, resamples))
            outcomes, _ = in_parallel(
                replay, _counted(numbers, advance), "Bootstrap", len(numbers), n_jobs
            )
            for outcome in outcomes:
                gathered.add(outcome)
    for extremes in gathered.extremes.values():
        extremes.finish()
    return gathered


def _measure_table(record: FitRecord, out_of_bag: ScoreSums | None) -> pd.DataFrame:
    assert out_of_bag is not None
    unmeasured = record.training.classes[out_of_bag.area_counts == 0]
    if len(unmeasured):
        raise UnavailableError(
            f"No resample left out rows both of class {listing(unmeasured)} and of another.",
            ("Raise ", Option("resamples"), "."),
        )
    scoring = record.capabilities.scoring
    sample = record.training.source.sample("The bootstrap")
    scores = score_rows(scoring.class_scores(record.rule()), sample.k, sample)
    apparent = measures.tally(scores, sample, has_posteriors=scoring.has_posteriors)
    uninformed = measures.uninformed_tally(scores, sample, has_posteriors=scoring.has_posteriors)
    return measures.measure_table(apparent, out_of_bag, uninformed)


def _blind_terms(record: FitRecord) -> tuple[str, ...]:
    log_odds = record.capabilities.log_odds
    if log_odds is None or log_odds.is_blind is None:
        return ()
    return tuple(log_odds.terms[log_odds.is_blind.any(axis=1)])


def _correction(record: FitRecord, layout: Layout, gathered: Gathered) -> Correction:
    schema, log_odds = record.schema, record.capabilities.log_odds
    units = schema.counts.min() if schema.grouping is None else schema.grouping.effective
    growths = np.array(gathered.growths)[np.isfinite(gathered.growths)]
    # After selection, shrinkage or PCA there is no true coefficient for the estimates to outgrow.
    if log_odds is None or isinstance(log_odds.uncertainty, Note) or not len(growths):
        return Correction(units)
    from_priors = np.zeros((len(log_odds.others), len(log_odds.terms)))
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(record.prior)
        from_priors[:, 0] = np.nan_to_num(np.delete(logs - logs[layout.baseline], layout.baseline))
    return Correction(units, max(float(np.median(growths)), 1), from_priors.ravel())


def bootstrap(record: FitRecord, resamples: int, seed: int, n_jobs: int | None) -> Bootstrap:
    """Replay the procedure on resamples of the training rows, with the priors held fixed."""
    check_whole("resamples", resamples, 2)
    check_whole("seed", seed, 0)
    check_jobs(n_jobs)
    check_replayable(record, "The bootstrap")
    resampler = resampler_for(record.candidates)
    candidates = replace(record.candidates, source=resampler.sample)
    layout = layout_of(record)
    has_posteriors = record.capabilities.scoring.has_posteriors
    replay = Replay(record.procedure, candidates, resampler, layout, has_posteriors, int(seed))
    gathered = _gather(replay, int(resamples), n_jobs)
    table = _measure_table(record, gathered.out_of_bag)
    notes = (
        *gathered.warn_of_losses(),
        *_warn_of_overselection(record, gathered),
        *caveats(record, gathered.notes, "a resample"),
    )
    own = _in_use(record.capabilities, None)
    selects = record.procedure.selection is not None or own is not None
    shares = gathered.times_selected / gathered.fitted if selects else 1.0
    in_model = record.training.names if own is None else record.training.names[own]
    findings = Findings(
        response=record.schema.response.name,
        drawn=resampler.description,
        grouping=record.schema.grouping,
        estimates=layout.estimates,
        extremes=gathered.extremes,
        lacking=layout.lacking,
        reordered=gathered.reordered,
        in_model=in_model if selects else None,
        correction=_correction(record, layout, gathered),
        blind=_blind_terms(record),
    )
    return Bootstrap(
        measures=table,
        selected=pd.Series(shares, candidates.names, name="selected"),
        resamples=int(resamples),
        failed=len(gathered.failures),
        seed=int(seed),
        notes=notes,
        findings=findings,
    )
