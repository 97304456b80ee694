"""Loading a saved model."""

from collections.abc import Mapping

from ldastats._io.writing import PathLike
from ldastats._registry import ModelKind
from ldastats.fitting import files
from ldastats.fitting.procedure import FitRecord
from ldastats.models.model import Classifier
from ldastats.models.results import Results


def results_of(kind: ModelKind, record: FitRecord) -> Results:
    """The public results of a fit that was made elsewhere."""
    model_type: type[Classifier] = kind.model_type
    model = model_type.from_training(record.training, record.candidates, record.procedure.selection)
    results: Results = kind.results_type(model, record)
    return results


def load(
    path: PathLike, *, trusted: bool = False, context: Mapping[str, object] | None = None
) -> Results:
    """Read a model written by `save`. It predicts bit for bit the same, and prints its summary.

    Parameters
    ----------
    path : str or path
        The file.
    trusted : bool
        A formula is held to columns, arithmetic and known transforms, so that loading runs no code
        from the file. True lifts that: use it only for a file from someone you trust.
    context : mapping, optional
        For a trusted file, your own functions that its formula calls.

    Returns
    -------
    Results
        Of the same class as those that were saved, with no training rows.

    Notes
    -----
    In R: ``readRDS``.

    Examples
    --------
    >>> import tempfile
    >>> from ldastats import LDA, datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     res.save(f"{folder}/iris.json")
    ...     load(f"{folder}/iris.json").params.equals(res.params)
    True
    """
    return results_of(*files.load(path, trusted, context or {}))
