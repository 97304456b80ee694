"""The one list of models, which saved files, pickles and the command line all read.

A built-in model is listed by the paths of its classes, since the layers below the models read
this list. A saved file holds only an entry's name, and can import nothing else.
"""

from dataclasses import dataclass
from pkgutil import resolve_name

from ldastats._messages import listing
from ldastats.exceptions import InputError


@dataclass(frozen=True)
class ModelKind:
    """A model's `name` in saved files, its classes, and its `command` name, if it has one."""

    name: str
    model: type | str
    estimator: type | str
    results: type | str
    command: str | None = None

    @property
    def model_type(self) -> type:
        """The class that users make from their data."""
        return _resolved(self.model)

    @property
    def estimator_type(self) -> type:
        """The class that holds its options and fits it."""
        return _resolved(self.estimator)

    @property
    def results_type(self) -> type:
        """The class that its `fit` returns."""
        return _resolved(self.results)


def _resolved(kind: type | str) -> type:
    return resolve_name(kind) if isinstance(kind, str) else kind


def _built_in(name: str, model: str, estimator: str, command: str | None = None) -> ModelKind:
    results = f"{model.removesuffix('Classifier')}Results"
    return ModelKind(
        name,
        f"ldastats.models:{model}",
        f"ldastats.models.{estimator}",
        f"ldastats.models:{results}",
        command,
    )


_KINDS = {
    kind.name: kind
    for kind in (
        _built_in("LDA", "LDA", "lda.estimator:LinearEstimator", "lda"),
        _built_in("QDA", "QDA", "qda.estimator:QuadraticEstimator", "qda"),
        _built_in("MultinomialLogit", "MultinomialLogit", "logit:LogitEstimator", "logit"),
        _built_in(
            "LeastSquaresClassifier",
            "LeastSquaresClassifier",
            "least_squares:LeastSquaresEstimator",
            "least-squares",
        ),
        _built_in("Perceptron", "Perceptron", "perceptron:PerceptronEstimator", "perceptron"),
        _built_in("PLSDA", "PLSDA", "plsda:PLSEstimator", "plsda"),
        _built_in(
            "ShrunkenCentroids",
            "ShrunkenCentroids",
            "shrunken_centroids:CentroidEstimator",
            "shrunken-centroids",
        ),
        _built_in(
            "KernelDiscriminant", "KernelDiscriminant", "nonparametric:KernelEstimator", "kernel"
        ),
        _built_in("KNN", "KNN", "nonparametric:NeighbourEstimator", "knn"),
        _built_in("LDA from R", "LDA", "imported:ImportedLinear"),
        _built_in("QDA from R", "QDA", "imported:ImportedQuadratic"),
        ModelKind(
            "Logit from R",
            "ldastats.models:MultinomialLogit",
            "ldastats.models.imported:ImportedLogit",
            "ldastats.models.imported:ImportedLogitResults",
        ),
    )
}


def add(kind: ModelKind) -> None:
    """List a model. It may replace an earlier one of the user's own, as in a notebook."""
    if kind.name in _KINDS and isinstance(_KINDS[kind.name].model, str):
        raise InputError(f"{kind.name!r} is the name of a built-in model.", "Choose another.")
    _KINDS[kind.name] = kind


def commands() -> dict[str, ModelKind]:
    """The models that the command line can fit, by their names there."""
    return {kind.command: kind for kind in _KINDS.values() if kind.command}


def named(name: str) -> ModelKind:
    """The model that a saved file names."""
    if name not in _KINDS:
        raise InputError(
            f"There is no model called {name!r}: the models are {listing(_KINDS, 12)}.",
            "If it comes from another package, import that package first.",
        )
    return _KINDS[name]


def of_estimator(estimator: object) -> ModelKind | None:
    """The model that an estimator belongs to, if it is listed."""
    kinds = (kind for kind in _KINDS.values() if kind.estimator_type is type(estimator))
    return next(kinds, None)


def results_type_of(estimator: object) -> type:
    """The class of an estimator's results, which is the plain one unless it is listed."""
    kind = of_estimator(estimator)
    return _resolved("ldastats.models:Results") if kind is None else kind.results_type
