"""Predictors in a reader's words: their labels, their levels, and none of a formula's brackets."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ldastats._data.design import Design, Part
from ldastats._data.formula import Variable
from ldastats._data.formula.tree import is_recoded_column

_TIMES = " \N{MULTIPLICATION SIGN} "
_TRENDS = {".L": "linear trend", ".Q": "quadratic trend", ".C": "cubic trend"}


def distinct(labels: Mapping[str, str]) -> dict[str, str]:
    """The labels on one line each. Where columns share one, each adds its name."""
    tidy = {name: " ".join(label.split()) for name, label in labels.items() if label.strip()}
    uses = Counter(tidy.values())
    return {
        name: label if uses[label] == 1 else f"{label} ({name})" for name, label in tidy.items()
    }


def of_variable(variable: Variable, labels: Mapping[str, str]) -> str:
    """A column's label, or an expression with the labels of its columns."""
    if variable.name in labels:
        return labels[variable.name]
    if variable.is_column or (variable.levels and is_recoded_column(variable.expression)):
        return labels.get(variable.inputs[0], variable.inputs[0])
    names = sorted((name for name in variable.inputs if name in labels), key=len, reverse=True)
    text = re.sub(r"^I\((.*)\)$", r"\1", variable.name)
    if not names:
        return text
    pattern = rf"(?<![\w.])`?({'|'.join(map(re.escape, names))})`?(?![\w.(])"
    return re.sub(pattern, lambda match: labels[match[1]], text)


def level_of(variable: Variable, part: Part) -> int | None:
    """The position of the level that a column marks, if it is such a dummy."""
    if variable.coding is None:
        return None
    if part.full:
        return part.column
    column = variable.coding[:, part.column]
    return int(column.argmax()) if np.count_nonzero(column) == 1 == column.max() else None


def reference_of(variable: Variable) -> int | None:
    """The position of the level that a factor's dummies are set against, if it has one."""
    if variable.coding is None:
        return None
    unmarked = np.flatnonzero(~variable.coding.any(axis=1))
    return int(unmarked[0]) if len(unmarked) == 1 else None


def _of_part(variable: Variable, part: Part, labels: Mapping[str, str]) -> str:
    name = of_variable(variable, labels)
    level = level_of(variable, part)
    if variable.levels is not None and level is not None:
        return f"{name}: {variable.levels[level]}"
    if variable.levels is not None:
        contrast = _TRENDS.get(variable.suffixes[part.column].strip("[]"))
        return f"{name} ({contrast or f'contrast {part.column + 1}'})"
    return name if len(variable.suffixes) == 1 else f"{name} (term {part.column + 1})"


def of_predictors(design: Design, labels: Mapping[str, str]) -> list[str]:
    """The words for each of a design's columns."""
    if not design.variables:
        return [labels.get(name, name) for name in design.names]
    return [
        _TIMES.join(_of_part(design.variables[part.variable], part, labels) for part in parts)
        for parts in design.columns
    ]


def of_term(design: Design, parts: Sequence[Part], labels: Mapping[str, str]) -> str:
    """The words for the whole term that a column of these parts belongs to."""
    return _TIMES.join(of_variable(design.variables[part.variable], labels) for part in parts)
