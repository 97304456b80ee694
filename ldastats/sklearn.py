"""LDA and QDA as scikit-learn estimators, for pipelines and searches."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ldastats._checks import check_choice, check_whole
from ldastats._core.linear import log_prior
from ldastats._core.rows import Array, rowdot
from ldastats._data import chunks
from ldastats._data.sample import WITHOUT_ROWS, Source
from ldastats._messages import listing, warn
from ldastats.exceptions import InputError, Option, RankWarning
from ldastats.models import LDA, QDA
from ldastats.models.gaussian import ORDINARY, ROBUST, fit_options
from ldastats.models.qda import SingularClass

__all__ = ["LDAClassifier", "QDAClassifier"]

_FIT_OPTIONS = ("method", "tol", "shrinkage", "pooling", "nu", "seed")


class _Estimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    _model: ClassVar[type[LDA] | type[QDA]]
    _tally: chunks.Tally | None
    prior: Any

    def _checked(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> tuple[Any, ...]:
        x, labels = validate_data(self, X, y, reset=reset, dtype=np.float64)
        check_classification_targets(labels)
        names = getattr(self, "feature_names_in_", [f"x{j + 1}" for j in range(x.shape[1])])
        weights = None if sample_weight is None else np.asarray(sample_weight)
        if weights is not None and not weights.any():
            raise InputError(
                ("Every ", Option("sample_weight"), " is zero."), "Give some row a positive weight."
            )
        return (
            pd.Series(labels, name=getattr(y, "name", None)),
            pd.DataFrame(x, columns=names, copy=False),
            weights,
        )

    def _finish(self, model: Any) -> Any:
        """scikit-learn expects any data to fit, so by default degenerate data only warn."""
        settings = self.get_params()
        check_choice("degenerate", settings["degenerate"], ("warn", "raise"))
        model._lenient = settings["degenerate"] == "warn"
        options = {name: value for name, value in settings.items() if name in _FIT_OPTIONS}
        try:
            return model.fit(**options)
        except SingularClass as error:
            if not model._lenient or options["method"] not in ORDINARY:
                raise
            fallback = (
                " This fit used ",
                Option("pooling", 0.5),
                " and ",
                Option("shrinkage", 0.1),
                ".",
            )
            problem = (*error.note.problem_parts, *fallback)
            note = warn(RankWarning, problem, error.note.remedy_parts, column=error.column)
        results = model.fit(**options | {"pooling": 0.5, "shrinkage": 0.1})
        results._notes.append(note)
        return results

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to all the rows. `sample_weight` counts as frequencies."""
        labels, frame, weights = self._checked(X, y, sample_weight, True)
        self._results = self._finish(
            self._model(labels, frame, prior=self.prior, freq_weights=weights)
        )
        self._tally, self.classes_ = None, np.unique(labels.to_numpy())
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows to those seen so far; the result equals one `fit` of them all.

        `classes` is optional. A class in it that has no rows yet has posterior 0.
        """
        first, settings = not hasattr(self, "classes_"), self.get_params()
        if settings["method"] in ROBUST or settings["shrinkage"] == "auto":
            raise InputError(
                ("Robust methods and ", Option("shrinkage", "auto"), " need every row at once."),
                "Use fit instead of partial_fit.",
            )
        fit_options(*map(settings.get, ("method", "tol", "nu", "seed", "shrinkage")))
        part = self._checked(X, y, sample_weight, first)
        seen = np.unique(part[0].to_numpy())
        if classes is not None and len(unknown := np.setdiff1d(seen, classes)):
            raise InputError(
                (f"y has {listing(unknown.tolist())}, which is not in ", Option("classes"), "."),
                "Add it there.",
            )
        by_class, total = self._model._by_class, chunks.Tally() if first else self._tally
        if total is None:  # continuing from `fit`
            model = self._results.model
            rows = model._source.sample("partial_fit")
            before = (
                model.classes[rows.codes].to_numpy(),
                pd.DataFrame(rows.x[:], columns=model._names),
                rows.weights,
            )
            total = chunks.tally(before, "raise", by_class)
        self._tally, self._results = total.merge(chunks.tally(part, "raise", by_class)), None
        known = [seen, *([] if first else [self.classes_]), *([] if classes is None else [classes])]
        self.classes_ = np.unique(np.concatenate(known))
        return self

    @property
    def results_(self) -> Any:
        """The full ldastats results, with `summary()` and the rest."""
        check_is_fitted(self)
        if self._results is None:  # solved only when needed: early parts may hold one class
            assert self._tally is not None
            schema, moments = chunks.finish(self._tally, "raise")
            source = Source(f"partial_fit keeps none. {WITHOUT_ROWS}", moments)
            self._results = self._finish(self._model._of(schema, source, self.prior))
        return self._results

    def _predict(self, X: Any, which: str, **options: Any) -> Array:
        res = self.results_
        x = validate_data(self, X, reset=False, dtype=np.float64)
        return res.predict(x, which, **options).to_numpy(copy=True)  # type: ignore[no-any-return]

    def _spread(self, values: Array, absent: float) -> Array:
        """The fitted classes' columns as those of `classes_`."""
        at = self.results_.classes.get_indexer(self.classes_.tolist())
        return np.where(at < 0, absent, values[:, at])

    def predict(self, X: Any) -> Array:
        labels = self._predict(X, "class")
        return labels.astype(self.classes_.dtype)

    def predict_proba(self, X: Any) -> Array:
        return self._spread(self._predict(X, "posterior"), 0)

    def predict_log_proba(self, X: Any) -> Array:
        return self._spread(self._predict(X, "log_posterior"), -np.inf)

    def decision_function(self, X: Any) -> Array:
        """For two classes the log-odds of the second, and else a score for each class."""
        logs = self.predict_log_proba(X)
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs


class LDAClassifier(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Estimator):  # type: ignore[misc]
    """`ldastats.LDA` as a classifier, and as a transformer to its first `n_components` axes.

    The other parameters are as in `LDA` and `LDA.fit`. `results_` holds the full results.
    A column that alone separates the classes is left out with a warning, unless
    ``degenerate="raise"``.

    Examples
    --------
    >>> from ldastats import datasets
    >>> iris = datasets.load("iris")
    >>> X, y = iris.iloc[:, :4], iris["Species"]
    >>> LDAClassifier().fit(X, y).score(X, y)
    0.98
    """

    _model = LDA

    def __init__(
        self,
        *,
        prior: Any = None,
        method: str = "moment",
        tol: float = 1e-4,
        shrinkage: float | str | None = None,
        nu: float | None = None,
        seed: int | None = None,
        n_components: int | None = None,
        degenerate: str = "warn",
    ) -> None:
        self.degenerate = degenerate
        self.prior, self.method, self.tol, self.shrinkage = prior, method, tol, shrinkage
        self.nu, self.seed, self.n_components = nu, seed, n_components

    def _finish(self, model: Any) -> Any:
        results = super()._finish(model)
        if self.n_components is not None:
            check_whole("n_components", self.n_components, 1)
            if self.n_components > (axes := len(results.svd)):
                raise InputError(
                    (
                        Option("n_components", self.n_components),
                        f" is more than the model's {axes} axes.",
                    ),
                    "Use fewer.",
                )
        return results

    def decision_function(self, X: Any) -> Array:
        """``X @ coef_.T + intercept_``, without its loss of digits far from zero."""
        if len(self.results_.classes) == 2:
            return super().decision_function(X)
        centroids, constants = self._centred()
        return self._spread(self._predict(X, "scores") @ centroids.T + constants, -np.inf)

    def transform(self, X: Any) -> Array:
        """The discriminant scores."""
        return self._predict(X, "scores", dimen=self.n_components)

    @property
    def _n_features_out(self) -> int:
        return len(self.results_.svd[: self.n_components])

    @property
    def coef_(self) -> Array:
        """Slopes, in scikit-learn's shape: one row for two classes, else a row for each."""
        return self._linear()[1:].T

    @property
    def intercept_(self) -> Array:
        return self._linear()[0]  # type: ignore[no-any-return]

    @property
    def explained_variance_ratio_(self) -> Array:
        return np.array(self.results_.proportion_of_trace)[: self.n_components]

    def _centred(self) -> tuple[Array, Array]:
        """The class means on the axes, and each class's score at the axes' origin."""
        fit, prior = self.results_._estimate.fit, self.results_._prior
        centroids = (fit.centred - prior @ fit.centred) @ fit.scaling
        return centroids, log_prior(prior) - rowdot(centroids, centroids) / 2

    def _linear(self) -> Array:
        res = self.results_
        if len(res.classes) == 2:
            return np.array(res.params)
        centroids, constants = self._centred()
        slopes = np.array(res.scaling) @ centroids.T
        return np.vstack([constants - np.array(res.prior @ res.means) @ slopes, slopes])


class QDAClassifier(_Estimator):
    """`ldastats.QDA` as a classifier. The parameters are those of `QDA` and `QDA.fit`.

    Unless ``degenerate="raise"``, a singular class brings pooling=0.5 and shrinkage=0.1, and a
    column that alone separates the classes is left out, each with a warning.
    """

    _model = QDA

    def __init__(
        self,
        *,
        prior: Any = None,
        method: str = "moment",
        tol: float = 1e-7,
        shrinkage: float | str | None = None,
        pooling: float = 0.0,
        nu: float | None = None,
        seed: int | None = None,
        degenerate: str = "warn",
    ) -> None:
        self.degenerate = degenerate
        self.prior, self.method, self.tol, self.shrinkage = prior, method, tol, shrinkage
        self.pooling, self.nu, self.seed = pooling, nu, seed
