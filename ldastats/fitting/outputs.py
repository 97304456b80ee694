"""From what `predict` is asked for to the function that gives it for some rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from ldastats._checks import check_choice
from ldastats._core.linear import Scorer
from ldastats._core.rows import Array, Rows, map_rows
from ldastats._data import intake
from ldastats._data.containers import TableLike
from ldastats._data.design import Design
from ldastats._data.frames import name_row
from ldastats._data.sample import Sample
from ldastats.exceptions import InputError, Note, Option
from ldastats.fitting import marginal
from ldastats.fitting.capabilities import ScoringRule, need
from ldastats.fitting.marginal import Missing
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.typicality import Typicalities
from ldastats.inference import decisions
from ldastats.inference.confusion import with_notes
from ldastats.inference.evaluation import no_posteriors

TableWhich: TypeAlias = Literal[
    "posterior",
    "log_posterior",
    "log_odds",
    "scores",
    "canonical",
    "distance",
    "typicality",
    "rank_typicality",
    "used",
]
Which: TypeAlias = Literal["class", TableWhich]
Predictions: TypeAlias = pd.DataFrame | pd.Series


def baseline_of(record: FitRecord) -> int:
    """The position of the class that log-odds are taken against."""
    log_odds = record.capabilities.log_odds
    return 0 if log_odds is None else log_odds.baseline


def _unchanged(scores: Array) -> Array:
    return scores


def _against(baseline: int, scores: Array) -> Array:
    return np.delete(scores, baseline, axis=1) - scores[:, [baseline]]


def _decided(rule: decisions.Rule, scores: Array) -> Array:
    return rule.decide(scores)[:, None]


@dataclass(frozen=True)
class _Predictor:
    """Scores rows, finishes the scores into what was asked for, and labels them.

    With a `decision` it gives classes, and with a `screen` none to a row that is atypical.
    """

    design: Design
    score: Scorer
    finish: Callable[[Array], Array]
    columns: pd.Index
    decision: decisions.Rule | None = None
    screen: Typicalities | None = None

    def on_training(
        self, left_out: Callable[[Sample], Array] | None, sample: Sample
    ) -> Predictions:
        values, _ = self._finished(sample.x)
        if left_out is not None:
            values = self._screened(values, left_out(sample))
        return self.labelled(values, sample.index)

    def on_new(self, rows: TableLike) -> Predictions:
        frame = self.design.frame(rows)
        return self.labelled(self.values(frame, frame.index, range(len(frame))), frame.index)

    def values(self, frame: pd.DataFrame, index: pd.Index, positions: range | Array) -> Array:
        """The values for the rows of `frame`, which stand at `positions` in the user's `index`."""
        x = self.design.matrix(frame)
        values, unscored = self._finished(x)
        # Only a missing input may give a missing prediction.
        rows = np.flatnonzero(unscored)
        if len(rows):
            rows = rows[frame.iloc[rows].notna().all(axis=1).to_numpy()]
        if len(rows):
            raise _cannot_score(x[rows[:1]][0], self.design, index, int(positions[rows[0]]))
        if self.screen is not None:
            values = self._screened(values, self.screen.of_new_rows(x))
        return values

    def without_values(self, row_count: int) -> Array:
        """The values of rows that cannot be scored."""
        if self.decision is not None:
            return np.full((row_count, 1), decisions.UNSCORED)
        return np.full((row_count, len(self.columns)), np.nan)

    def labelled(self, values: Array, index: pd.Index, notes: tuple[Note, ...] = ()) -> Predictions:
        """The values as a table or as classes, with these `notes`."""
        if self.decision is None:
            predictions = pd.DataFrame(values, index, self.columns, copy=False)
        else:
            predictions = decisions.labels_of(values[:, 0].astype(np.intp), self.columns, index)
        return with_notes(predictions, notes)

    def _screened(self, values: Array, typicalities: Array) -> Array:
        assert self.decision is not None
        return self.decision.without_atypical(values[:, 0], typicalities)[:, None]

    def _finished(self, x: Rows) -> tuple[Array, Array]:
        """The finished scores of every row, and marks of the rows whose scores are not numbers."""
        unscored = np.zeros(x.shape[0], bool)

        def compute(rows: slice) -> Array:
            scores = self.score(x[rows])
            best = scores.max(axis=1, initial=-np.inf if scores.size else 0)
            unscored[rows] = ~np.isfinite(best)
            scores[unscored[rows]] = np.nan
            return self.finish(scores)

        outputs = len(self.columns) if self.decision is None else 1
        return map_rows(compute, x.shape[0], outputs, x.shape[1]), unscored


def _cannot_score(values: Array, design: Design, index: pd.Index, position: int) -> InputError:
    """The error for a complete row, whose predictors are `values`, that has no finite score."""
    worst = int(np.argmax(np.where(np.isfinite(values), np.abs(values), np.inf)))
    name = design.names[worst]
    if not np.isfinite(values[worst]):
        return intake.not_finite(name, values[worst], index, position)
    return InputError(
        f"Column {name!r} is too large to score at {name_row(index, position)}.",
        "Correct it.",
        column=name,
        row=index[position],
    )


def _as_table(values: Callable[[Sample], Array], classes: pd.Index, sample: Sample) -> pd.DataFrame:
    return pd.DataFrame(values(sample), sample.index, classes)


def _all_used(design: Design, sample: Sample) -> pd.DataFrame:
    return pd.DataFrame(True, sample.index, pd.Index(design.inputs))


@dataclass(frozen=True)
class PredictOptions:
    """The options of `predict`."""

    which: Which
    rule: ScoringRule
    decision: decisions.Rule
    missing: Missing

    @property
    def _may_use_ranks(self) -> bool:
        return self.which == "rank_typicality" or self.decision.min_typicality is not None

    def check(self, record: FitRecord) -> None:
        """Refuse options that do not go together, or that the model does not have."""
        check_choice("which", self.which, get_args(Which))
        check_choice("missing", self.missing, get_args(Missing))
        if self.decision.description and self.which != "class":
            options = (Option("costs"), ", ", Option("threshold"), ", ", Option("abstain"))
            raise InputError(
                (
                    *options,
                    " and ",
                    Option("min_typicality"),
                    " apply only where a class is chosen.",
                ),
                ("Add ", Option("which", "class"), "."),
            )
        needs_posteriors = self.which in ("posterior", "log_posterior", "log_odds")
        has_posteriors = record.capabilities.scoring.has_posteriors
        if not has_posteriors and (self.decision.description or needs_posteriors):
            raise no_posteriors()
        if self.missing == "marginalize":
            marginal.check_request(record, self.which, self.rule)

    def of_training(self, record: FitRecord) -> Callable[[Sample], Predictions]:
        """What gives the answer for training rows, which have no missing values."""
        if self.which == "used":
            return partial(_all_used, record.schema.design)
        if self.which == "typicality" or self.which == "rank_typicality":
            typicalities = Typicalities.of_kind(record, self.rule, self.which)
            return partial(_as_table, typicalities.for_training(record), record.training.classes)
        predictor = self._predictor(record)
        left_out = None if predictor.screen is None else predictor.screen.for_training(record)
        return partial(predictor.on_training, left_out)

    def of_new(self, record: FitRecord) -> Callable[[TableLike], Predictions]:
        """What gives the answer for new rows."""
        # Dask pickles what is returned, which must not take the training rows along.
        if self.which == "used":
            return partial(marginal.used, marginal.without_rows(record), self.missing)
        predictor = self._predictor(record)
        if self.missing == "propagate":
            return predictor.on_new
        # Each pattern of gaps has distances of its own, and so ranks of its own.
        needs_rows = self._may_use_ranks and isinstance(record.training.source, Sample)
        return partial(
            self._by_pattern, record if needs_rows else marginal.without_rows(record), predictor
        )

    def _by_pattern(self, record: FitRecord, whole: _Predictor, rows: TableLike) -> Predictions:
        """Score the rows of each pattern of gaps with the marginal model of what they have."""
        frame = marginal.input_frame(whole.design, rows)
        values = whole.without_values(len(frame))
        unscored = len(frame)
        for keep, positions in marginal.patterns(record, frame):
            predictor = whole
            if len(keep) < len(whole.design.names):
                predictor = self._predictor(marginal.with_predictors(record, keep))
            measured = frame.iloc[positions][list(predictor.design.inputs)].infer_objects()
            values[positions] = predictor.values(measured, frame.index, positions)
            unscored -= len(positions)
        notes = marginal.notes_on_gaps(frame, unscored)
        return whole.labelled(values, frame.index, notes)

    def _predictor(self, record: FitRecord) -> _Predictor:
        design = record.schema.design
        classes = record.training.classes
        if self.which in ("scores", "canonical", "distance", "typicality", "rank_typicality"):
            score, columns = self._scores_as_they_are(record)
            return _Predictor(design, score, _unchanged, columns)
        score = record.capabilities.scoring.class_scores(self.rule)
        if self.which == "class":
            screen = None
            if self.decision.min_typicality is not None:
                screen = Typicalities.for_level(record, self.rule, self.decision.min_typicality)
            decide = partial(_decided, self.decision)
            return _Predictor(design, score, decide, classes, self.decision, screen)
        if self.which == "log_odds":
            baseline = baseline_of(record)
            return _Predictor(design, score, partial(_against, baseline), classes.delete(baseline))
        finish = decisions.posteriors if self.which == "posterior" else decisions.log_posteriors
        return _Predictor(design, score, finish, classes)

    def _scores_as_they_are(self, record: FitRecord) -> tuple[Scorer, pd.Index]:
        """What gives values that need no finishing, and the labels of their columns."""
        parts = record.capabilities
        classes = record.training.classes
        if self.which == "scores":
            return parts.scoring.own_scores(self.rule)
        if self.which == "canonical":
            canonical = need(parts.canonical, "canonical scores: only LDA has them")
            return canonical.scores(self.rule.dimen)
        if self.which == "distance":
            distances = need(parts.distances, "distances: only LDA and QDA have them")
            return distances(self.rule.dimen), classes
        assert self.which == "typicality" or self.which == "rank_typicality"
        return Typicalities.of_kind(record, self.rule, self.which).of_block, classes
