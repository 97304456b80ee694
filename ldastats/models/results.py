"""What every fitted model shares: prediction, confusion tables, validation, summary and saving."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast, overload

import pandas as pd

from ldastats import writeup
from ldastats._core.rules import LinearRule, ScoreRule
from ldastats._data.containers import ColumnLike, Label, TableLike
from ldastats._data.priors import PriorLike
from ldastats._data.sample import OR_NEW_ROWS, RowsLost, Source
from ldastats._io.writing import PathLike
from ldastats._messages import plural, warn_of
from ldastats._render.summary import Summary
from ldastats.exceptions import DataWarning, InferenceWarning, Note, UnavailableError
from ldastats.export import ExportOptions, export
from ldastats.export.sql import DialectName
from ldastats.fitting import files, means, pickling, prediction
from ldastats.fitting.capabilities import PredictionMethod, need
from ldastats.fitting.equation import DiscriminantEquation, equation
from ldastats.fitting.folds import USUAL_FOLDS
from ldastats.fitting.marginal import Missing
from ldastats.fitting.outputs import TableWhich, Which, baseline_of
from ldastats.fitting.procedure import FitRecord
from ldastats.inference import decisions
from ldastats.inference.confusion import Confusion
from ldastats.inference.decisions import Costs, Threshold
from ldastats.inference.evaluation import Evaluation
from ldastats.inference.repeats import FoldEvaluation
from ldastats.models.attributes import optional_property
from ldastats.models.model import Classifier
from ldastats.resampling.bootstrap import Bootstrap, bootstrap
from ldastats.resampling.leave_one_out import leave_one_out
from ldastats.resampling.permutation import PermutationTest, permutation_test
from ldastats.resampling.repeated_folds import kfold
from ldastats.summaries import descriptives, keep_totals, summarize
from ldastats.summaries.summary import counts_of
from ldastats.summaries.tuning_table import tuning_table
from ldastats.writeup.assessment import HeldOut


@dataclass(frozen=True)
class Counterpart:
    """What R would fit in a model's place, for an audit.

    `routine` is "lda", "qda", "logit" or "least squares", and `options` are its arguments, or None
    if the model was not fitted here. `parameters` gives the tables to compare, beyond any log-odds.
    `settings` are for the report, and `obstacle` says why R cannot make this particular fit.

    Any other linear model names R's functions as its `routine`, and brings their `code`: an R
    function of `x`, `y` and `prior` that gives the class scores' intercepts above their slopes.
    """

    routine: str
    options: Mapping[str, object] | None
    parameters: Callable[[], Mapping[str, pd.DataFrame | pd.Series]] = dict
    settings: Mapping[str, str] = field(default_factory=dict)
    obstacle: str = ""
    code: str = ""


class Results:
    """A fitted model. Each member reads the fit record, and holds nothing of its own.

    Parameters
    ----------
    model : Classifier
        The model that was fitted.
    fit_record : FitRecord
        What its `run` returned.

    Notes
    -----
    In R: the object that a fitting function returns, with its ``predict`` and ``print`` methods.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> isinstance(res, Results), res.counts.tolist()
    (True, [50, 50, 50])
    """

    def __init__(self, model: Classifier, fit_record: FitRecord) -> None:
        self.model = model
        self.fit_record = fit_record

    @property
    def classes(self) -> pd.Index:
        """The class labels, in order. In R: ``fit$lev``."""
        return self.fit_record.training.classes

    @property
    def nobs(self) -> float:
        """The rows used, counting frequency weights. In R: ``fit$N``."""
        return self.fit_record.schema.nobs

    @property
    def n_dropped(self) -> int:
        """The rows that were dropped for missing values. In R: ``length(fit$na.action)``."""
        return self.fit_record.schema.dropped

    @property
    def counts(self) -> pd.Series:
        """The rows in each class. In R: ``fit$counts``."""
        return counts_of(self.fit_record)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Whatever was dropped from the data, or is doubtful in them or in the fit."""
        return self.fit_record.notes

    @optional_property
    def prior(self) -> pd.Series:
        """Each class's prior probability, if the model has priors. In R: ``fit$prior``."""
        if not self.fit_record.estimator.uses_prior:
            raise UnavailableError(f"{type(self.model).__name__} has no priors.")
        return pd.Series(self.fit_record.prior, self.classes, name="prior", copy=True)

    @optional_property
    def fittedvalues(self) -> pd.DataFrame:
        """The training rows' posteriors, or their scores if the model has none.

        statsmodels' ``MNLogit`` gives log-odds under this name: for those, use
        ``predict(which="log_odds")``.

        In R: ``predict(fit)$posterior``, or ``fitted(fit)``.
        """
        has_posteriors = self.fit_record.capabilities.scoring.has_posteriors
        return self.predict(which="posterior" if has_posteriors else "scores")

    @optional_property
    def descriptives(self) -> pd.DataFrame:
        """`n`, `mean` and `sd` of the training rows, indexed by (class, predictor).

        In R: ``aggregate(x, list(class), mean)``, and the same with ``sd``.
        """
        return descriptives.by_class(self.fit_record)

    @optional_property
    def within_correlations(self) -> pd.DataFrame:
        """The predictors' pooled within-class correlations, before any shrinkage or PCA.

        In R: ``cor(residuals(lm(x ~ class)))``.
        """
        return descriptives.within_correlations(self.fit_record)

    @property
    def welch_james(self) -> pd.Series:
        """Johansen's test that the class means are equal, whatever their covariances.

        It has `F`, `df1`, `df2` and `p`. They are NaN, with a warning, if a class's covariance is
        singular, with groups, and after selection or tuning.

        In R: the nearest is ``welchADF::welchADF.test``, or ``oneway.test`` for one predictor.
        """
        test = means.welch_james(self.fit_record)
        if isinstance(test, Note):
            warn_of(InferenceWarning, test)
            return means.no_test()
        return test

    @optional_property
    def tuning(self) -> pd.DataFrame:
        """Each candidate that tuning tried, with its validated measures, and which was `chosen`.

        The least error here flatters the model, since it made the choice. `kfold` gives the honest
        one. In R: ``fit$results`` of ``caret::train``.
        """
        return tuning_table(self.fit_record).frame

    @optional_property
    def rule(self) -> ScoreRule:
        """The class scores as arrays: a `LinearRule` or a `QuadraticRule`, with the model's priors.

        Its rows are the predictors, with factors coded, in the order of ``model.exog_names``.
        """
        record = self.fit_record
        return deepcopy(need(record.capabilities.rule, "linear or quadratic rule")(record.prior))

    def counterpart(self) -> Counterpart | None:
        """For extensions: what R would fit in this model's place, if it has the like."""
        return None

    @overload
    def predict(
        self,
        exog: TableLike | None = None,
        which: TableWhich = "posterior",
        *,
        prior: PriorLike | None = None,
        dimen: int | None = None,
        method: PredictionMethod = "plug-in",
        missing: Missing = "propagate",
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
        min_typicality: float | None = None,
        positive: Label | None = None,
        missing: Missing = "propagate",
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
        min_typicality: float | None = None,
        positive: Label | None = None,
        missing: Missing = "propagate",
    ) -> pd.DataFrame | pd.Series:
        """Score rows.

        Parameters
        ----------
        exog : table, optional
            New rows, matched by column name. The default is the training rows. Dask input gives a
            lazy result.
        which : str
            ``"class"`` gives a Series, the others a DataFrame, with the index of `exog`:
            ``"posterior"``, ``"log_posterior"`` or ``"log_odds"``; MASS's ``"scores"``, or the
            ``"canonical"`` scores of the tables; the squared Mahalanobis ``"distance"`` from each
            class; its p-value under normality, the ``"typicality"``, or by rank, the
            ``"rank_typicality"``, for both of which a training row is left out of the fit; or
            whether each measurement is ``"used"``.
        prior : optional
            Other priors, for LDA and QDA.
        dimen : int, optional
            Use only the first axes of an LDA.
        method : {"plug-in", "predictive", "debiased", "bayes", "unbiased"}
            For LDA and QDA: MASS's three rules, then the textbook's two.
        costs, threshold, abstain : optional
            For ``which="class"``: costs by (actual, predicted) label; the posterior above which
            the one of two classes that is not the baseline is chosen; the posterior below which
            none is.
        min_typicality : float, optional
            For ``which="class"``: a row whose every typicality is below this gets no class. It is
            by rank for each class that has enough rows.
        positive : label, optional
            The class that `threshold` is for, in place of that one.
        missing : {"propagate", "marginalize"}
            A row with a missing value gets a missing result, or for LDA and QDA is scored from the
            measurements that it has. A column that `exog` lacks then counts as missing.

        Returns
        -------
        DataFrame or Series
            A row for each row of `exog`.

        Notes
        -----
        In R: ``predict(fit, newdata, prior, dimen, method)``, and its ``posterior``, ``class`` or
        ``x``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.predict(datasets.load("iris").loc[[70, 133]], "class").tolist()
        ['virginica', 'versicolor']
        """
        record = self.fit_record
        rule = record.rule(prior, dimen, method)
        decision = self._decision(costs, threshold, abstain, min_typicality, positive)
        return prediction.predict(record, exog, which, rule, decision, missing)

    def _decision(
        self,
        costs: Costs | None,
        threshold: Threshold | None,
        abstain: float | None,
        min_typicality: float | None,
        positive: Label | None,
    ) -> decisions.Rule:
        return decisions.make_rule(
            self.fit_record.schema.classes,
            costs,
            threshold,
            abstain,
            min_typicality=min_typicality,
            positive=positive,
            baseline=baseline_of(self.fit_record),
        )

    def evaluate(
        self,
        endog: ColumnLike | None = None,
        exog: TableLike | None = None,
        *,
        freq_weights: ColumnLike | str | None = None,
        groups: ColumnLike | str | None = None,
        prior: PriorLike | None = None,
        dimen: int | None = None,
        method: PredictionMethod = "plug-in",
    ) -> Evaluation:
        """Set predictions beside the actual classes, of the training rows or of new ones.

        Parameters
        ----------
        endog, exog : array_like and table, optional
            New rows' classes and predictors. `exog` alone must hold the response. The default is
            the training rows.
        freq_weights : array_like or str, optional
            How often each new row occurs, or the name of that column.
        groups : array_like or str, optional
            The subject or sample of each new row, or the name of that column. If the model has
            groups, there are no intervals without these.
        prior, dimen, method : optional
            As in `predict`.

        Returns
        -------
        Evaluation
            For ROC, AUC, log loss, Brier score and confusion.

        Notes
        -----
        In R: ``predict(fit, newdata)``, set beside the actual classes.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> round(res.evaluate().auc, 3)
        0.999
        """
        record = self.fit_record
        rule = record.rule(prior, dimen, method)
        rows = prediction.rows_with_classes(record, endog, exog, freq_weights, groups)
        return prediction.evaluate(record, rows, rule)

    def confusion(
        self,
        endog: ColumnLike | None = None,
        exog: TableLike | None = None,
        *,
        freq_weights: ColumnLike | str | None = None,
        groups: ColumnLike | str | None = None,
        prior: PriorLike | None = None,
        dimen: int | None = None,
        method: PredictionMethod = "plug-in",
        costs: Costs | None = None,
        threshold: Threshold | None = None,
        abstain: float | None = None,
        min_typicality: float | None = None,
        positive: Label | None = None,
    ) -> Confusion:
        """Count actual against predicted classes, for the training rows or for new ones.

        Parameters
        ----------
        endog, exog : array_like and table, optional
            New rows' classes and predictors. `exog` alone must hold the response. The default is
            the training rows.
        freq_weights : array_like or str, optional
            How often each new row occurs, or the name of that column.
        groups : array_like or str, optional
            The subject or sample of each new row, or the name of that column. If the model has
            groups, there are no intervals without these.
        prior, dimen, method : optional
            As in `predict`.
        costs, threshold, abstain, min_typicality : optional
            As in `predict`.
        positive : label, optional
            The class that a `threshold` is for, and that the table's `diagnostics` are of.

        Returns
        -------
        Confusion
            The table and its rates.

        Notes
        -----
        In R: ``table(y, predict(fit, newdata)$class)``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.confusion().accuracy
        0.98
        """
        record = self.fit_record
        if min_typicality is not None:
            event = None if threshold is None else positive
            decision = self._decision(costs, threshold, abstain, min_typicality, event)
            rule = record.rule(prior, dimen, method)
            rows = prediction.rows_with_classes(record, endog, exog, freq_weights, groups)
            return prediction.confusion_of_typical(record, rows, rule, decision, positive)
        options = (endog, exog, freq_weights, groups, prior, dimen, costs, threshold, abstain)
        if method == "plug-in" and all(option is None for option in options):
            return prediction.training_confusion(record, positive)
        evaluation = self.evaluate(
            endog,
            exog,
            freq_weights=freq_weights,
            groups=groups,
            prior=prior,
            dimen=dimen,
            method=method,
        )
        return evaluation.confusion(
            costs=costs, threshold=threshold, abstain=abstain, positive=positive
        )

    def equation(self, *, digits: int | None = None) -> DiscriminantEquation:
        """Write out the rule of a two-class LDA or logit, with its sectioning point.

        Parameters
        ----------
        digits : int, optional
            Significant digits to print. The default is enough to classify every training row as
            the model does.

        Returns
        -------
        DiscriminantEquation
            Print it, or read its unrounded numbers. LDA's score is the canonical one, and the
            logit's is the log-odds.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> two = datasets.load("iris").iloc[50:].astype({"Species": str})
        >>> LDA.from_formula("Species ~ Petal.Length + Petal.Width", two).fit().equation()
        score = 0.87128 * Petal.Length + 2.9247 * Petal.Width - 9.1763
        Sectioning point: 0
        A score above it is virginica, and a score below it is versicolor.
        Centroids: versicolor -1.5865, virginica 1.5865
        """
        return equation(self.fit_record, digits)

    def pred_table(self) -> pd.DataFrame:
        """Count the training rows by actual and predicted class, as in statsmodels.

        Returns
        -------
        DataFrame
            Rows actual, columns predicted.

        Notes
        -----
        In R: ``table(y, predict(fit)$class)``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.pred_table().loc["versicolor"].tolist()
        [0, 48, 2]
        """
        return self.confusion().table

    def loo(self, *, n_jobs: int | None = None) -> Evaluation:
        """Predict each row by the model refitted without it, or without its whole group.

        LDA and QDA have a closed form. Other models, and robust or tuned ones, are refitted.

        Any selection, PCA and tuning are redone each time. Selection needs the rows in memory.
        Without groups, any weights must be whole.
        Priors are held fixed, and so by rows is the amount that ``shrinkage="auto"`` chose.

        Parameters
        ----------
        n_jobs : int, optional
            The workers that share the refits, as in `kfold`.

        Returns
        -------
        Evaluation
            A row without which no model exists is NaN, and is in its `flagged`.

        Notes
        -----
        In R: ``MASS::lda(..., CV = TRUE)``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.loo().confusion().error
        0.02
        """
        return leave_one_out(self.fit_record, n_jobs)

    def kfold(
        self,
        folds: int = USUAL_FOLDS,
        *,
        repeats: int = 1,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> FoldEvaluation:
        """Stratified k-fold validation: each row is scored by a refit without its fold.

        Any selection, PCA and tuning are redone in each fold. Priors are held fixed. A group is
        never split. Without groups, a weighted row is repeated and its copies are dealt separately,
        unless the weights are fractional. The only row of a class is flagged, and not held out.

        Parameters
        ----------
        folds : int
            From 2 to the number of rows or groups. The default is 10, or that number if it is less.
        repeats : int
            How often to deal the folds afresh. The measures are then means, with their `spread`.
        seed : int
            For dealing the rows to the folds.
        n_jobs : int, optional
            The workers that share the folds; -1 is one for each core. The default is joblib's own
            setting, and so one. The result is the same for any number.

        Returns
        -------
        FoldEvaluation
            Of every training row.

        Notes
        -----
        In R: the nearest is ``caret::train`` with ``trainControl("cv")``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.kfold(5, seed=1).title
        '5-fold'
        """
        return kfold(self.fit_record, folds, seed, repeats, n_jobs)

    def permutation_test(
        self,
        permutations: int = 999,
        *,
        seed: int = 0,
        folds: int | None = None,
        within: ColumnLike | str | None = None,
        n_jobs: int | None = None,
    ) -> PermutationTest:
        """Test validated accuracy, Wilks' lambda and the distances by permuting the classes.

        Any selection and tuning are redone for each permutation. Groups that each lie in one class
        are permuted whole. Otherwise the groups exchange the names of their classes.

        Parameters
        ----------
        permutations : int
            How many to draw. No p-value can be below 1 / (1 + `permutations`).
        seed : int
            For the permutations, and for dealing any folds.
        folds : int, optional
            Validate by so many stratified folds. The default leaves out each row or group where
            that is cheap, and otherwise uses ten folds.
        within : array_like or str, optional
            Each row's stratum, such as its site, or the name of that column of the data. Classes
            are then exchanged only within strata. What validation holds out does not change.
        n_jobs : int, optional
            Workers for a model that must be refitted, as in joblib. They do not change the result.

        Returns
        -------
        PermutationTest
            With `observed`, `pvalues`, `null`, `pairwise` and `summary`.

        Notes
        -----
        In R: a loop of ``MASS::lda(x, sample(y), CV = TRUE)``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.permutation_test(999).pvalues.to_dict()
        {'accuracy': 0.001, 'wilks': 0.001}
        """
        return permutation_test(self.fit_record, permutations, seed, folds, n_jobs, within)

    def summary(self, *, full: bool = False, alpha: float = 0.05) -> Summary:
        """Gather the tables of the fit.

        Parameters
        ----------
        full : bool
            Add rates by class and, for LDA and QDA, the tests and tables of SAS and SPSS.
        alpha : float
            Intervals have level 1 - `alpha`.

        Returns
        -------
        Summary
            It gives text, HTML, LaTeX, CSV, JSON or DataFrames.

        Notes
        -----
        In R: ``print(fit)``, which shows less.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> list(res.summary().frames)[1:3]
        ['Classes', 'Class means']
        """
        return summarize(self._record_for_tests, full=full, alpha=alpha)

    def report(
        self,
        path: PathLike,
        *,
        title: str | None = None,
        positive: Label | None = None,
        digits: int | None = None,
        permutation: PermutationTest | int | None = None,
        test: HeldOut | None = None,
        threshold: Threshold | None = None,
        costs: Costs | None = None,
        variable_labels: Mapping[str, str] | None = None,
        cases: TableLike | None = None,
    ) -> None:
        """Write the analysis up in APA's style: methods, results, caveats, tables and figures.

        It gives only the tests that hold for this fit, and validates as `summary` does.

        Parameters
        ----------
        path : str or path
            A ``.docx`` file, or a self-contained ``.html`` one. A failed write leaves an old one
            whole.
        title : str, optional
            The default names the model and the response.
        positive : label, optional
            The event, for sensitivity and specificity. The default is the class of a `threshold`,
            or the one of two that it `costs` more to miss. Otherwise no class is called the event.
        digits : int, optional
            Decimal places. The default is 2, or more where a predictor's units need them.
            Percentages have one fewer, and p-values at least 3.
        permutation : PermutationTest or int, optional
            This model's `permutation_test`, or the number of permutations for a new one. Without
            it, the accuracy is set beside chance but is not tested.
        test : table or tuple, optional
            Held-out rows, whose results then lead: a table that holds the response, or
            ``(endog, exog)``, or ``(endog, exog, freq_weights)``.
        threshold, costs : optional
            The rule in use, as in `predict`. Pass a `Cutoff`'s own ``threshold``, unrounded, and
            the paper says which rows chose it.
        variable_labels : mapping, optional
            A reader's words for some columns, in place of those of the file.
        cases : table, optional
            Rows of unknown class, each of which gets a paragraph. `case_report` says more.

        Examples
        --------
        >>> import tempfile
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     res.report(f"{folder}/iris.docx", title="Three irises", permutation=999)
        """
        options = writeup.ReportOptions(
            title, positive, digits, permutation, test, threshold, costs, variable_labels, cases
        )
        writeup.write(self._record_for_tests, type(self.model).__name__, path, options)

    def case_report(
        self,
        cases: TableLike,
        path: PathLike,
        *,
        title: str | None = None,
        digits: int | None = None,
        threshold: Threshold | None = None,
        costs: Costs | None = None,
        variable_labels: Mapping[str, str] | None = None,
    ) -> None:
        """Report on some unknown cases, as FORDISC does, from whichever measurements each has.

        Each gets the classes in order of distance, with posteriors and typicalities; its
        measurements; the validated accuracy of those measurements; and its place on the plot.

        Parameters
        ----------
        cases : table
            Up to 50 rows, which are named by their index. They may have gaps, or lack columns.
        path, title, digits, threshold, costs, variable_labels
            As in `report`.

        Examples
        --------
        >>> import tempfile
        >>> from ldastats import LDA, datasets
        >>> iris = datasets.load("iris")
        >>> res = LDA.from_formula("Species ~ .", iris.drop(index=70)).fit()
        >>> case = iris.loc[[70], ["Sepal.Length", "Petal.Length"]]
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     res.case_report(case, f"{folder}/case.docx")
        """
        options = writeup.ReportOptions(
            title,
            digits=digits,
            threshold=threshold,
            costs=costs,
            variable_labels=variable_labels,
            cases=cases,
        )
        writeup.write_cases(self._record_for_tests, type(self.model).__name__, path, options)

    def bootstrap(
        self, resamples: int = 1000, *, seed: int = 0, n_jobs: int | None = None
    ) -> Bootstrap:
        """Redo the whole procedure on resamples of each class's rows, or of whole groups.

        Parameters
        ----------
        resamples : int
            How many to draw. Any selection, PCA and tuning are redone in each.
        seed : int
            It gives the same result for any number of workers.
        n_jobs : int, optional
            The number of workers. The default is joblib's own configuration.

        Returns
        -------
        Bootstrap
            Corrected measures, intervals for coefficients and loadings, and rates of selection.

        Notes
        -----
        In R: the nearest are ``rms::validate`` and ``boot::boot`` with ``strata``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.bootstrap(200, seed=1).conf_int().shape
        (10, 2)
        """
        return bootstrap(self.fit_record, resamples, seed, n_jobs)

    @property
    def _record_for_tests(self) -> FitRecord:
        """The fit record, with any choice that the user has since made of how to test."""
        return self.fit_record

    def _keep_totals(self, consequence: str) -> None:
        try:
            keep_totals(self.fit_record)
        except RowsLost as error:
            warn_of(DataWarning, error.note.after(consequence))

    def _linear_counterpart(self, routine: str, code: str) -> Counterpart:
        """That of a linear model which brings its own R `code`."""
        record = self.fit_record
        rule = cast("LinearRule", record.estimator.rule(record.estimate, record.prior))
        params = partial(pd.DataFrame, rule.coefficients, record.schema.terms, self.classes)
        return Counterpart(routine, {}, lambda: {"params": params()}, code=code)

    def save(self, path: PathLike, *, include_rows: bool = False) -> None:
        """Write the model as versioned JSON, with no training rows. `ldastats.load` reads it.

        Parameters
        ----------
        path : str or path
            The file. A failed write leaves an old one whole.
        include_rows : bool
            Save even if a training row could be read back from the statistics, as when a class
            or a factor's level has one row. Otherwise that is refused.

        Notes
        -----
        In R: ``saveRDS``.

        Examples
        --------
        >>> import tempfile
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     res.save(f"{folder}/iris.json")
        """
        self._keep_totals("The model is saved without the summary's tables that need rows.")
        files.save(self.fit_record, path, include_rows=include_rows)

    def export(
        self,
        path: PathLike,
        *,
        dialect: DialectName | None = None,
        table: str | None = None,
        keep: Sequence[str] = (),
        threshold: Threshold | None = None,
        costs: Costs | None = None,
        abstain: float | None = None,
    ) -> None:
        """Write a linear or quadratic model, with its formula and its rule, for use elsewhere.

        The file gives "predicted" and "posterior_<class>" as `predict` does, and holds no training
        rows. A row that `predict` refuses gets no answer.

        Parameters
        ----------
        path : str or path
            A ``.sql`` file is one SELECT. A ``.py`` file defines ``predict(row: dict) -> dict``
            with the standard library alone. An ``.xlsx`` file is a calculator of live formulas.
        dialect : {"sqlite", "duckdb", "postgres"}, optional
            The database. The default is SQLite.
        table : str, optional
            The table or view that the query reads. The default is "scoring_rows".
        keep : list of str, optional
            Columns to copy to the output, such as an id.
        threshold, costs, abstain : optional
            How a class is chosen, as in `predict`.

        Raises
        ------
        InputError
            If the target cannot hold some transform, name or size. Nothing is then written.

        Examples
        --------
        >>> import runpy, tempfile
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ log(Petal.Length)", datasets.load("iris")).fit()
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     res.export(f"{folder}/score.py")
        ...     runpy.run_path(f"{folder}/score.py")["predict"]({"Petal.Length": 4.2})["predicted"]
        'versicolor'
        """
        decision = self._decision(costs, threshold, abstain, None, None)
        export(self.fit_record, path, ExportOptions(decision, dialect, table, keep))

    def remove_data(self) -> None:
        """Let go of the training rows, as statsmodels does, so that a pickle is small and private.

        The results are then like a loaded model: they predict new rows and print their summary.
        Other results of the same model keep their rows.

        Notes
        -----
        In R: the nearest is ``butcher::axe_data``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.remove_data()
        >>> hasattr(res, "fittedvalues"), res.confusion().accuracy
        (False, 0.98)
        """
        if self.fit_record.estimator.keeps_rows:
            raise UnavailableError("This model predicts from its training rows, so it needs them.")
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
