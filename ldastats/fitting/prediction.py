"""Scoring rows with a fitted model, and setting the scores beside the rows' actual classes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from ldastats._checks import check_choice
from ldastats._core.linear import Scorer
from ldastats._core.rows import Array, Rows, map_rows
from ldastats._data import assembly, intake
from ldastats._data.alignment import Given
from ldastats._data.containers import ColumnLike, TableLike, is_lazy
from ldastats._data.design import Design
from ldastats._data.frames import name_row
from ldastats._data.sample import Sample, Source
from ldastats.exceptions import InputError, Note, Option
from ldastats.fitting.capabilities import ScoringRule, need
from ldastats.fitting.procedure import FitRecord
from ldastats.inference import decisions
from ldastats.inference.confusion import Confusion
from ldastats.inference.effective_rows import EffectiveRows
from ldastats.inference.evaluation import Evaluation, Score, no_posteriors

Which: TypeAlias = Literal["posterior", "log_posterior", "class", "log_odds", "scores", "canonical"]

EFFECTIVE_ROWS = " effective rows"  # ends the name of the total that goes with grouped counts

_NEW_ROWS_AS_INDEPENDENT = Note(
    "The interval of accuracy treats the new rows as independent. If they come in groups, as the "
    "training rows do, it is too narrow."
)


def score_rows(score: Scorer, outputs: int, sample: Sample) -> Array:
    """The scores of every row, a block at a time."""
    x = sample.x
    return map_rows(lambda rows: score(x[rows]), len(sample.codes), outputs, x.shape[1])


def _unchanged(scores: Array) -> Array:
    return scores


def _against(baseline: int, scores: Array) -> Array:
    return np.delete(scores, baseline, axis=1) - scores[:, [baseline]]


def _decided(rule: decisions.Rule, scores: Array) -> Array:
    return rule.decide(scores)[:, None]


@dataclass(frozen=True)
class _Predictor:
    """Scores rows, finishes the scores into what was asked for, and labels them."""

    design: Design
    score: Scorer
    finish: Callable[[Array], Array]
    columns: pd.Index
    gives_class: bool = False

    def on_training(self, sample: Sample) -> pd.DataFrame | pd.Series:
        return self._labelled(self._finished(sample.x)[0], sample.index)

    def on_new(self, rows: TableLike) -> pd.DataFrame | pd.Series:
        frame = self.design.frame(rows)
        x = self.design.matrix(frame)
        values, unscored = self._finished(x)
        check_scored(unscored, x, frame, self.design)
        return self._labelled(values, frame.index)

    def _finished(self, x: Rows) -> tuple[Array, Array]:
        """The finished scores of every row, and marks of the rows whose scores are not numbers."""
        unscored = np.zeros(x.shape[0], bool)

        def compute(rows: slice) -> Array:
            scores = self.score(x[rows])
            best = scores.max(axis=1, initial=-np.inf if scores.size else 0)
            unscored[rows] = ~np.isfinite(best)
            scores[unscored[rows]] = np.nan
            return self.finish(scores)

        outputs = 1 if self.gives_class else len(self.columns)
        return map_rows(compute, x.shape[0], outputs, x.shape[1]), unscored

    def _labelled(self, values: Array, index: pd.Index) -> pd.DataFrame | pd.Series:
        if self.gives_class:
            return decisions.labels_of(values[:, 0].astype(np.intp), self.columns, index)
        return pd.DataFrame(values, index, self.columns, copy=False)


def check_scored(unscored: Array, x: Rows, frame: pd.DataFrame, design: Design) -> None:
    """Only a missing input may give a missing prediction."""
    rows = np.flatnonzero(unscored)
    if len(rows):
        rows = rows[frame.iloc[rows].notna().all(axis=1).to_numpy()]
    if not len(rows):
        return
    values = x[rows[:1]][0]
    worst = int(np.argmax(np.where(np.isfinite(values), np.abs(values), np.inf)))
    name = design.names[worst]
    if not np.isfinite(values[worst]):
        raise intake.not_finite(name, values[worst], frame.index, rows[0])
    raise InputError(
        f"Column {name!r} is too large to score at {name_row(frame.index, rows[0])}.",
        "Correct it.",
        column=name,
        row=frame.index[rows[0]],
    )


def _predictor(
    record: FitRecord, which: Which, rule: ScoringRule, decision: decisions.Rule
) -> _Predictor:
    check_choice("which", which, get_args(Which))
    scoring = record.capabilities.scoring
    if decision.description and which != "class":
        options = (Option("costs"), ", ", Option("threshold"), " and ", Option("abstain"))
        raise InputError(
            (*options, " apply only where a class is chosen."),
            ("Add ", Option("which", "class"), "."),
        )
    if not scoring.has_posteriors and (decision.description or which not in ("class", "scores")):
        raise no_posteriors()
    design = record.schema.design
    classes = record.training.classes
    if which == "scores":
        own_scores, columns = scoring.own_scores(rule)
        return _Predictor(design, own_scores, _unchanged, columns)
    if which == "canonical":
        canonical = need(record.capabilities.canonical, "canonical scores: only LDA has them")
        canonical_scores, columns = canonical.scores(rule.dimen)
        return _Predictor(design, canonical_scores, _unchanged, columns)
    score = scoring.class_scores(rule)
    if which == "class":
        return _Predictor(design, score, partial(_decided, decision), classes, gives_class=True)
    if which == "log_odds":
        log_odds = record.capabilities.log_odds
        baseline = 0 if log_odds is None else log_odds.baseline
        return _Predictor(design, score, partial(_against, baseline), classes.delete(baseline))
    finish = decisions.posteriors if which == "posterior" else decisions.log_posteriors
    return _Predictor(design, score, finish, classes)


def predict(
    record: FitRecord,
    exog: TableLike | None,
    which: Which,
    rule: ScoringRule | None = None,
    decision: decisions.Rule | None = None,
) -> pd.DataFrame | pd.Series:
    """Score new rows, or the training rows if `exog` is None. Dask rows give a lazy result."""
    predictor = _predictor(record, which, rule or record.rule(), decision or decisions.Rule())
    if exog is None:
        return record.training.source.map("predict() without exog", predictor.on_training)
    if is_lazy(exog):
        from ldastats._data.partitions import map_rows as lazily  # Dask is optional

        return lazily(exog, predictor.on_new)
    return predictor.on_new(exog)


def rows_with_classes(
    record: FitRecord,
    endog: ColumnLike | None,
    exog: TableLike | None,
    freq_weights: ColumnLike | str | None = None,
) -> Source:
    """New rows whose classes are known, or the training rows if none are given."""
    if exog is None and endog is not None:
        raise InputError(
            (Option("endog"), " was given without ", Option("exog"), "."),
            ("Pass both, or ", Option("exog"), " alone if it holds the response."),
        )
    if exog is None and freq_weights is not None:
        raise InputError(
            (Option("freq_weights"), " is for new rows, and none were given."),
            ("Pass ", Option("endog"), " and ", Option("exog"), " too."),
        )
    if exog is None:
        return record.training.source
    given = Given(endog, exog, freq_weights)
    if not is_lazy(exog):
        return assembly.labelled(record.schema, given)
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
    )


def evaluate(
    record: FitRecord, source: Source | None = None, rule: ScoringRule | None = None
) -> Evaluation:
    """The model's own predictions for the rows in `source`, or for the training rows."""
    rule = rule or record.rule()
    scorer = record.capabilities.scoring.class_scores(rule)
    score = partial(score_rows, scorer, len(record.schema.classes))
    if source is not None and source is not record.training.source:
        notes = () if record.schema.grouping is None else (_NEW_ROWS_AS_INDEPENDENT,)
        return evaluation(
            record, "New data", source, score, prior=rule.prior, is_new=True, notes=notes
        )
    return evaluation(record, "Training", record.training.source, score, prior=rule.prior)


def kept_confusion(
    record: FitRecord,
    title: str,
    total: str,
    evaluate_rows: Callable[[], Evaluation],
    notes: tuple[Note, ...] = (),
) -> Confusion:
    """A confusion table whose counts are kept as a `total`, so that a saved model has it too."""
    rule = decisions.Rule()
    confusion = cache(lambda: evaluate_rows().confusion())
    counts = record.totals.get(total, lambda: confusion().counts)
    worth = None
    if record.schema.grouping is not None:
        kept = record.totals.get(
            total + EFFECTIVE_ROWS, lambda: np.array(confusion().effective_rows)
        )
        worth = EffectiveRows(*kept.tolist())
    classes = record.training.classes
    return Confusion(title, counts, classes, record.prior, rule, notes=notes, effective_rows=worth)


def training_confusion(record: FitRecord) -> Confusion:
    """The confusion table of the training rows."""
    return kept_confusion(record, "Training", "training", partial(evaluate, record))
