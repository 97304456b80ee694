"""What a model must supply: its options, its solver, its scores, and its stored fields."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np

from ldastats._core.linear import Scorer
from ldastats._core.rows import Array
from ldastats._io.records.fields import Fields, Record, constant, stored_constant
from ldastats._render.table import Table
from ldastats.exceptions import InputError
from ldastats.fitting.capabilities import Capabilities, Scoring
from ldastats.fitting.training import Totals, Training

Estimate = TypeVar("Estimate")


@dataclass(frozen=True)
class Estimator(ABC, Generic[Estimate]):
    """A model's options, and all that is particular to it.

    Subclass it as a frozen dataclass whose fields are the options, and check those in
    ``__post_init__``. `fit` returns an estimate of any type, which the other methods are handed.

    Attributes
    ----------
    title : str
        The heading of its summary.
    uses_prior : bool
        Whether its scores depend on the priors, so that the user may give them.
    has_posteriors : bool
        Whether its scores are log posteriors, up to a constant for each row.
    statistics : {"pooled", "by class", None}
        Which class statistics it is fitted from, if it does not need the rows themselves.

    Notes
    -----
    In R: the nearest is the list that defines a custom model for ``caret::train``.

    Examples
    --------
    >>> from ldastats import LDA
    >>> LDA.estimator_type(method="mle").options()["method"]
    'mle'
    """

    title: ClassVar[str] = "Classifier Results"
    uses_prior: ClassVar[bool] = False
    has_posteriors: ClassVar[bool] = True
    statistics: ClassVar[str | None] = None

    @property
    def needs_rows(self) -> bool:
        """Whether `fit` reads the rows, and not only their class `statistics`."""
        return self.statistics is None

    @property
    def ignores_rotation(self) -> bool:
        """Whether its scores stay the same when the rows are shifted and rotated, however wide."""
        return False

    @abstractmethod
    def fit(self, training: Training) -> Estimate:
        """Estimate the model. Validation calls this again for each fold.

        Parameters
        ----------
        training : Training
            Its `x`, `codes` and `weights` are the rows. Do not write to them.

        Returns
        -------
        object
            The estimate, of any type.

        Notes
        -----
        R has no equivalent.

        Examples
        --------
        >>> from ldastats import LeastSquaresClassifier, datasets
        >>> model = LeastSquaresClassifier.from_formula("Species ~ .", datasets.load("iris"))
        >>> estimator, training = model.estimator_type(), model.training
        >>> estimator.fit(training).rank
        4
        """

    @abstractmethod
    def scorer(self, estimate: Estimate, prior: Array) -> Scorer:
        """Make the function that scores rows.

        Parameters
        ----------
        estimate : object
            What `fit` returned.
        prior : ndarray
            Each class's prior. These are the class shares unless `uses_prior`.

        Returns
        -------
        callable
            Takes an array of rows x predictors to one of rows x classes. The highest score wins. It
            is called on blocks of rows, perhaps from several threads.

        Notes
        -----
        R has no equivalent.

        Examples
        --------
        >>> from ldastats import LeastSquaresClassifier, datasets
        >>> model = LeastSquaresClassifier.from_formula("Species ~ .", datasets.load("iris"))
        >>> estimator, training = model.estimator_type(), model.training
        >>> estimator.scorer(estimator.fit(training), training.prior)(training.x).shape
        (150, 3)
        """

    @abstractmethod
    def store(self, estimate: Estimate) -> Record:
        """Give the fields of an estimate, for a saved file or a pickle.

        Parameters
        ----------
        estimate : object
            What `fit` returned.

        Returns
        -------
        dict
            Of texts, numbers, numeric arrays, and lists and dicts of those.

        Notes
        -----
        R has no equivalent.

        Examples
        --------
        >>> from ldastats import LeastSquaresClassifier, datasets
        >>> model = LeastSquaresClassifier.from_formula("Species ~ .", datasets.load("iris"))
        >>> estimator, training = model.estimator_type(), model.training
        >>> estimator.store(estimator.fit(training))["rank"]
        4
        """

    @abstractmethod
    def restore(self, fields: Fields, training: Training) -> Estimate:
        """Read back what `store` gave.

        Parameters
        ----------
        fields : Fields
            The stored fields.
        training : Training
            The classes and the predictors' names. It may have no rows.

        Returns
        -------
        object
            The estimate.

        Notes
        -----
        R has no equivalent.

        Examples
        --------
        >>> from ldastats import LeastSquaresClassifier, datasets
        >>> model = LeastSquaresClassifier.from_formula("Species ~ .", datasets.load("iris"))
        >>> estimator, training = model.estimator_type(), model.training
        >>> stored = estimator.store(estimator.fit(training))
        >>> estimator.restore(Fields(stored), training).rank
        4
        """

    def shown_row(self, estimate: Estimate) -> str | None:
        """Say why a training row could be read from the stored estimate. The default is no reason.

        Parameters
        ----------
        estimate : object
            What `fit` returned.

        Returns
        -------
        str or None
            The reason, beyond what class statistics show. `save` then needs ``include_rows=True``.

        Notes
        -----
        R has no equivalent.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> record = LDA.from_formula("Species ~ .", datasets.load("iris")).fit().fit_record
        >>> record.estimator.shown_row(record.estimate) is None
        True
        """
        return None

    def capabilities(self, estimate: Estimate, training: Training, totals: Totals) -> Capabilities:
        """Say what a fit can give. The default is class scores alone.

        Parameters
        ----------
        estimate : object
            What `fit` returned.
        training : Training
            The data of the fit.
        totals : Totals
            Keeps any sums over the rows, so that a saved model has them too.

        Returns
        -------
        Capabilities
            The parts that the results, the summary and the plots are built from.

        Notes
        -----
        R has no equivalent.

        Examples
        --------
        >>> from ldastats import LeastSquaresClassifier, datasets
        >>> model = LeastSquaresClassifier.from_formula("Species ~ .", datasets.load("iris"))
        >>> estimator, training = model.estimator_type(), model.training
        >>> estimator.capabilities(estimator.fit(training), training, Totals()).axes is None
        True
        """
        scorer = partial(_checked_scorer, self, estimate)
        return Capabilities(Scoring(scorer, training.classes, self.has_posteriors))

    def facts(self, estimate: Estimate, training: Training) -> Mapping[str, object]:
        """Give the model's own lines in the header of the summary. The default is none.

        Parameters
        ----------
        estimate : object
            What `fit` returned.
        training : Training
            The data of the fit. It may have no rows.

        Returns
        -------
        mapping
            Each line's name and value.

        Notes
        -----
        R has no equivalent.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> record = res.fit_record
        >>> record.estimator.facts(record.estimate, record.training)["Method"]
        'moment'
        """
        return {}

    def tables(self, estimate: Estimate, training: Training) -> list[Table]:
        """Give the model's own tables for the summary. The default is none.

        Parameters
        ----------
        estimate : object
            What `fit` returned.
        training : Training
            The data of the fit. It may have no rows.

        Returns
        -------
        list of Table
            Those beyond the tables that its capabilities bring.

        Notes
        -----
        R has no equivalent.

        Examples
        --------
        >>> from ldastats import LeastSquaresClassifier, datasets
        >>> model = LeastSquaresClassifier.from_formula("Species ~ .", datasets.load("iris"))
        >>> estimator, training = model.estimator_type(), model.training
        >>> len(estimator.tables(estimator.fit(training), training))
        1
        """
        return []

    def for_validation(self) -> Self:
        """The same estimator without any work that does not change its predictions.

        Returns
        -------
        Estimator
            What each fold is fitted with. The default is this one.

        Notes
        -----
        R has no equivalent.

        Examples
        --------
        >>> from ldastats import LDA
        >>> estimator = LDA.estimator_type()
        >>> estimator.for_validation() is estimator
        True
        """
        return self

    def options(self) -> Record:
        """The options, as a saved file holds them.

        Returns
        -------
        dict
            The dataclass's fields. Override this and `from_options` for an option that is not
            text, a flag, a number, None, a numeric array, or a tuple or dict of those.

        Notes
        -----
        R has no equivalent.

        Examples
        --------
        >>> from ldastats import LDA
        >>> LDA.estimator_type(tol=0.01).options()["tol"]
        0.01
        """
        names = [field.name for field in dataclasses.fields(self)]
        return {name: stored_constant(getattr(self, name)) for name in names}

    @classmethod
    def from_options(cls, fields: Fields) -> Self:
        """Read back what `options` gave.

        Parameters
        ----------
        fields : Fields
            The stored options.

        Returns
        -------
        Estimator
            With those options.

        Notes
        -----
        R has no equivalent.

        Examples
        --------
        >>> from ldastats import LDA
        >>> stored = LDA.estimator_type(tol=0.01).options()
        >>> LDA.estimator_type.from_options(Fields(stored)).tol
        0.01
        """
        return cls(**{name: constant(stored) for name, stored in fields.record.items()})


def _checked_scorer(estimator: Estimator[Estimate], estimate: Estimate, prior: Array) -> Scorer:
    """The estimator's scorer, held to what the layers above assume of it."""
    return partial(_score_complete_rows, estimator.scorer(estimate, prior), len(prior))


def _score_complete_rows(score: Scorer, classes: int, block: Array) -> Array:
    """A new array of scores, with NaN for each row that has a value that is not finite."""
    # A rule that compares or counts would otherwise give a class to a row with a missing value.
    is_finite = np.isfinite(block)
    is_complete = slice(None) if is_finite.all() else is_finite.all(axis=1)
    rows = block[is_complete]
    scores = np.full((len(block), classes), np.nan, order="F")
    if not len(rows):
        return scores
    computed = score(rows)
    if np.shape(computed) != (len(rows), classes):
        raise InputError(
            f"The scorer gave shape {np.shape(computed)}, and not {(len(rows), classes)}.",
            "Make it return a row for each row, with a column for each class.",
        )
    scores[is_complete] = computed
    return scores
