"""All that the command line takes from the private side of models and plans."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from ldastats._data import reading_in
from ldastats._data.alignment import Given
from ldastats._data.columns import ColumnKind
from ldastats._data.formula import Plan
from ldastats._data.intake import missing_policy
from ldastats._data.reading import Reading
from ldastats.cli.flags import Prior
from ldastats.exceptions import Note
from ldastats.models.model import Classifier
from ldastats.models.results import Results


@dataclass(frozen=True)
class ModelInputs:
    """The columns that a fitted model needs: what each held if that is known, and text levels.

    A model of arrays has no names of its own, and takes a file's columns by position.
    """

    kinds: dict[str, ColumnKind | None]
    levels: dict[str, list[str]]
    reading: Reading
    has_names: bool


def plain_columns(plan: Plan) -> set[str]:
    """The columns that a plan uses as they stand, outside any expression."""
    variables = [*plan.variables, plan.response]
    return {each.name for each in variables if each is not None and each.is_column}


def model_of_frame(
    model_class: type[Classifier],
    frame: pd.DataFrame,
    weights: str | None,
    plan: Plan,
    prior: Prior,
    missing: str,
) -> Classifier:
    """A model of rows in memory."""
    statistics = model_class.estimator_type.statistics
    given = Given(None, frame, weights)
    schema, source = reading_in.from_columns(given, missing_policy(missing), statistics, plan)
    return model_class.from_training(model_class.training_of(schema, source, prior))


def model_of_parts(
    model_class: type[Classifier],
    parts: Callable[[], Iterable[pd.DataFrame]],
    weights: str | None,
    plan: Plan,
    prior: Prior,
    missing: str,
) -> Classifier:
    """A model of rows that `parts` gives anew for each pass."""
    schema, source = reading_in.from_rereadable(
        lambda: ((None, frame, weights) for frame in parts()),
        missing_policy(missing),
        model_class.estimator_type.statistics,
        plan,
    )
    return model_class.from_training(model_class.training_of(schema, source, prior))


def class_counts(model: Classifier) -> pd.Series:
    """The rows in each class, before the model is fitted."""
    return pd.Series(model.training.counts, model.classes)


def remember_file(model: Classifier, reading: Reading, notes: Sequence[Note]) -> None:
    """Let a model that is not yet fitted carry how its file was read, and the notes on it."""
    schema = model.training.schema
    schema = replace(schema, reading=reading, notes=(*schema.notes, *notes))
    model.set_training(replace(model.training, schema=schema))


def model_inputs(results: Results) -> ModelInputs:
    """What a fitted model needs of new rows."""
    design = results.fit_record.schema.design
    kinds = design.input_kinds
    levels: dict[str, list[str]] = {}
    for variable in design.variables:
        if len(variable.inputs) == 1:
            texts = [level for level in variable.levels or () if isinstance(level, str)]
            levels.setdefault(variable.inputs[0], []).extend(texts)
    return ModelInputs(
        kinds={name: kinds.get(name) for name in design.inputs},
        levels=levels,
        reading=results.fit_record.schema.reading,
        has_names=design.named,
    )


def has_posteriors(results: Results) -> bool:
    """Whether a model gives probabilities."""
    return results.fit_record.capabilities.scoring.has_posteriors
