"""Scoring rows with a fitted model, and setting the scores beside the rows' actual classes."""

from collections.abc import Callable
from functools import cache, partial
from typing import cast

import numpy as np
import pandas as pd

from ldastats._core.linear import Scorer
from ldastats._core.rows import Array, map_blocks
from ldastats._data import assembly
from ldastats._data.alignment import Given
from ldastats._data.containers import ColumnLike, Label, TableLike, is_lazy
from ldastats._data.sample import Sample, Source
from ldastats.exceptions import InputError, Note, Option
from ldastats.fitting.capabilities import ScoringRule
from ldastats.fitting.marginal import Missing
from ldastats.fitting.outputs import PredictOptions, Which, baseline_of
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.training import TRAINING_TOTAL
from ldastats.fitting.typicality import Typicalities
from ldastats.inference import decisions
from ldastats.inference.confusion import (
    NEW_DATA,
    TRAINING,
    WEIGHTS_ARE_NOT_COUNTS,
    Confusion,
    count,
)
from ldastats.inference.diagnostics import GroupEffects, group_effects, needs_effects
from ldastats.inference.effective_rows import NEW_ROWS_LACK_GROUPS, has_fractional_weights
from ldastats.inference.evaluation import Evaluation, Score, ScoredRows

# These end the names of the totals that go with grouped counts.
EFFECTIVE_ROWS = " effective rows"
CLASS_EFFECTS = " group effects by class"


def score_rows(score: Scorer, outputs: int, sample: Sample) -> Array:
    """The scores of every row, a block at a time."""
    return map_blocks(score, sample.x, outputs)


def predict(
    record: FitRecord,
    exog: TableLike | None,
    which: Which,
    rule: ScoringRule | None = None,
    decision: decisions.Rule | None = None,
    missing: Missing = "propagate",
) -> pd.DataFrame | pd.Series:
    """Score new rows, or the training rows if `exog` is None. Dask rows give a lazy result."""
    request = PredictOptions(which, rule or record.rule(), decision or decisions.Rule(), missing)
    request.check(record)
    if exog is None:
        return record.training.source.map("predict() without exog", request.of_training(record))
    of_new = request.of_new(record)
    if is_lazy(exog):
        from ldastats._data.partitions import map_rows as lazily  # Dask is optional

        return lazily(exog, of_new)
    return of_new(exog)


def rows_with_classes(
    record: FitRecord,
    endog: ColumnLike | None,
    exog: TableLike | None,
    freq_weights: ColumnLike | str | None = None,
    groups: ColumnLike | str | None = None,
) -> Source:
    """New rows whose classes are known, or the training rows if none are given."""
    if exog is None and endog is not None:
        raise InputError(
            (Option("endog"), " was given without ", Option("exog"), "."),
            ("Pass both, or ", Option("exog"), " alone if it holds the response."),
        )
    if exog is None and (freq_weights is not None or groups is not None):
        option = Option("groups" if freq_weights is None else "freq_weights")
        raise InputError(
            (option, " is for new rows, and none were given."),
            ("Pass ", Option("endog"), " and ", Option("exog"), " too."),
        )
    if exog is None:
        return record.training.source
    given = Given(endog, exog, freq_weights, groups)
    if not is_lazy(exog):
        return assembly.labelled(record.schema, given)
    if groups is not None:
        raise InputError(
            (Option("groups"), " needs rows in memory."), "Call .compute() on the Dask data first."
        )
    from ldastats._data import partitions  # Dask is optional

    return partitions.Partitions(record.schema, None, partitions.split(given))


def evaluation(
    record: FitRecord,
    title: str,
    source: Source,
    score: Score,
    *,
    prior: Array | None = None,
    is_new: bool = False,
    notes: tuple[Note, ...] = (),
    areas: Callable[[], Array | None] | None = None,
    final: ScoredRows | None = None,
) -> Evaluation:
    """The evaluation of some scores of the rows in `source`."""
    return Evaluation(
        title,
        source,
        score,
        record.training.classes,
        record.prior if prior is None else prior,
        has_posteriors=record.capabilities.scoring.has_posteriors,
        is_new=is_new,
        notes=notes,
        baseline=baseline_of(record),
        prior_given=_is_given(record, prior),
        areas=areas,
        final=final,
    )


def final_scores(record: FitRecord) -> ScoredRows | None:
    """The model's scores of its own rows, if it could be given a cutoff that refits have chosen."""
    has_cutoffs = len(record.schema.classes) == 2 and record.capabilities.scoring.has_posteriors
    return evaluate(record).scored_rows if has_cutoffs else None


def _is_given(record: FitRecord, prior: Array | None) -> bool:
    """Whether the priors in use were chosen, and are not just the training rows' shares."""
    is_other = prior is not None and not np.array_equal(prior, record.prior)
    return record.training.prior_given or is_other


def evaluate(
    record: FitRecord, source: Source | None = None, rule: ScoringRule | None = None
) -> Evaluation:
    """The model's own predictions for the rows in `source`, or for the training rows."""
    rule = rule or record.rule()
    scorer = record.capabilities.scoring.class_scores(rule)
    score = partial(score_rows, scorer, len(record.schema.classes))
    if source is not None and source is not record.training.source:
        notes = _notes_on_new_rows(record, source)
        return evaluation(
            record, NEW_DATA, source, score, prior=rule.prior, is_new=True, notes=notes
        )
    return evaluation(record, TRAINING, record.training.source, score, prior=rule.prior)


def _notes_on_new_rows(record: FitRecord, source: Source) -> tuple[Note, ...]:
    """The new rows of a model that has groups need their own, if they are to have intervals."""
    has_groups = isinstance(source, Sample) and source.groups is not None
    if not has_groups and record.schema.grouping is not None:
        return (NEW_ROWS_LACK_GROUPS,)
    counts_once = not has_groups and isinstance(source, Sample) and has_fractional_weights(source)
    return (WEIGHTS_ARE_NOT_COUNTS,) if counts_once else ()


def _typical_decisions(
    scorer: Scorer,
    typicalities: Callable[[Sample], Array],
    decision: decisions.Rule,
    sample: Sample,
) -> Array:
    codes = decision.decide(score_rows(scorer, sample.k, sample))
    return decision.without_atypical(codes, typicalities(sample))


def _count_typical(
    scorer: Scorer,
    typicalities: Callable[[Sample], Array],
    decision: decisions.Rule,
    sample: Sample,
) -> Array:
    """The cells of the confusion table, and then the rows that were dropped."""
    codes = _typical_decisions(scorer, typicalities, decision, sample)
    return np.append(count(sample.codes, codes, sample.weights, sample.k), len(sample.dropped))


def confusion_of_typical(
    record: FitRecord,
    source: Source,
    rule: ScoringRule,
    decision: decisions.Rule,
    positive: Label | None,
) -> Confusion:
    """The confusion table under a decision that abstains on typicality.

    An `Evaluation` cannot give it, since that keeps the rows' scores and not their predictors.
    """
    is_new = source is not record.training.source
    assert decision.min_typicality is not None
    screen = Typicalities.for_level(record, rule, decision.min_typicality)
    typicalities = screen.of_new_sample if is_new else screen.for_training(record)
    scorer = record.capabilities.scoring.class_scores(rule)
    totals = source.total(
        "A confusion table", partial(_count_typical, scorer, typicalities, decision)
    )
    classes = record.training.classes
    effects = None
    if isinstance(source, Sample) and needs_effects(source):
        decided = _typical_decisions(scorer, typicalities, decision, source)
        effects = group_effects(source, [decided])
    return Confusion(
        NEW_DATA if is_new else TRAINING,
        totals[:-1].reshape(len(classes), -1),
        classes,
        rule.prior,
        decision,
        int(totals[-1]) if is_new else 0,
        _notes_on_new_rows(record, source) if is_new else (),
        prior_given=_is_given(record, rule.prior),
        group_effects=effects,
        baseline=baseline_of(record),
        positive=positive,
    )


def kept_confusion(
    record: FitRecord,
    title: str,
    total: str,
    evaluate_rows: Callable[[], Evaluation],
    notes: tuple[Note, ...] = (),
    positive: Label | None = None,
) -> Confusion:
    """A confusion table whose counts are kept as a `total`, so that a saved model has it too."""
    rule = decisions.Rule()
    confusion = cache(lambda: evaluate_rows().confusion())
    counts = record.totals.get(total, lambda: confusion().counts)

    def computed_effects() -> GroupEffects:
        return cast(GroupEffects, confusion().group_effects)

    effects = None
    can_weigh = (
        isinstance(record.candidates.source, Sample)
        or total + EFFECTIVE_ROWS in record.totals.known
    )
    if record.schema.grouping is not None or (WEIGHTS_ARE_NOT_COUNTS in notes and can_weigh):
        effects = GroupEffects.from_arrays(
            record.totals.get(
                total + EFFECTIVE_ROWS, lambda: np.array(computed_effects().accuracy)
            ),
            record.totals.get(total + CLASS_EFFECTS, lambda: computed_effects().by_class()),
        )
    return Confusion(
        title,
        counts,
        record.training.classes,
        record.prior,
        rule,
        notes=notes,
        prior_given=record.training.prior_given,
        group_effects=effects,
        baseline=baseline_of(record),
        positive=positive,
    )


def training_confusion(record: FitRecord, positive: Label | None = None) -> Confusion:
    """The confusion table of the training rows."""
    return kept_confusion(
        record, TRAINING, TRAINING_TOTAL, partial(evaluate, record), positive=positive
    )
