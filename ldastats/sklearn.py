"""The models as scikit-learn estimators, for pipelines and searches."""

import inspect
from contextlib import suppress
from copy import copy, deepcopy
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ldastats import models
from ldastats._core.linear import log_prior
from ldastats._core.moments import Moments
from ldastats._core.rows import Array, rowdot
from ldastats._data import chunks
from ldastats._data.assembly import CONSTANT_NAMES
from ldastats._data.containers import ColumnLike, TableLike
from ldastats._data.intake import Attrition
from ldastats._data.levels import Levels
from ldastats._data.priors import PriorLike
from ldastats._data.sample import OR_NEW_ROWS, RowsLost, Source
from ldastats._io.records import tallies, version1
from ldastats._io.records.fields import Fields
from ldastats._messages import collected_warnings, listing
from ldastats.exceptions import InputError, Note, Option, UnavailableError
from ldastats.fitting import files
from ldastats.fitting.capabilities import need
from ldastats.fitting.options import declarations
from ldastats.fitting.prediction import Which
from ldastats.models import LDA, QDA, LDAResults, QDAResults, Results
from ldastats.models.gaussian.estimator import Degenerate, FitMethod, GaussianEstimator, Shrinkage
from ldastats.models.model import Classifier

__all__ = [
    "KNNClassifier",
    "KernelDiscriminantClassifier",
    "LDAClassifier",
    "PLSDAClassifier",
    "QDAClassifier",
    "ShrunkenCentroidsClassifier",
]

R = TypeVar("R", bound=Results)


class _Classifier(ClassifierMixin, BaseEstimator, Generic[R]):  # type: ignore[misc]
    """What every estimator shares."""

    _model_type: ClassVar[type[Classifier]]
    _results: R | None
    _tally: chunks.Tally | None
    prior: PriorLike | None
    check_totals: bool = True  # older pickles lack these two, and find the defaults here
    include_rows: bool = False

    def _options(self) -> dict[str, object]:
        """Those of the parameters that are options of the model's `fit`."""
        names = {"seed", *declarations(self._model_type.estimator_type)}
        return {name: value for name, value in self.get_params().items() if name in names}

    def _fitted(self, model: Classifier) -> R:
        return model.fit(**self._options())

    def _statistics_to_keep(self) -> Moments | None:
        """What a pickle holds in place of the training rows."""
        return None

    def _predictor_names(self) -> list[str]:
        """A name for each feature. One that the models would take for an intercept gains a `_`."""
        unnamed = [f"x{number}" for number in range(1, self.n_features_in_ + 1)]
        names = list(getattr(self, "feature_names_in_", unnamed))
        for position, name in enumerate(names):
            if name in CONSTANT_NAMES:
                while name in names:
                    name += "_"
                names[position] = name
        return names

    def _checked(
        self, X: TableLike, y: ColumnLike, sample_weight: ArrayLike | None, *, reset: bool
    ) -> tuple[pd.Series, pd.DataFrame, Array | None]:
        x, labels = validate_data(self, X, y, reset=reset, dtype=np.float64)
        check_classification_targets(labels)
        frame = pd.DataFrame(x, columns=self._predictor_names(), copy=False)
        weights = None if sample_weight is None else np.asarray(sample_weight)
        if weights is not None and not weights.any():
            raise InputError(
                ("Every ", Option("sample_weight"), " is zero."), "Give some row a positive weight."
            )
        # As categories, labels are taken as they are, however many or alike.
        return pd.Series(labels, name=getattr(y, "name", None), dtype="category"), frame, weights

    def fit(self, X: TableLike, y: ColumnLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to all the rows.

        Parameters
        ----------
        X : array_like of shape (n, p)
            Numeric predictors.
        y : array_like of length n
            The class of each row.
        sample_weight : array_like of length n, optional
            How often each row occurs.

        Returns
        -------
        self
            The fitted estimator.

        Notes
        -----
        In R: ``MASS::lda(x, grouping)`` or ``MASS::qda(x, grouping)``.

        Examples
        --------
        >>> from ldastats import datasets
        >>> X = datasets.load("iris")
        >>> y = X.pop("Species")
        >>> LDAClassifier().fit(X, y).classes_.tolist()
        ['setosa', 'versicolor', 'virginica']
        """
        labels, frame, weights = self._checked(X, y, sample_weight, reset=True)
        model = self._model_type(
            labels, frame, prior=self.prior, freq_weights=weights, check_totals=self.check_totals
        )
        self._results = self._fitted(model)
        self._tally = None
        self.classes_ = np.unique(labels.to_numpy())
        return self

    @property
    def results_(self) -> R:
        """The full ldastats results, with `summary()` and the rest."""
        check_is_fitted(self)
        if self._results is None:  # solved only when needed, since early parts may hold one class
            assert self._tally is not None
            schema, moments = chunks.finish(self._tally, "raise")
            source = Source(Note("partial_fit keeps none.", OR_NEW_ROWS), moments)
            training = self._model_type.training_of(schema, source, self.prior)
            self._results = self._fitted(self._model_type.from_training(training))
        return self._results

    def _predict(self, X: TableLike, which: Which, dimen: int | None = None) -> Array:
        results = self.results_
        x = validate_data(self, X, reset=False, dtype=np.float64)
        return results.predict(x, which, dimen=dimen).to_numpy(copy=True)

    def _for_every_class(self, values: Array, absent: float) -> Array:
        """The fitted classes' columns as those of `classes_`."""
        positions = self.results_.classes.get_indexer(self.classes_.tolist())
        return np.where(positions < 0, absent, values[:, positions])

    def predict(self, X: TableLike) -> Array:
        """The most probable class of each row.

        Parameters
        ----------
        X : array_like of shape (n, p)
            The rows, with the columns that were fitted.

        Returns
        -------
        ndarray
            n labels.

        Notes
        -----
        In R: ``predict(fit, x)$class``.

        Examples
        --------
        >>> from ldastats import datasets
        >>> X = datasets.load("iris")
        >>> y = X.pop("Species")
        >>> LDAClassifier().fit(X, y).predict(X[:1]).tolist()
        ['setosa']
        """
        return self._predict(X, "class").astype(self.classes_.dtype)

    def predict_proba(self, X: TableLike) -> Array:
        """Each row's posterior probability of each class.

        Parameters
        ----------
        X : array_like of shape (n, p)
            The rows, with the columns that were fitted.

        Returns
        -------
        ndarray
            n x K, in the order of `classes_`.

        Notes
        -----
        In R: ``predict(fit, x)$posterior``.

        Examples
        --------
        >>> from ldastats import datasets
        >>> X = datasets.load("iris")
        >>> y = X.pop("Species")
        >>> LDAClassifier().fit(X, y).predict_proba(X)[70].round(3).tolist()
        [0.0, 0.253, 0.747]
        """
        return self._for_every_class(self._predict(X, "posterior"), 0)

    def predict_log_proba(self, X: TableLike) -> Array:
        """The logarithms of `predict_proba`, which do not underflow.

        Parameters
        ----------
        X : array_like of shape (n, p)
            The rows, with the columns that were fitted.

        Returns
        -------
        ndarray
            n x K, in the order of `classes_`.

        Notes
        -----
        In R: ``log(predict(fit, x)$posterior)``, which may underflow.

        Examples
        --------
        >>> from ldastats import datasets
        >>> X = datasets.load("iris")
        >>> y = X.pop("Species")
        >>> LDAClassifier().fit(X, y).predict_log_proba(X).shape
        (150, 3)
        """
        return self._for_every_class(self._predict(X, "log_posterior"), -np.inf)

    def decision_function(self, X: TableLike) -> Array:
        """For two classes the log-odds of the second, and else a score for each class.

        Parameters
        ----------
        X : array_like of shape (n, p)
            The rows, with the columns that were fitted.

        Returns
        -------
        ndarray
            n numbers for two classes, and else n x K.

        Examples
        --------
        >>> from ldastats import datasets
        >>> X = datasets.load("iris")
        >>> y = X.pop("Species")
        >>> QDAClassifier().fit(X, y == "virginica").decision_function(X).shape
        (150,)
        """
        logs = self.predict_log_proba(X)
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def __getstate__(self) -> dict[str, object]:
        if not self.include_rows and (problem := self._shown_row()):
            remedy = "If whoever gets the pickle may see your rows, set_params(include_rows=True)."
            raise InputError(problem, remedy)
        return self._state()

    def __copy__(self) -> Self:
        """Copies stay in memory, so none is refused."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        twin = object.__new__(type(self))
        twin.__setstate__(deepcopy(self._state(), memo))
        return twin

    def _shown_row(self) -> str | None:
        """Why a training row could be read back from a pickle, if one could."""
        if not hasattr(self, "classes_") or self._model_type.estimator_type.keeps_rows:
            return None  # as with scikit-learn's own neighbours, such a pickle is its rows
        with collected_warnings(), suppress(InputError):  # early parts may have no model yet
            reason = files.shown_row(copy(self).results_.fit_record)
            return None if reason is None else reason.problem
        statistics = self._tally and self._tally.statistics
        if statistics and (statistics.moments.counts == 1).any():
            return "A training row could be read back, since its class has only one row so far."
        return None

    def _state(self) -> dict[str, object]:
        """The attributes, with class statistics in place of any rows."""
        state = dict(super().__getstate__())
        if state.get("_tally") is not None:
            state["_tally"] = tallies.tally_record(state["_tally"])
        if state.get("_results") is not None:
            state["_results"] = self._results_without_rows()
        return state

    def _results_without_rows(self) -> R:
        """The results with no source of rows."""
        record = self.results_.fit_record
        statistics = self._statistics_to_keep()
        source = Source(Note("a pickled estimator keeps none.", OR_NEW_ROWS), statistics)
        record = files.statistics_only(record, source)
        return type(self.results_)(self._model_type.from_training(record.training), record)

    def __setstate__(self, state: dict[str, object]) -> None:
        stored = state.get("_tally")
        if stored is not None:
            record = stored if isinstance(stored, dict) else version1.tally_record(stored)
            state = {**state, "_tally": tallies.read_tally(Fields(record))}
        super().__setstate__(state)


class _Gaussian(_Classifier[R]):
    """What LDA and QDA share: they can be fitted a part at a time."""

    _results_type: type[R]
    # Older pickles lack these, and find the defaults on the class.
    pca: int | float | None = None
    pca_scale: bool = False

    def _estimator(self) -> GaussianEstimator:
        """The options of the fit, checked."""
        estimator = self._model_type.estimator_type(**self._options())
        assert isinstance(estimator, GaussianEstimator)
        return estimator

    def _fitted(self, model: Classifier) -> R:
        return self._results_type(model, model.run(self._estimator()))

    def _statistics_to_keep(self) -> Moments | None:
        """`partial_fit` can go on from these."""
        with suppress(RowsLost, UnavailableError):
            return self.results_.fit_record.training.source.moments(self._by_class)
        return None

    def partial_fit(
        self,
        X: TableLike,
        y: ColumnLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows to those seen so far. The result equals one `fit` of them all.

        Parameters
        ----------
        X, y : array_like
            As in `fit`.
        classes : array_like, optional
            Every class. One that has no rows yet has posterior 0.
        sample_weight : array_like of length n, optional
            How often each row occurs.

        Returns
        -------
        self
            The estimator.

        Examples
        --------
        >>> from ldastats import datasets
        >>> X = datasets.load("iris")
        >>> y = X.pop("Species")
        >>> LDAClassifier().partial_fit(X[:70], y[:70]).partial_fit(X[70:], y[70:]).score(X, y)
        0.98
        """
        estimator = self._estimator()
        if estimator.is_robust or estimator.shrinkage == "auto":
            raise InputError(
                ("Robust methods and ", Option("shrinkage", "auto"), " need every row at once."),
                "Use fit instead of partial_fit.",
            )
        is_first = not hasattr(self, "classes_")
        labels, frame, weights = self._checked(X, y, sample_weight, reset=is_first)
        known = [np.unique(labels.to_numpy())]
        if classes is not None:
            unlisted = np.setdiff1d(known[0], classes).tolist()
            if unlisted:
                problem = (f"y has {listing(unlisted)}, which is not in ", Option("classes"), ".")
                raise InputError(problem, "Add it there.")
            known.append(np.asarray(classes))
        so_far = chunks.Tally()
        if not is_first:
            so_far = self._tally or self._tally_of_fit()
            known.append(self.classes_)
        self._tally = so_far.merge(chunks.tally((labels, frame, weights), "raise", self._by_class))
        self._results = None
        self.classes_ = np.unique(np.concatenate(known))
        return self

    @property
    def _by_class(self) -> bool:
        return self._model_type.estimator_type.statistics == "by class"

    def _tally_of_fit(self) -> chunks.Tally:
        training = self.results_.fit_record.training
        schema = training.schema
        return tallies.tally_of(
            Levels(schema.response.name, schema.classes, schema.counts),
            schema.design.names,
            training.source.moments(self._by_class),
            Attrition(
                weights="none" if schema.whole_weights else "fractional",
                squared_weights=schema.nobs / schema.worth,
            ),
            by_class=self._by_class,
        )


class LDAClassifier(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Gaussian[LDAResults]):  # type: ignore[misc]
    """`ldastats.LDA` as a classifier, and as a transformer to its axes.

    Parameters
    ----------
    prior : "equal", mapping or sequence, optional
        As in `LDA`.
    method, tol, shrinkage, nu, seed, pca, pca_scale : optional
        As in `LDA.fit`.
    n_components : int, optional
        How many axes `transform` gives. The default is all. Predictions always use all.
    degenerate : {"warn", "raise"}
        A column that alone separates the classes decides, with a warning, or is an error.
    check_totals : bool
        Whether `fit` refuses a row that is the sum or the mean of others.
    include_rows : bool
        Whether it may be pickled though its statistics give a row away, as a class of one row does.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.

    Notes
    -----
    In R: ``MASS::lda``.

    Examples
    --------
    >>> from ldastats import datasets
    >>> iris = datasets.load("iris")
    >>> X, y = iris.iloc[:, :4], iris["Species"]
    >>> LDAClassifier().fit(X, y).score(X, y)
    0.98
    """

    _model_type = LDA
    _results_type = LDAResults

    def __init__(
        self,
        *,
        prior: PriorLike | None = None,
        method: FitMethod = "moment",
        tol: float = 1e-4,
        shrinkage: Shrinkage | None = None,
        nu: float | None = None,
        seed: int | None = None,
        n_components: int | None = None,
        degenerate: Degenerate = "warn",
        pca: int | float | None = None,
        pca_scale: bool = False,
        check_totals: bool = True,
        include_rows: bool = False,
    ) -> None:
        self.prior = prior
        self.method = method
        self.tol = tol
        self.shrinkage = shrinkage
        self.nu = nu
        self.seed = seed
        self.n_components = n_components
        self.degenerate = degenerate
        self.pca = pca
        self.pca_scale = pca_scale
        self.check_totals = check_totals
        self.include_rows = include_rows

    def _fitted(self, model: Classifier) -> LDAResults:
        results = super()._fitted(model)
        if self.n_components is not None:
            need(results.fit_record.capabilities.axes).check_dimen(
                self.n_components, "n_components"
            )
        return results

    def decision_function(self, X: TableLike) -> Array:
        """``X @ coef_.T + intercept_``, without its loss of digits far from zero.

        Parameters
        ----------
        X : array_like of shape (n, p)
            The rows, with the columns that were fitted.

        Returns
        -------
        ndarray
            n numbers for two classes, and else n x K.

        Examples
        --------
        >>> from ldastats import datasets
        >>> X = datasets.load("iris")
        >>> y = X.pop("Species")
        >>> LDAClassifier().fit(X, y).decision_function(X).shape
        (150, 3)
        """
        check_is_fitted(self)
        if len(self.classes_) == 2:
            return super().decision_function(X)
        centroids, constants = self._centroids_and_constants()
        return self._for_every_class(self._predict(X, "scores") @ centroids.T + constants, -np.inf)

    def transform(self, X: TableLike) -> Array:
        """The discriminant scores.

        Parameters
        ----------
        X : array_like of shape (n, p)
            The rows, with the columns that were fitted.

        Returns
        -------
        ndarray
            n x `n_components`.

        Notes
        -----
        In R: ``predict(fit, x, dimen)$x``.

        Examples
        --------
        >>> from ldastats import datasets
        >>> X = datasets.load("iris")
        >>> y = X.pop("Species")
        >>> LDAClassifier(n_components=1).fit(X, y).transform(X)[70].round(3).tolist()
        [3.716]
        """
        return self._predict(X, "scores", self.n_components)

    @property
    def _n_features_out(self) -> int:
        return len(self.results_.svd[: self.n_components])

    @property
    def coef_(self) -> Array:
        """Slopes, in scikit-learn's shape: one row for two classes, else a row for each."""
        return self._coefficients()[1:].T

    @property
    def intercept_(self) -> Array:
        """The intercept of each row of `coef_`."""
        return self._coefficients()[0]

    @property
    def explained_variance_ratio_(self) -> Array:
        """Each axis's share of the between-class variance. In R: ``fit$svd^2 / sum(fit$svd^2)``."""
        return np.array(self.results_.proportion_of_trace)[: self.n_components]

    def _centroids_and_constants(self) -> tuple[Array, Array]:
        """The class means on the axes, and each class's score at the axes' origin."""
        record = self.results_.fit_record
        centroids = need(record.capabilities.axes).centroids(record.prior)
        return centroids, log_prior(record.prior) - rowdot(centroids, centroids) / 2

    def _coefficients(self) -> Array:
        results = self.results_
        if len(self.classes_) == 2:
            return np.array(results.params)
        centroids, constants = self._centroids_and_constants()
        slopes = np.array(results.scaling) @ centroids.T
        constants = constants - np.array(results.prior @ results.means) @ slopes
        intercepts = self._for_every_class(constants[None], -np.inf)
        return np.vstack([intercepts, self._for_every_class(slopes, 0)])


class QDAClassifier(_Gaussian[QDAResults]):
    """`ldastats.QDA` as a classifier.

    Parameters
    ----------
    prior : "equal", mapping or sequence, optional
        As in `QDA`.
    method, tol, shrinkage, pooling, nu, seed, pca, pca_scale : optional
        As in `QDA.fit`.
    degenerate : {"warn", "raise"}
        With "warn", a column that alone separates the classes decides, and where no class has more
        rows than there are predictors the fit is the limit of vanishing shrinkage. Each gives a
        warning. With "raise" these are errors, as any other singular class always is.
    check_totals : bool
        Whether `fit` refuses a row that is the sum or the mean of others.
    include_rows : bool
        Whether it may be pickled though its statistics give a row away, as a class of one row does.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.

    Notes
    -----
    In R: ``MASS::qda``.

    Examples
    --------
    >>> from ldastats import datasets
    >>> X = datasets.load("iris")
    >>> y = X.pop("Species")
    >>> QDAClassifier().fit(X, y).score(X, y)
    0.98
    """

    _model_type = QDA
    _results_type = QDAResults

    def __init__(
        self,
        *,
        prior: PriorLike | None = None,
        method: FitMethod = "moment",
        tol: float = 1e-7,
        shrinkage: Shrinkage | None = None,
        pooling: float = 0.0,
        nu: float | None = None,
        seed: int | None = None,
        degenerate: Degenerate = "warn",
        pca: int | float | None = None,
        pca_scale: bool = False,
        check_totals: bool = True,
        include_rows: bool = False,
    ) -> None:
        self.prior = prior
        self.method = method
        self.tol = tol
        self.shrinkage = shrinkage
        self.pooling = pooling
        self.nu = nu
        self.seed = seed
        self.degenerate = degenerate
        self.pca = pca
        self.pca_scale = pca_scale
        self.check_totals = check_totals
        self.include_rows = include_rows


_DOCSTRING = """`ldastats.{name}` as a classifier.

    Parameters
    ----------
    prior, check_totals : optional
        As in `{name}`.
    {options} : optional
        As in `{name}.fit`.
    include_rows : bool
        Whether it may be pickled though its statistics give a row away. A model that predicts from
        its training rows always holds them.

    Examples
    --------
    >>> from ldastats import datasets
    >>> X = datasets.load("iris")
    >>> y = X.pop("Species")
    >>> {name}Classifier().fit(X, y).score(X, y) > 0.9
    True
    """


def _classifier_of(model: type[Classifier]) -> type[_Classifier[Results]]:
    """The estimator whose parameters are those of a model and of its `fit`."""
    this, *options = inspect.signature(model.fit).parameters.values()
    shared = inspect.signature(LDAClassifier.__init__).parameters
    signature = inspect.Signature(
        [this, shared["prior"], *options, shared["check_totals"], shared["include_rows"]]
    )

    def initialise(self: object, **given: object) -> None:
        arguments = signature.bind(self, **given)
        arguments.apply_defaults()
        vars(self).update(arguments.kwargs)

    initialise.__signature__ = signature  # type: ignore[attr-defined]
    words = _DOCSTRING.format(name=model.__name__, options=", ".join(each.name for each in options))
    members = {
        "__init__": initialise,
        "__doc__": words,
        "__module__": __name__,
        "_model_type": model,
    }
    return type(f"{model.__name__}Classifier", (_Classifier,), members)


PLSDAClassifier = _classifier_of(models.PLSDA)
ShrunkenCentroidsClassifier = _classifier_of(models.ShrunkenCentroids)
KernelDiscriminantClassifier = _classifier_of(models.KernelDiscriminant)
KNNClassifier = _classifier_of(models.KNN)
