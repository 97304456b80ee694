"""The results of a model whose log-odds are linear: coefficients, tests and intervals."""

from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Literal

import numpy as np
import pandas as pd
from statsmodels.stats.contrast import ContrastResults

from ldastats._data.containers import Label, TableLike, is_lazy
from ldastats._data.priors import class_position
from ldastats.exceptions import InputError, Option, UnavailableError
from ldastats.fitting.capabilities import need
from ldastats.fitting.procedure import FitRecord
from ldastats.inference import contrasts
from ldastats.inference.confusion import with_notes
from ldastats.inference.contrasts import Hypothesis
from ldastats.inference.log_odds import LogOdds
from ldastats.models.attributes import optional_property
from ldastats.models.results import Results


def _for_one_class(table: pd.DataFrame, log_odds: LogOdds, positive: Label) -> pd.DataFrame:
    """One class's rows of a table of log-odds and their limits."""
    classes = log_odds.classes
    position = class_position(positive, classes.tolist(), "positive")
    if position != log_odds.baseline:
        return table[table.index.get_level_values("class") == classes[position]]
    if len(classes) > 2:
        raise InputError(
            (Option("positive"), " names the baseline, which the others are set against."),
            ("Fit with another ", Option("baseline"), "."),
        )
    index = pd.MultiIndex.from_product(
        [classes[[position]], log_odds.terms], names=table.index.names
    )
    return pd.DataFrame(-table.to_numpy()[:, [0, 2, 1]], index, table.columns)


@dataclass(frozen=True)
class Equation:
    """One class's log-odds against the baseline, in the flat form that `summary_col` takes.

    Attributes
    ----------
    params, bse, tvalues, pvalues : Series
        One column of each of the model's own tables.
    nobs : float
        The rows used.
    model : object
        It has the `endog_names` and `exog_names` that label the column.

    Notes
    -----
    In R: one row of ``coef(nnet::multinom(...))``, with its standard errors.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.equations()[0].model.endog_names
    'LDA versicolor vs setosa'
    """

    params: pd.Series
    bse: pd.Series
    tvalues: pd.Series
    pvalues: pd.Series
    nobs: float
    model: SimpleNamespace
    _df: float

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Give Wald confidence limits.

        Parameters
        ----------
        alpha : float
            Intervals have level 1 - `alpha`.

        Returns
        -------
        DataFrame
            `lower` and `upper` for each term.

        Notes
        -----
        In R: ``confint.default``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.equations()[0].conf_int().shape
        (5, 2)
        """
        margin = contrasts.critical_value(alpha, self._df) * self.bse
        return pd.DataFrame({"lower": self.params - margin, "upper": self.params + margin})


class LogOddsResults(Results):
    """Results that have `params`, and all that follows from them.

    Attributes
    ----------
    use_t : bool
        Whether tests use t and F, rather than z and chi-square.

    Notes
    -----
    In R: the object that ``nnet::multinom`` returns. ``MASS::lda`` gives no log-odds.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.baseline, res.params.shape
    ('setosa', (5, 2))
    """

    use_t: bool

    @property
    def _record_for_tests(self) -> FitRecord:
        if self.use_t == type(self).use_t and self.fit_record.schema.grouping is None:
            return self.fit_record
        return replace(self.fit_record, use_t=self.use_t)

    @optional_property
    def _log_odds(self) -> LogOdds:
        return need(self._record_for_tests.capabilities.log_odds, "linear log-odds")

    @property
    def baseline(self) -> Label:
        """The class that `params` sets the others against."""
        return self.fit_record.schema.classes[self._log_odds.baseline]

    @property
    def params(self) -> pd.DataFrame:
        """Log-odds against the baseline: `const` and the predictors, by each other class.

        The index is ``const`` followed by ``model.exog_names``, which has no constant.

        In R: ``t(coef(fit))`` of ``nnet::multinom``.
        """
        return self._log_odds.params()

    @property
    def cov_type(self) -> str:
        """The source of standard errors: "jackknife", as always with groups, or "nonrobust"."""
        return self._log_odds.cov_type

    @property
    def bse(self) -> pd.DataFrame:
        """Standard errors of `params`. A term that no row, or only one, determines has NaN.

        With groups they come from the jackknife over groups, and tests use t on G - 1 df, where G
        is Kish's count of the groups.

        In R: ``t(summary(fit)$standard.errors)`` of ``nnet::multinom``.
        """
        return self._log_odds.bse()

    @property
    def tvalues(self) -> pd.DataFrame:
        """Each of `params` over its standard error."""
        return self.params / self.bse

    @property
    def pvalues(self) -> pd.DataFrame:
        """Two-sided Wald p-values."""
        statistics = self.tvalues
        values = self._log_odds.pvalues(statistics.to_numpy())
        return pd.DataFrame(values, statistics.index, statistics.columns)

    def conf_int(
        self, alpha: float = 0.05, *, method: Literal["wald", "exact"] = "wald"
    ) -> pd.DataFrame:
        """Give confidence limits for `params`.

        Parameters
        ----------
        alpha : float
            Intervals have level 1 - `alpha`.
        method : {"wald", "exact"}
            "exact" is exact in any sample under LDA's Gaussian model. It exists for slopes only, so
            `const` is NaN. It is refused if the rows are in groups.

        Returns
        -------
        DataFrame
            `lower` and `upper`, with a row for each (class, term).

        Notes
        -----
        In R: ``confint`` of ``nnet::multinom``. MASS has none for LDA.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.conf_int(method="exact").loc["virginica", "Petal.Width"].round(2).tolist()
        [23.91, 53.11]
        """
        return self._log_odds.conf_int(alpha, method)

    def odds_ratios(
        self,
        alpha: float = 0.05,
        *,
        method: Literal["wald", "exact"] = "wald",
        positive: Label | None = None,
    ) -> pd.DataFrame:
        """Give what one unit of each predictor multiplies a class's odds against the baseline by.

        Parameters
        ----------
        alpha, method : optional
            As in `conf_int`.
        positive : label, optional
            The only class to give. Of two, it may be the baseline, which is then set against the
            other.

        Returns
        -------
        DataFrame
            `odds ratio`, `lower` and `upper`, with a row for each (class, term). `const` has the
            odds where every predictor is 0. If the model has no standard errors the limits are NaN,
            and a warning and ``attrs["notes"]`` say why.

        Notes
        -----
        In R: ``exp(cbind(coef(fit), confint.default(fit)))``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ Sepal.Width", datasets.load("iris")).fit()
        >>> res.odds_ratios().loc["virginica", "Sepal.Width"].round(3).tolist()
        [0.02, 0.004, 0.107]
        """
        table = self.conf_int(alpha, method=method)
        table.insert(0, "odds ratio", self.params.to_numpy().T.ravel())
        if positive is not None:
            table = _for_one_class(table, self._log_odds, positive)
        with np.errstate(over="ignore"):
            ratios = np.exp(table)
        reason = self._log_odds.no_inference
        return with_notes(ratios, self._log_odds.caveats if reason is None else (reason,))

    def log_odds(self, a: Label, b: Label, *, alpha: float = 0.05) -> pd.DataFrame:
        """The coefficient table of log P(a | x) / P(b | x). Their boundary is where it is 0.

        Parameters
        ----------
        a, b : label
            Two different classes.
        alpha : float
            Intervals have level 1 - `alpha`.

        Returns
        -------
        DataFrame
            For each term: its coefficient, standard error, test and interval.

        Notes
        -----
        In R: ``summary`` of ``nnet::multinom``, after ``relevel(y, b)``. MASS has none for LDA.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.log_odds("virginica", "versicolor")["coef"].round(1).tolist()
        [-31.5, -3.3, -3.4, 7.6, 14.6]
        """
        classes = self.fit_record.schema.classes
        position = class_position(a, classes, "log_odds")
        base = class_position(b, classes, "log_odds")
        if position == base:
            raise InputError(f"log_odds needs two different classes, and both are {a!r}.")
        return self._log_odds.pair_table(position, base, alpha)

    def cov_params(self) -> pd.DataFrame:
        """Give the covariance of `params`, stacked by class.

        Returns
        -------
        DataFrame
            Square, and indexed by (class, term).

        Notes
        -----
        In R: ``vcov`` of ``nnet::multinom``. MASS has none for LDA.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.cov_params().shape
        (10, 10)
        """
        return self._log_odds.cov_params()

    def t_test(self, r_matrix: Hypothesis) -> ContrastResults:
        """Test each row of Rθ = q, as in statsmodels.

        Parameters
        ----------
        r_matrix : array, (R, q) or str
            R, (R, q), or text such as ``"virginica:x1 = versicolor:x1"``. A term with no class
            stands for that term in every class. θ is in the order of `cov_params`.

        Returns
        -------
        ContrastResults
            statsmodels' results, with `effect`, `sd`, `tvalue` and `pvalue`.

        Notes
        -----
        In R: the nearest is ``multcomp::glht``, with no adjustment.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.t_test("virginica:Petal.Width = versicolor:Petal.Width").tvalue.round(2)
        array([4.81])
        """
        return self._log_odds.t_test(r_matrix)

    def wald_test(
        self, r_matrix: Hypothesis, *, use_f: bool | None = None, scalar: bool = True
    ) -> ContrastResults:
        """Test all rows of Rθ = q together.

        Parameters
        ----------
        r_matrix : array, (R, q) or str
            The hypothesis, as in `t_test`.
        use_f : bool, optional
            Use F rather than chi-square. The default is F for LDA and for any model with groups,
            and otherwise chi-square. G groups can test at most G - 1 restrictions together.
        scalar : bool
            Give the statistic as a number. False gives a 1 x 1 array.

        Returns
        -------
        ContrastResults
            statsmodels' results, with `statistic` and `pvalue`.

        Notes
        -----
        In R: ``car::linearHypothesis``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> round(float(res.wald_test("Sepal.Length = 0").pvalue), 4)
        0.0281
        """
        return self._log_odds.wald_test(r_matrix, use_f, scalar)

    def f_test(self, r_matrix: Hypothesis) -> ContrastResults:
        """Test all rows of Rθ = q together by F. It is `wald_test` with ``use_f=True``.

        Parameters
        ----------
        r_matrix : array, (R, q) or str
            The hypothesis, as in `t_test`.

        Returns
        -------
        ContrastResults
            statsmodels' results, with `fvalue`, `pvalue`, `df_num` and `df_denom`.

        Notes
        -----
        In R: ``car::linearHypothesis(..., test = "F")``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> int(res.f_test("Sepal.Length = 0").df_num)
        2
        """
        return self.wald_test(r_matrix, use_f=True)

    def get_prediction(self, exog: TableLike | None = None) -> contrasts.Prediction:
        """Predict log-odds and posteriors, with their standard errors.

        Parameters
        ----------
        exog : table, optional
            New rows, in memory. The default is the training rows.

        Returns
        -------
        Prediction
            Its `summary_frame` adds intervals.

        Notes
        -----
        In R: ``predict(glm(...), se.fit = TRUE)``, for two classes of a logit.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.get_prediction().posterior_se.shape
        (150, 3)
        """
        if is_lazy(exog):
            raise UnavailableError("get_prediction needs rows in memory.", "Pass exog.compute().")
        training = self.fit_record.training
        if exog is None:
            x = training.source.sample("get_prediction()").x
        else:
            design = training.schema.design
            x = design.matrix(design.frame(exog))
        return self._log_odds.prediction(x, self.predict(exog, "log_posterior"))

    def equations(self) -> list[Equation]:
        """Each column of `params` as flat results: ``summary_col([*res.equations(), logit])``.

        Returns
        -------
        list of Equation
            One for each class but the baseline.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> [equation.params.name for equation in res.equations()]
        ['versicolor', 'virginica']
        """
        tables = (self.params, self.bse, self.tvalues, self.pvalues)
        equations = []
        for label in tables[0].columns:
            names = SimpleNamespace(
                endog_names=f"{type(self.model).__name__} {label} vs {self.baseline}",
                exog_names=list(tables[0].index),
            )
            params, bse, tvalues, pvalues = (table[label] for table in tables)
            equations.append(
                Equation(params, bse, tvalues, pvalues, self.nobs, names, self._log_odds.df)
            )
        return equations
