"""What every fitted model shares: prediction, confusion tables, validation, summary and saving."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ldastats._checks import check_choice, check_fraction, check_whole
from ldastats._core.limits import check_total_weight
from ldastats._core.linear import Scorer
from ldastats._core.rows import Array, Rows, map_rows
from ldastats._data import assembly, intake
from ldastats._data.design import Design
from ldastats._data.frames import is_lazy, name_row
from ldastats._data.priors import resolve_prior
from ldastats._data.sample import RowsLost, Sample, Source
from ldastats._io.writing import PathLike
from ldastats._messages import announce, collected_warnings, listing, plural, warn_of
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.exceptions import DataWarning, InputError, LDAStatsError, Option, UnavailableError
from ldastats.inference import decisions
from ldastats.inference.confusion import Confusion
from ldastats.inference.evaluation import Evaluation, no_posteriors, stratified_folds
from ldastats.models.model import Classifier

_WHICH = ("posterior", "log_posterior", "class", "log_odds", "scores")


def score_rows(score: Scorer, outputs: int, part: Sample) -> Array:
    return map_rows(lambda rows: score(part.x[rows]), len(part.codes), outputs, part.x.shape[1])


def check_scored(unscored: Array, x: Rows, frame: pd.DataFrame, design: Design) -> None:
    """Only a missing input may give a missing prediction."""
    rows = np.flatnonzero(unscored)
    if len(rows) and len(rows := rows[frame.iloc[rows].notna().all(axis=1).to_numpy()]):
        values, row = x[rows[:1]][0], name_row(frame.index, rows[0])
        at = int(np.argmax(np.where(np.isfinite(values), np.abs(values), np.inf)))
        if np.isfinite(values[at]):
            raise InputError(
                f"Column {design.names[at]!r} is too large to score at {row}.",
                "Correct it.",
                column=design.names[at],
                row=frame.index[rows[0]],
            )
        raise intake.not_finite(design.names[at], values[at], row)


def _predict(
    x: Rows, score: Scorer, finish: Callable[[Array], Array], outputs: int
) -> tuple[Array, Array]:
    """The finished scores of every row, and marks of the rows whose scores are not numbers."""
    unscored = np.zeros(x.shape[0], bool)

    def compute(rows: slice) -> Array:
        scores = score(x[rows])
        unscored[rows] = ~np.isfinite(scores.max(axis=1, initial=-np.inf if scores.size else 0))
        scores[unscored[rows]] = np.nan
        return finish(scores)

    return map_rows(compute, x.shape[0], outputs, x.shape[1]), unscored


class Results:
    """Base of the fitted models.

    Attributes
    ----------
    classes : Index
        The class labels, in order.
    nobs : int or float
        The rows used, counting frequency weights.
    n_dropped : int
        The rows dropped for missing values.
    """

    _title: ClassVar[str]
    _has_posteriors: ClassVar[bool] = True

    def __init__(
        self,
        model: Classifier,
        options: dict[str, Any],
        estimate: Any,
        notes: list[str],
        kept: dict[str, Any] | None = None,
    ) -> None:
        self.model, self.classes = model, model.classes
        self._options, self._estimate, self._notes = options, estimate, notes
        self._kept = kept or {}
        self._schema, self._source = model._schema, model._source
        self._names, self._prior = model._names, model._prior
        self._base: int = options.get("baseline", 0)
        total = self._schema.counts.sum()
        check_total_weight(total)
        self.nobs = int(total) if self._schema.whole_weights else float(total)
        self.n_dropped = self._schema.dropped

    @property
    def counts(self) -> pd.Series:
        """The rows in each class."""
        counts = self._schema.counts.astype(np.int64 if self._schema.whole_weights else float)
        return pd.Series(counts, self.classes, name="count")

    def _keep(self, name: str, compute: Callable[[], Any]) -> Any:
        """A total over the rows, or the reason that there is none: computed once, and saved."""
        if name not in self._kept:
            try:
                self._kept[name] = compute()
            except UnavailableError as error:
                self._kept[name] = error.note
        if isinstance(self._kept[name], str):
            raise UnavailableError(self._kept[name])
        return self._kept[name]

    def _scorer(self, prior: Array, dimen: int | None, method: str) -> Scorer:
        """The class scores. This default is for an estimate that holds an `AffineFit`."""
        return self._estimate.affine.scores  # type: ignore[no-any-return]

    def _axes(self, prior: Array, dimen: int | None) -> tuple[Scorer, pd.Index]:
        """What `predict` calls scores, and their labels."""
        return self._scorer(prior, dimen, "plug-in"), self.classes

    def _check_rule(self, prior: Any, dimen: int | None, method: str) -> None:
        given = {
            "prior": prior is not None,
            "dimen": dimen is not None,
            "method": method != "plug-in",
        }
        if unused := [name for name, used in given.items() if used]:
            raise InputError(
                (f"{type(self.model).__name__} takes no ", Option(unused[0]), "."), "Leave it out."
            )

    def _resolve(self, prior: Any, dimen: int | None, method: str) -> Array:
        self._check_rule(prior, dimen, method)
        schema = self._schema
        return self._prior if prior is None else resolve_prior(prior, schema.classes, schema.counts)

    def _need_posteriors(self) -> None:
        if not self._has_posteriors:
            raise no_posteriors(type(self.model).__name__)

    def predict(
        self,
        exog: Any = None,
        which: str = "posterior",
        *,
        prior: Any = None,
        dimen: int | None = None,
        method: str = "plug-in",
        costs: Any = None,
        threshold: Any = None,
        abstain: float | None = None,
    ) -> Any:
        """Score rows, as R's ``predict`` does.

        Parameters
        ----------
        exog : table, optional
            New rows, matched by column name; the default is the training rows. A row with a
            missing value gets a missing result. Dask input gives a lazy result.
        which : {"posterior", "log_posterior", "class", "log_odds", "scores"}
            ``"class"`` gives a Series, the others a DataFrame, with the index of `exog`.
        prior : optional
            Other priors, for LDA and QDA.
        dimen : int, optional
            Use only the first axes of an LDA.
        method : {"plug-in", "predictive", "debiased", "bayes", "unbiased"}
            For LDA and QDA: MASS's three rules, then the textbook's two.
        costs, threshold, abstain : optional
            For ``which="class"``: costs by (actual, predicted) label; the posterior above which
            the second of two classes is chosen; the posterior below which none is.
        """
        check_choice("which", which, _WHICH)
        prior, classes, base = self._resolve(prior, dimen, method), self.classes, self._base
        rule = decisions.make_rule(self._schema.classes, costs, threshold, abstain)
        if rule.description and which != "class":
            raise InputError(
                (
                    Option("costs"),
                    ", ",
                    Option("threshold"),
                    " and ",
                    Option("abstain"),
                    " apply only where a class is chosen.",
                ),
                ("Add ", Option("which", "class"), "."),
            )
        if rule.description or which not in ("class", "scores"):
            self._need_posteriors()
        score, columns = self._scorer(prior, dimen, method), classes
        finish: Callable[[Array], Array] = {
            "posterior": decisions.posteriors,
            "log_posterior": decisions.log_posteriors,
            "class": lambda scores: rule.decide(scores)[:, None],
            "log_odds": lambda scores: np.delete(scores, base, axis=1) - scores[:, [base]],
            "scores": lambda scores: scores,
        }[which]
        if which == "scores":
            score, columns = self._axes(prior, dimen)
        elif which in ("class", "log_odds"):
            columns = classes[:1] if which == "class" else classes.delete(base)
        design = self._schema.design

        def label(values: Array, index: pd.Index) -> Any:
            if which == "class":
                return decisions.labels_of(values[:, 0].astype(np.intp), classes, index)
            return pd.DataFrame(values, index, columns, copy=False)

        def on_training(part: Sample) -> Any:
            return label(_predict(part.x, score, finish, len(columns))[0], part.index)

        def on_new(rows: Any) -> Any:
            frame = design.frame(rows)
            x = design.matrix(frame)
            values, unscored = _predict(x, score, finish, len(columns))
            check_scored(unscored, x, frame, design)
            return label(values, frame.index)

        if exog is None:
            return self._source.map("predict() without exog", on_training)
        if is_lazy(exog):
            from ldastats._data.partitions import map_rows as lazily

            return lazily(exog, on_new)
        return on_new(exog)

    def _evaluation(self, title: str, source: Source, score: Any, prior: Array) -> Evaluation:
        plain = None if self._has_posteriors else type(self.model).__name__
        return Evaluation(title, source, score, self.classes, prior, plain, title == "New data")

    def _labelled(self, endog: Any, exog: Any, weights: Any) -> Source:
        if endog is None and exog is None:
            if weights is not None:
                raise InputError(
                    (Option("freq_weights"), " is for new rows, and none were given."),
                    ("Pass ", Option("endog"), " and ", Option("exog"), " too."),
                )
            return self._source
        if exog is None:
            raise InputError(
                (Option("endog"), " was given without ", Option("exog"), "."),
                ("Pass both, or ", Option("exog"), " alone if it holds the response."),
            )
        if not is_lazy(exog):
            return assembly.labelled(self._schema, endog, exog, weights)
        from ldastats._data.partitions import Partitions, split

        weights = intake.column_of(exog, weights) if isinstance(weights, str) else weights
        return Partitions(self._schema, None, split(endog, exog, weights))

    def evaluate(
        self,
        endog: Any = None,
        exog: Any = None,
        *,
        freq_weights: Any = None,
        prior: Any = None,
        dimen: int | None = None,
        method: str = "plug-in",
    ) -> Evaluation:
        """Predictions beside actual classes, for ROC, AUC, log loss, Brier score and confusion.

        With no arguments these are the training rows. `exog` alone must hold the response.
        """
        prior = self._resolve(prior, dimen, method)
        source = self._labelled(endog, exog, freq_weights)
        score = partial(score_rows, self._scorer(prior, dimen, method), len(self.classes))
        return self._evaluation("Training" if exog is None else "New data", source, score, prior)

    def confusion(
        self,
        endog: Any = None,
        exog: Any = None,
        *,
        freq_weights: Any = None,
        prior: Any = None,
        dimen: int | None = None,
        method: str = "plug-in",
        costs: Any = None,
        threshold: Any = None,
        abstain: float | None = None,
    ) -> Confusion:
        """The confusion table of training or new rows, with the options of `predict`."""
        given = (endog, exog, freq_weights, prior, dimen, costs, threshold, abstain)
        if method == "plug-in" and all(option is None for option in given):
            return self._kept_confusion("Training", self.evaluate)
        rows = self.evaluate(
            endog, exog, freq_weights=freq_weights, prior=prior, dimen=dimen, method=method
        )
        return rows.confusion(costs=costs, threshold=threshold, abstain=abstain)

    def _kept_confusion(self, title: str, evaluate: Callable[[], Evaluation]) -> Confusion:
        rule = decisions.Rule()
        counts = self._keep(title, lambda: evaluate()._counts(rule)[0])
        return Confusion(title, counts, self.classes, self._prior, rule)

    def pred_table(self) -> pd.DataFrame:
        """The training counts: rows actual, columns predicted."""
        return self.confusion().table

    def _refit(self, part: Sample) -> "Results":
        """The same model and priors on some of the rows."""
        counts = np.bincount(part.codes, part.weights, part.k).astype(float)
        schema = replace(self._schema, counts=counts, notes=())
        model = type(self.model)._of(schema, part, self._prior if self.model._has_prior else None)
        dropped = ("baseline", "cov_type")
        return model.fit(**{k: v for k, v in self._options.items() if k not in dropped})  # type: ignore[no-any-return]

    def _check_validation(self, name: str) -> None:
        if not self._schema.whole_weights:
            raise UnavailableError(
                (
                    f"{name} removes whole rows, so ",
                    Option("freq_weights"),
                    " must be whole numbers.",
                )
            )

    def kfold(self, folds: int = 10, *, seed: int = 0) -> Evaluation:
        """Stratified k-fold validation: each row is scored by a refit without its fold.

        Priors are held fixed. A weighted row is repeated, and its copies are dealt separately.
        """
        check_whole("folds", folds, 2)
        check_whole("seed", seed, 0)
        self._check_validation("k-fold validation")
        rows = self._source.sample("k-fold validation").expanded()
        if folds > len(rows.codes):
            raise InputError(
                (Option("folds", folds), f" is more than the {len(rows.codes)} rows."),
                "Use fewer folds.",
            )
        if len(lone := self.classes[self._schema.counts < 2]):
            raise UnavailableError(f"k-fold validation needs two rows of class {listing(lone)}.")
        dealt = stratified_folds(rows.codes, folds, seed)
        scores = np.empty((len(rows.codes), rows.k))
        with collected_warnings() as caught:
            for fold in range(folds):
                try:
                    fit = self._refit(rows.rows(np.flatnonzero(dealt != fold)))
                except LDAStatsError as error:
                    raise UnavailableError(error.note.after(f"Without fold {fold + 1}:")) from None
                held = np.flatnonzero(dealt == fold)
                score = fit._scorer(self._prior, None, "plug-in")
                scores[held] = score_rows(score, rows.k, rows.rows(held))
        new = {note.category: note for note in caught if note not in self._notes}
        announce(note.after("In a fold:") for note in new.values())
        return self._evaluation(f"{folds}-fold", rows, lambda part: scores, self._prior)

    def _facts(self) -> dict[str, Any]:
        """The model's own lines of the summary's header."""
        return {}

    def _tables(self, notes: list[str]) -> list[Table]:
        """The model's own tables; may add to `notes`."""
        return []

    def _log_odds_tables(self, notes: list[str], alpha: float) -> list[Table]:
        return []

    def _more_tables(self, notes: list[str]) -> list[Table]:
        """What `full=True` adds."""
        return []

    def _confusions(self) -> list[Callable[[], Confusion]]:
        return [self.confusion]

    def summary(self, *, full: bool = False, alpha: float = 0.05) -> Summary:
        """The tables of the fit, as text, HTML, LaTeX, CSV or DataFrames.

        `full` adds rates by class and, for LDA and QDA, the tests and tables of SAS and SPSS.
        Intervals have level 1 - `alpha`.
        """
        check_fraction("alpha", alpha)
        notes = list(self._notes)
        facts = {
            "Dep. Variable": self._schema.response.name,
            "No. Observations": self.nobs,
            "No. Classes": len(self.classes),
            "No. Predictors": len(self._names),
            **self._facts(),
        }
        tables, confusions = self._tables(notes) + self._log_odds_tables(notes, alpha), []
        for confusion in self._confusions():
            try:
                confusions.append(confusion())
            except UnavailableError as error:
                notes.append(error.note)
                break
        tables += [each._as_table(alpha, beside=at > 0) for at, each in enumerate(confusions)]
        if full:
            formats = {"count": "count"}
            tables += [Table(f"{each._title} rates", each.rates, formats) for each in confusions]
            tables += self._more_tables(notes)
        return Summary(self._title, facts, tables, list(dict.fromkeys(notes)))

    def save(self, path: PathLike) -> None:
        """Write the model as versioned JSON, with no training rows; `ldastats.load` reads it."""
        from ldastats.models.saving import save

        try:
            with suppress(UnavailableError):
                self._keep_totals()
        except RowsLost as error:
            problem = "The model is saved without the summary's tables that need rows."
            warn_of(DataWarning, error.note.after(problem))
        save(self, path)

    def _keep_totals(self) -> None:
        """Compute whatever a loaded model's summary needs from the rows."""
        self.confusion()

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of {self._schema.response.name}: {self.nobs:,} rows, "
            f"{len(self.classes)} classes, {plural(len(self._names), 'predictor')}; see .summary()>"
        )
