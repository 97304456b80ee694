"""What every fitted model shares: prediction, confusion tables, validation, summary and saving."""

from dataclasses import replace
from typing import Literal, overload

import pandas as pd

from ldastats._data.containers import ColumnLike, TableLike
from ldastats._data.priors import PriorLike
from ldastats._data.sample import OR_NEW_ROWS, RowsLost, Source
from ldastats._io.writing import PathLike
from ldastats._messages import plural, warn_of
from ldastats._render.summary import Summary
from ldastats.exceptions import DataWarning, Note, UnavailableError
from ldastats.fitting import files, pickling, prediction
from ldastats.fitting.capabilities import PredictionMethod
from ldastats.fitting.prediction import Which
from ldastats.fitting.procedure import FitRecord
from ldastats.inference import decisions
from ldastats.inference.confusion import Confusion
from ldastats.inference.decisions import Costs, Threshold
from ldastats.inference.evaluation import Evaluation
from ldastats.models.attributes import optional_property
from ldastats.models.model import Classifier
from ldastats.resampling.folds import kfold
from ldastats.resampling.leave_one_out import leave_one_out
from ldastats.summaries import keep_totals, summarize
from ldastats.summaries.summary import counts_of


class Results:
    """A fitted model. Each member reads the fit record, and holds nothing of its own.

    Parameters
    ----------
    model : Classifier
        The model that was fitted.
    fit_record : FitRecord
        What its `run` returned.
    """

    def __init__(self, model: Classifier, fit_record: FitRecord) -> None:
        self.model = model
        self.fit_record = fit_record

    @property
    def classes(self) -> pd.Index:
        """The class labels, in order. MASS's ``lev``."""
        return self.fit_record.training.classes

    @property
    def nobs(self) -> float:
        """The rows used, counting frequency weights. MASS's ``N``."""
        return self.fit_record.schema.nobs

    @property
    def n_dropped(self) -> int:
        """The rows that were dropped for missing values."""
        return self.fit_record.schema.dropped

    @property
    def counts(self) -> pd.Series:
        """The rows in each class. MASS's ``counts``."""
        return counts_of(self.fit_record)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Whatever was dropped from the data, or is doubtful in them or in the fit."""
        return self.fit_record.notes

    @optional_property
    def prior(self) -> pd.Series:
        """Each class's prior probability, if the model has priors. MASS's ``prior``."""
        if not self.fit_record.estimator.uses_prior:
            raise UnavailableError(f"{type(self.model).__name__} has no priors.")
        return pd.Series(self.fit_record.prior, self.classes, name="prior", copy=True)

    @optional_property
    def fittedvalues(self) -> pd.DataFrame:
        """The training rows' posteriors, or their scores if the model has none. R's ``fitted``.

        statsmodels' ``MNLogit`` gives log-odds under this name: for those, use
        ``predict(which="log_odds")``.
        """
        has_posteriors = self.fit_record.capabilities.scoring.has_posteriors
        return self.predict(which="posterior" if has_posteriors else "scores")

    @overload
    def predict(
        self,
        exog: TableLike | None = None,
        which: Literal["posterior", "log_posterior", "log_odds", "scores"] = "posterior",
        *,
        prior: PriorLike | None = None,
        dimen: int | None = None,
        method: PredictionMethod = "plug-in",
    ) -> pd.DataFrame: ...

    @overload
    def predict(
        self,
        exog: TableLike | None = None,
        which: Which = "class",
        *,
        prior: PriorLike | None = None,
        dimen: int | None = None,
        method: PredictionMethod = "plug-in",
        costs: Costs | None = None,
        threshold: Threshold | None = None,
        abstain: float | None = None,
    ) -> pd.DataFrame | pd.Series: ...

    def predict(
        self,
        exog: TableLike | None = None,
        which: Which = "posterior",
        *,
        prior: PriorLike | None = None,
        dimen: int | None = None,
        method: PredictionMethod = "plug-in",
        costs: Costs | None = None,
        threshold: Threshold | None = None,
        abstain: float | None = None,
    ) -> pd.DataFrame | pd.Series:
        """Score rows, as R's ``predict`` does.

        Parameters
        ----------
        exog : table, optional
            New rows, matched by column name. The default is the training rows. A row with a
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
        record = self.fit_record
        rule = record.rule(prior, dimen, method)
        decision = decisions.make_rule(record.schema.classes, costs, threshold, abstain)
        return prediction.predict(record, exog, which, rule, decision)

    def evaluate(
        self,
        endog: ColumnLike | None = None,
        exog: TableLike | None = None,
        *,
        freq_weights: ColumnLike | str | None = None,
        prior: PriorLike | None = None,
        dimen: int | None = None,
        method: PredictionMethod = "plug-in",
    ) -> Evaluation:
        """Predictions beside actual classes, for ROC, AUC, log loss, Brier score and confusion.

        With no arguments these are the training rows. `exog` alone must hold the response.
        """
        record = self.fit_record
        rule = record.rule(prior, dimen, method)
        rows = prediction.rows_with_classes(record, endog, exog, freq_weights)
        return prediction.evaluate(record, rows, rule)

    def confusion(
        self,
        endog: ColumnLike | None = None,
        exog: TableLike | None = None,
        *,
        freq_weights: ColumnLike | str | None = None,
        prior: PriorLike | None = None,
        dimen: int | None = None,
        method: PredictionMethod = "plug-in",
        costs: Costs | None = None,
        threshold: Threshold | None = None,
        abstain: float | None = None,
    ) -> Confusion:
        """The confusion table of training or new rows, with the options of `predict`."""
        options = (endog, exog, freq_weights, prior, dimen, costs, threshold, abstain)
        if method == "plug-in" and all(option is None for option in options):
            return prediction.training_confusion(self.fit_record)
        evaluation = self.evaluate(
            endog, exog, freq_weights=freq_weights, prior=prior, dimen=dimen, method=method
        )
        return evaluation.confusion(costs=costs, threshold=threshold, abstain=abstain)

    def pred_table(self) -> pd.DataFrame:
        """The training counts: rows actual, columns predicted."""
        return self.confusion().table

    def loo(self) -> Evaluation:
        """Leave-one-out predictions, as ``CV=TRUE`` in MASS: priors and shrinkage are held fixed.

        The result equals refitting without each row, with any selection of predictors redone.
        A row without which no model exists is NaN, and is in `.flagged`.
        """
        return leave_one_out(self.fit_record)

    def kfold(self, folds: int = 10, *, seed: int = 0) -> Evaluation:
        """Stratified k-fold validation: each row is scored by a refit without its fold.

        Any selection of predictors is redone in each fold. Priors are held fixed. A weighted row
        is repeated, and its copies are dealt separately.
        """
        return kfold(self.fit_record, folds, seed)

    def summary(self, *, full: bool = False, alpha: float = 0.05) -> Summary:
        """The tables of the fit, as text, HTML, LaTeX, CSV or DataFrames.

        `full` adds rates by class and, for LDA and QDA, the tests and tables of SAS and SPSS.
        Intervals have level 1 - `alpha`.
        """
        return summarize(self.fit_record, full=full, alpha=alpha)

    def _keep_totals(self, consequence: str) -> None:
        try:
            keep_totals(self.fit_record)
        except RowsLost as error:
            warn_of(DataWarning, error.note.after(consequence))

    def save(self, path: PathLike) -> None:
        """Write the model as versioned JSON, with no training rows. `ldastats.load` reads it."""
        self._keep_totals("The model is saved without the summary's tables that need rows.")
        files.save(self.fit_record, path)

    def remove_data(self) -> None:
        """Let go of the training rows, as statsmodels does, so that a pickle is small and private.

        The results are then like a loaded model: they predict new rows and print their summary.
        Other results of the same model keep their rows.
        """
        self._keep_totals("The summary will lack the tables that need rows.")
        record = self.fit_record
        no_rows = Source(Note("remove_data() has removed them.", OR_NEW_ROWS))
        training = replace(record.training, source=no_rows)
        candidates = training
        if record.candidates is not record.training:
            candidates = replace(training, selected=record.candidates.selected)
        self.fit_record = replace(record, training=training, candidates=candidates)
        self.model = self.model.from_training(training, candidates, record.procedure.selection)

    def __getstate__(self) -> dict[str, object]:
        extra = {
            key: value for key, value in vars(self).items() if key not in ("model", "fit_record")
        }
        return pickling.results_state(self.fit_record, self.model, extra)

    def __setstate__(self, state: dict[str, object]) -> None:
        model = state["model"]
        assert isinstance(model, Classifier)
        data = pickling.ModelData(model.training, model.candidates, model.selection)
        self.model = model
        self.fit_record, extra = pickling.read_results_state(state, data)
        vars(self).update(extra)

    def __repr__(self) -> str:
        classes, predictors = self.fit_record.training.shape
        return (
            f"<{type(self).__name__} of {self.fit_record.schema.response.name}: {self.nobs:,} "
            f"rows, {classes} classes, {plural(predictors, 'predictor')}; see .summary()>"
        )
