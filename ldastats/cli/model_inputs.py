"""The columns that a fitted model needs of a file."""

from dataclasses import dataclass

from ldastats._data.columns import ColumnKind
from ldastats._data.design import Design
from ldastats._io.files.data_file import DataFile


@dataclass(frozen=True)
class ModelInputs:
    """By the file's name for each column: what it held if that is known, and its text levels."""

    kinds: dict[str, ColumnKind | None]
    levels: dict[str, list[str]]


def inputs_in_file(design: Design, file: DataFile) -> ModelInputs:
    """A model's inputs. A model of arrays has no names, and takes a file's columns by position."""
    inputs = _own_inputs(design, file)
    if design.named or set(inputs.kinds) <= set(file.table.names):
        return inputs
    columns = [name for name in file.table.names if name not in file.table.set_aside]
    if len(columns) != len(inputs.kinds):  # the model says whether it can use these
        return ModelInputs(kinds=dict.fromkeys(columns), levels={})
    own_names = dict(zip(columns, inputs.kinds, strict=True))
    return ModelInputs(
        kinds={name: inputs.kinds[own] for name, own in own_names.items()},
        levels={name: inputs.levels.get(own, []) for name, own in own_names.items()},
    )


def _own_inputs(design: Design, file: DataFile) -> ModelInputs:
    """A model's inputs under its own names."""
    known_kinds = design.input_kinds
    levels: dict[str, list[str]] = {}
    for variable in design.variables:
        if len(variable.inputs) == 1:
            texts = [level for level in variable.levels or () if isinstance(level, str)]
            levels.setdefault(variable.inputs[0], []).extend(texts)
    names = design.inputs_among(file.table.names)
    return ModelInputs({name: known_kinds.get(name) for name in names}, levels)
