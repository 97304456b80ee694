"""Saved models.

The format is the fields of the dataclasses in `_TYPES`: changing one needs a new version, and a
migration here from each older one.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ldastats._core.affine import AffineFit
from ldastats._core.linear import LinearFit
from ldastats._core.moments import Moments
from ldastats._core.quadratic import QuadraticFit
from ldastats._core.separation import Separation
from ldastats._core.whiten import ShrunkWhitener, Whitener
from ldastats._data import storage
from ldastats._data.design import Design
from ldastats._data.expressions import Variable
from ldastats._data.formula import check_safe, needed_context
from ldastats._data.reading import Reading
from ldastats._data.sample import WITHOUT_ROWS, Schema, Source
from ldastats._io.writing import PathLike, write_text
from ldastats._messages import warn
from ldastats.exceptions import DataWarning, InputError
from ldastats.inference.covariance import Dense
from ldastats.models import lda, lda_results, least_squares, logit, perceptron, qda
from ldastats.models.model import Classifier
from ldastats.models.results import Results

_KIND, _VERSION = "ldastats model", 1
_MODELS: dict[str, tuple[type[Classifier], type[Results], type]] = {
    "LDA": (lda.LDA, lda_results.LDAResults, lda_results.LinearEstimate),
    "QDA": (qda.QDA, qda.QDAResults, qda.QuadraticEstimate),
    "LeastSquaresClassifier": (
        least_squares.LeastSquaresClassifier,
        least_squares.LeastSquaresResults,
        least_squares.LeastSquaresEstimate,
    ),
    "MultinomialLogit": (
        logit.MultinomialLogit,
        logit.MultinomialLogitResults,
        logit.LogitEstimate,
    ),
    "Perceptron": (
        perceptron.Perceptron,
        perceptron.PerceptronResults,
        perceptron.PerceptronEstimate,
    ),
}
_PARTS = (
    AffineFit,
    Dense,
    Design,
    LinearFit,
    Moments,
    QuadraticFit,
    Schema,
    Separation,
    ShrunkWhitener,
    Variable,
    Whitener,
)
_TYPES = {kind.__name__: kind for kind in (*_PARTS, *(model[2] for model in _MODELS.values()))}


def _schema(reading: Any = None, marks: tuple[str, ...] = (), **fields: Any) -> Schema:
    return Schema(**fields, reading=Reading.from_record(reading) if reading else Reading(marks))


_TYPES["Schema"] = _schema  # type: ignore[assignment]


def save(res: Results, path: PathLike) -> None:
    model, schema = res.model, res._schema
    content = {
        "model": next(name for name, kinds in _MODELS.items() if isinstance(res, kinds[1])),
        "schema": storage.encode(replace(schema, design=replace(schema.design, context={})))
        | {"reading": schema.reading.to_record()},
        "prior": model._prior,
        "prior_given": model._prior_given,
        "selected": model._selected,
        "options": res._options,
        "estimate": res._estimate,
        "notes": res._notes,
        "kept": res._kept,
    }
    write_text(path, storage.dumps(_KIND, _VERSION, content))
    try:
        check_safe(
            [*schema.design.variables, schema.response], "It will need trusted=True to load."
        )
    except InputError as error:
        warn(DataWarning, str(error))


def load(path: PathLike, *, trusted: bool = False, context: Mapping[str, Any] | None = None) -> Any:
    """Read a model written by `save`. It predicts bit for bit the same, and prints its summary.

    Parameters
    ----------
    path : str or path
    trusted : bool
        A formula is held to columns, arithmetic and known transforms, so that loading runs no code
        from the file. True lifts that: use it only for a file from someone you trust.
    context : mapping, optional
        For a trusted file, your own functions that its formula calls.
    """
    remedy = "Save the model again, with its save()."
    content = storage.loads(Path(path).read_bytes(), str(path), _KIND, _VERSION, _TYPES, remedy)
    try:
        model_type, results_type, _ = _MODELS[content["model"]]
        schema = content["schema"]
        variables = [*schema.design.variables, schema.response]
        if not trusted:
            check_safe(variables, "If you trust the file, load it with trusted=True.")
        design = replace(schema.design, context=needed_context(variables, context or {}))
        source = Source(f"a saved model holds none. {WITHOUT_ROWS}")
        model = model_type._of(replace(schema, design=design), source)
        model._prior, model._prior_given = content["prior"], content["prior_given"]
        model._selected = content["selected"]
        return results_type(
            model, content["options"], content["estimate"], list(content["notes"]), content["kept"]
        )
    except (LookupError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged: it does not describe a model. {remedy}") from None
