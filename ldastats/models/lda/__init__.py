"""Linear discriminant analysis."""

from collections.abc import Sequence
from typing import Self

from ldastats._data.containers import Label
from ldastats.fitting.options import Tuned
from ldastats.fitting.selection import USUAL_LEVEL, Direction, Selection, thresholds_of
from ldastats.fitting.standard_errors import CovarianceType
from ldastats.models.gaussian.estimator import FitMethod, Shrinkage
from ldastats.models.lda.estimator import LinearEstimator
from ldastats.models.lda.results import LDAResults
from ldastats.models.model import Classifier
from ldastats.models.selection import Stepwise, stepwise


class LDA(Classifier):
    """Linear discriminant analysis: Gaussian classes with one covariance.

    Parameters
    ----------
    endog : array_like of length n
        The class of each row. Their order is a categorical's own, or else sorted.
    exog : array_like or DataFrame, n x p
        The predictors. Text and categorical columns become dummies; no constant is needed.
    prior : "equal", mapping or sequence, optional
        By label, or in class order. The default is the class shares.
    freq_weights : array_like of length n, optional
        How often each row occurs.
    groups : array_like of length n, or str, optional
        The subject or sample of each row, or the column of `exog` that has it, which is then no
        predictor. Validation holds out whole groups, and standard errors allow for them.
    missing : {"raise", "drop"}
        What to do with rows that have a missing value.
    check_totals : bool
        Whether to refuse a row that is the sum or the mean of others.

    Notes
    -----
    In R: ``MASS::lda(x, grouping, prior)``.

    Examples
    --------
    >>> from ldastats import datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.svd.round(4).tolist()
    [48.6426, 4.58]
    """

    estimator_type = LinearEstimator

    def fit(
        self,
        *,
        method: FitMethod | Sequence[FitMethod] = "moment",
        tol: float | Sequence[float] = 1e-4,
        cov_type: CovarianceType = "jackknife",
        baseline: Label | None = None,
        shrinkage: Shrinkage | Tuned[float] | None = None,
        nu: float | Sequence[float] | None = None,
        seed: int | None = None,
        pca: int | float | Tuned[float] | None = None,
        pca_scale: bool | Sequence[bool] = False,
    ) -> LDAResults:
        """Estimate the class means and their shared covariance S, and solve Ba = λSa.

        A list in place of an option's value is chosen among by ten-fold validation.

        Parameters
        ----------
        method : {"moment", "mle", "t", "mve"}
            Divisor n - K; divisor n; or robustly, by the multivariate t or the minimum volume
            ellipsoid.
        tol : float
            A combination of standardised columns whose within-class sd is below this is cut, with a
            warning. So is one that varies only by rounding, however small this is.
        cov_type : {"jackknife", "nonrobust"}
            Standard errors that hold whatever the distribution, or those of normal theory. A model
            that has no rows, or has a class of one row, gets the second.
        baseline : label, optional
            The class that `params` sets the others against. The default is the first.
        shrinkage : float, "auto", "cv" or list, optional
            From 0 to 1: move S this far towards its diagonal. "auto" is Ledoit and Wolf's amount.
            "cv" or a list is tuned, as for `pca`.
        nu : float, optional
            The degrees of freedom for "t". The default is 5.
        seed : int, optional
            For the random subsets of "mve", or the folds of tuning. The default is 0.
        pca : int, float, "cv" or list, optional
            Fit to so many principal components of the predictors, or to the fewest that have this
            share of their variance. Coefficients are still those of the predictors. "cv" chooses
            from 1 to 50 by ten-fold validation, and a list chooses among its own values.
        pca_scale : bool
            Scale each predictor to variance 1 before the PCA.

        Returns
        -------
        LDAResults
            The fitted model.

        Notes
        -----
        In R: ``MASS::lda(..., method, tol, nu)``, which has no standard errors or shrinkage.
        With `pca`, that of ``prcomp(x, scale. = pca_scale)$x[, 1:pca]``, or ``adegenet::dapc``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> model = LDA.from_formula("Species ~ .", datasets.load("iris"))
        >>> model.fit(baseline="virginica").params.columns.tolist()
        ['setosa', 'versicolor']
        """
        record = self.run_options(
            method=method,
            tol=tol,
            cov_type=cov_type,
            baseline=self.baseline_position(baseline),
            shrinkage=shrinkage,
            nu=nu,
            seed=seed,
            pca=pca,
            pca_scale=pca_scale,
        )
        return LDAResults(self, record)

    def stepwise(
        self,
        direction: Direction = "both",
        *,
        enter: float = USUAL_LEVEL,
        stay: float = USUAL_LEVEL,
        f_enter: float | None = None,
        f_remove: float | None = None,
        include: Sequence[str] = (),
        max_steps: int | None = None,
        whole_factors: bool = False,
    ) -> Stepwise[Self]:
        """Select predictors on Wilks' lambda: by p as SAS's STEPDISC does, or by F as SPSS does.

        Parameters
        ----------
        direction : {"both", "forward", "backward"}
            "both" starts with no predictors, and may remove one that has entered.
        enter, stay : float
            A predictor enters if its p-value is below the first, and is removed if it is above the
            second.
        f_enter, f_remove : float, optional
            In place of those: it enters if its F is above the first, and is removed if it is below
            the second. Given one, the other is SPSS's, 3.84 or 2.71, if that does not cross it.
        include : list of str
            Predictors, or factors, that are in from the start and are never removed.
        max_steps : int, optional
            Stop after so many entries and removals.
        whole_factors : bool
            The columns of a factor, spline or interaction enter and leave together, by Rao's F.
            Otherwise each dummy stands alone.

        Returns
        -------
        Stepwise
            The steps, and the `model` of the selected predictors.

        Notes
        -----
        In R: ``klaR::greedy.wilks`` selects forward on the same statistic.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> model = LDA.from_formula("Species ~ .", datasets.load("iris"))
        >>> model.stepwise("forward", enter=0.01).selected
        ['Petal.Length', 'Sepal.Width', 'Petal.Width']
        """
        thresholds = thresholds_of(enter, stay, f_enter, f_remove)
        selection = Selection(direction, *thresholds, include, max_steps, bool(whole_factors))
        return stepwise(self, selection)
