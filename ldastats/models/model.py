"""What every model shares before it is fitted: the ways in for its data."""

import sys
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, NoReturn, Self, TypeAlias

import numpy as np
import pandas as pd
from statsmodels.base.data import ModelData, handle_data
from statsmodels.base.model import Model

from ldastats import _registry
from ldastats._core.rows import Array
from ldastats._data import constructors, file_words
from ldastats._data.alignment import Given
from ldastats._data.containers import ColumnLike, Label, TableLike
from ldastats._data.formula.plan import check_context
from ldastats._data.intake import missing_policy
from ldastats._data.priors import PriorLike, class_position, resolve_prior
from ldastats._data.sample import Source
from ldastats._data.schema import Schema
from ldastats._messages import LDA_MODEL, announce, plural
from ldastats.exceptions import InputError, Option, UnavailableError
from ldastats.fitting import pickling
from ldastats.fitting.estimator import Estimate, Estimator
from ldastats.fitting.procedure import FitRecord, Procedure
from ldastats.fitting.selection import Selection
from ldastats.fitting.training import Training
from ldastats.fitting.tuning import Tuning, planned
from ldastats.models.attributes import optional_property

Missing: TypeAlias = Literal["raise", "drop", "mean", "none"]

_OWN_ATTRIBUTES = ("training", "candidates", "selection", "data", "_endog", "_exog")


class Classifier(Model):
    """Base of the models: checked data, classes and priors.

    A subclass need only name its `estimator_type`.

    Parameters
    ----------
    endog : array_like of length n
        The class of each row. Their order is a categorical's own, or else sorted.
    exog : array_like or DataFrame, n x p
        The predictors. Text and categorical columns become dummies. No constant is needed.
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

    Attributes
    ----------
    training : Training
        The checked and encoded data.
    exog_names : list of str
        The predictors, with factors coded. The index of `params` has ``const`` before them.

    Notes
    -----
    In R: ``model.frame`` and ``model.matrix`` do this work inside each fitting function.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> model = LDA.from_formula("Species ~ .", datasets.load("iris"))
    >>> model.exog_names
    ['Sepal.Length', 'Sepal.Width', 'Petal.Length', 'Petal.Width']
    """

    estimator_type: ClassVar[type[Estimator]]
    k_constant = 0
    _init_keys: ClassVar[list[str]] = []
    _data_attr: ClassVar[list[str]] = []

    def __init__(
        self,
        endog: ColumnLike,
        exog: TableLike,
        *,
        prior: PriorLike | None = None,
        freq_weights: ColumnLike | None = None,
        groups: ColumnLike | str | None = None,
        missing: Missing = "raise",
        check_totals: bool = True,
    ) -> None:
        # statsmodels' own constructor would scan and copy the rows, so it is not called.
        if isinstance(endog, str):
            raise InputError(
                (Option("endog"), f" is the text {endog!r}."),
                "Pass the column of classes itself, or for a formula use "
                f"{type(self).__name__}.from_formula(formula, data).",
            )
        given = file_words.with_stored_weights(Given(endog, exog, freq_weights, groups))
        statistics = self.estimator_type.statistics
        schema, source = constructors.from_columns(
            given, missing_policy(missing), statistics, check_totals=check_totals
        )
        self.set_training(self.training_of(file_words.remembered(schema, given), source, prior))

    @classmethod
    def training_of(cls, schema: Schema, source: Source, prior: PriorLike | None) -> Training:
        """For extensions: join checked data to their priors."""
        if prior is not None and not cls.estimator_type.uses_prior:
            raise InputError(
                "This model has no priors.",
                ("Leave out ", Option("prior"), ", or use ", LDA_MODEL, "."),
            )
        resolved = resolve_prior(prior, schema.classes, schema.counts)
        return Training(schema, source, resolved, prior_given=prior is not None)

    def set_training(
        self,
        training: Training,
        candidates: Training | None = None,
        selection: Selection | None = None,
    ) -> None:
        """For extensions: give the model its data. Every constructor ends with this."""
        self.training = training
        self.candidates = candidates or training
        self.selection = selection
        self._endog: Array | None = None
        self._exog: Array | None = None
        for cached in ("formula", "data"):
            self.__dict__.pop(cached, None)

    @classmethod
    def from_training(
        cls,
        training: Training,
        candidates: Training | None = None,
        selection: Selection | None = None,
    ) -> Self:
        """For extensions: make the model from data that are already checked.

        If a `selection` chose the predictors of `training`, `candidates` has them all.
        """
        model = cls.__new__(cls)
        model.set_training(training, candidates, selection)
        return model

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: TableLike,
        *,
        subset: ColumnLike | slice | None = None,
        prior: PriorLike | None = None,
        freq_weights: ColumnLike | str | None = None,
        groups: ColumnLike | str | None = None,
        missing: Missing = "drop",
        check_totals: bool = True,
        context: Mapping[str, object] | None = None,
    ) -> Self:
        """Make the model from an R-style formula, whose transforms are reapplied in `predict`.

        Parameters
        ----------
        formula : str
            Such as ``"Species ~ ."`` or ``"y ~ log(x) + f * z"``. It can call the caller's own
            functions, so use trusted text.
        data : DataFrame
            pandas, Polars, Arrow or Dask, or a dict of columns.
        subset : boolean mask or index labels, optional
            The rows to use.
        prior, missing, check_totals
            As in the constructor, but rows with missing values are dropped by default, as in R.
        freq_weights, groups : array_like or str, optional
            As in the constructor, or the name of a column, which ``.`` then leaves out.
        context : mapping, optional
            The formula's functions and constants. The default is the caller's variables.

        Returns
        -------
        Classifier
            A model of this class, not yet fitted.

        Notes
        -----
        In R: the formula method, such as ``MASS::lda(formula, data, subset, na.action)``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> iris = datasets.load("iris")
        >>> LDA.from_formula("Species ~ log(Petal.Width) + Sepal.Width", iris).exog_names
        ['log(Petal.Width)', 'Sepal.Width']
        """
        if context and isinstance(formula, str):
            check_context(formula, context)
        if context is None:
            caller = sys._getframe(1)  # noqa: SLF001 (documented, despite its name)
            context = ChainMap(dict(caller.f_locals), caller.f_globals)
        request = constructors.FormulaRequest(formula, context, subset)
        given = file_words.with_stored_weights(Given(None, data, freq_weights, groups))
        schema, source = constructors.from_formula(
            request,
            given,
            missing_policy(missing),
            cls.estimator_type.statistics,
            check_totals=check_totals,
        )
        schema = file_words.remembered(schema, given)
        return cls.from_training(cls.training_of(schema, source, prior))

    @classmethod
    def from_chunks(
        cls,
        chunks: Iterable[Sequence[TableLike | None]],
        *,
        prior: PriorLike | None = None,
        missing: Missing = "raise",
        check_totals: bool = True,
    ) -> Self:
        """Make the model from parts of the data, of which only the class statistics are kept.

        Parameters
        ----------
        chunks : iterable
            Of ``(endog, exog)`` or ``(endog, exog, freq_weights)``. They are read once, now, in any
            order.
        prior, missing, check_totals : optional
            As in the constructor.

        Returns
        -------
        Classifier
            A model of this class, not yet fitted, with no rows.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> iris = datasets.load("iris")
        >>> parts = ((part["Species"], part.iloc[:, :4]) for part in (iris[:70], iris[70:]))
        >>> LDA.from_chunks(parts).fit().svd.round(4).tolist()
        [48.6426, 4.58]
        """
        statistics = cls.estimator_type.statistics
        schema, source = constructors.from_chunks(
            chunks, missing_policy(missing), statistics, check_totals=check_totals
        )
        return cls.from_training(cls.training_of(schema, source, prior))

    def fit(self, **options: object) -> Any:  # results are above models, so cannot be named here
        """Fit the model. A subclass may override this to give its options a signature.

        Parameters
        ----------
        **options
            The fields of `estimator_type`. A list, or "cv", is chosen among by ten-fold validation,
            whose folds are dealt by `seed`.

        Returns
        -------
        Results
            Of the class that was registered with the model.
        """
        record = self.run_options(**options)
        return _registry.results_type_of(record.estimator)(self, record)

    def run_options(self, **options: object) -> FitRecord:
        """For extensions: tune any options that ask for it, fit, and give the fit's warnings."""
        return self.run(*planned(self.estimator_type, options))

    def run(
        self, estimator: Estimator[Estimate], tuning: Tuning | None = None
    ) -> FitRecord[Estimate]:
        """For extensions: fit an instance of `estimator_type`, and give the fit's warnings."""
        record = Procedure(estimator, self.selection, tuning).fit(self.training, self.candidates)
        announce(record.fit_notes)
        return record

    def baseline_position(self, baseline: Label | None) -> int:
        """For extensions: the position of a class that an option names. None is the first."""
        classes = self.training.schema.classes
        return 0 if baseline is None else class_position(baseline, classes, "baseline")

    def predict(self, *args: object, **kwargs: object) -> NoReturn:
        """Raise `UnavailableError`, to say that only a fitted model predicts."""
        raise UnavailableError(
            "The model is not fitted, and its coefficients alone do not make its predictions.",
            "Call .fit(), and then predict() on the results.",
        )

    @property
    def classes(self) -> pd.Index:
        """The class labels, in order. In R: ``levels(y)``."""
        return self.training.classes

    @cached_property
    def formula(self) -> str | None:
        """The formula, if the model was made from one. In R: ``formula(fit)``."""
        return self.training.schema.design.formula

    @cached_property
    def data(self) -> ModelData:
        """statsmodels' record of the data, which holds the names alone."""
        names = self.training.names
        endog = pd.Series([], name=self.training.schema.response.name, dtype=float)
        exog = pd.DataFrame(np.zeros((0, len(names))), columns=names)
        return handle_data(endog, exog, "none", hasconst=False)

    @optional_property
    def endog(self) -> Array:
        """Each row's position in `classes`. In R: ``as.integer(y) - 1``."""
        if self._endog is None:
            self._endog = self.training.source.sample("endog").codes.astype(int)
        return self._endog

    @optional_property
    def exog(self) -> Array:
        """The numeric predictors, with factors coded and no constant.

        In R: ``model.matrix(...)[, -1]``.
        """
        if self._exog is None:
            self._exog = self.training.source.sample("exog").x[:]
        return self._exog

    def __getstate__(self) -> dict[str, object]:
        extra = {name: value for name, value in vars(self).items() if name not in _OWN_ATTRIBUTES}
        data = pickling.ModelData(self.training, self.candidates, self.selection)
        return pickling.model_state(data, extra)

    def __setstate__(self, state: dict[str, object]) -> None:
        data, extra = pickling.read_model_state(state)
        self.set_training(*data)
        self.__dict__.update(extra)

    def __repr__(self) -> str:
        classes, predictors = self.training.shape
        return (
            f"<{type(self).__name__} of {self.training.schema.response.name}: {classes} classes, "
            f"{plural(predictors, 'predictor')}; call .fit()>"
        )
