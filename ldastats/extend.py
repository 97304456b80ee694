"""What a model defined outside this package needs. The architecture page has an example.

Such a model gets formulas, priors, validation, the summary, comparison, plots and saving.
"""

from ldastats import _registry
from ldastats._core.rules import LinearRule, QuadraticRule
from ldastats._io.records.fields import Fields
from ldastats._render.table import Table
from ldastats.fitting.estimator import Description, Estimator
from ldastats.fitting.options import option
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.training import Training
from ldastats.models.model import Classifier
from ldastats.models.results import Results

__all__ = [
    "Classifier",
    "Description",
    "Estimator",
    "Fields",
    "FitRecord",
    "LinearRule",
    "QuadraticRule",
    "Results",
    "Table",
    "Training",
    "option",
    "register",
]


def register(
    model: type[Classifier],
    *,
    results: type[Results] = Results,
    name: str | None = None,
    command: str | None = None,
) -> None:
    """List a model, so that it can be saved and loaded.

    Parameters
    ----------
    model : subclass of Classifier
        It names its `estimator_type`.
    results : subclass of Results, optional
        The class that its `fit` returns.
    name : str, optional
        Its name in saved files, which must then never change. The default is the class's name.
    command : str, optional
        Its name for ``--model``, when `ldastats.cli.main` is called in the same process.

    Examples
    --------
    >>> from ldastats import LDA
    >>> register(LDA)
    Traceback (most recent call last):
    ldastats.exceptions.InputError: 'LDA' is the name of a built-in model. Choose another.
    """
    kind = _registry.ModelKind(
        name or model.__name__, model, model.estimator_type, results, command
    )
    _registry.add(kind)
