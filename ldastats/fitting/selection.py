"""Stepwise selection, as a step that a procedure can replay."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from ldastats._checks import check_choice, check_fraction
from ldastats._core.linear import Scorer, log_prior
from ldastats._core.moments import Moments
from ldastats._core.rows import Array
from ldastats.exceptions import InferenceWarning, InputError, Note, Option
from ldastats.inference.stepwise import select

Direction: TypeAlias = Literal["forward", "backward", "both"]

SELECTED = Note(
    "These predictors were chosen stepwise on the same rows. Standard errors, p-values and the "
    "training error ignore the selection, so they are too optimistic.",
    "Judge the model by validation, or on new rows.",
    category=InferenceWarning,
)
SELECTION_HELD_FIXED = Note(
    "This validation keeps the predictors that were chosen stepwise on all the rows, so its error "
    "is too optimistic.",
    (
        "Use ",
        Option("kfold", advice="kfold()"),
        " on rows in memory, which selects again in each fold, or test on new rows.",
    ),
    category=InferenceWarning,
)


@dataclass(frozen=True)
class Selection:
    """The rule of a stepwise selection on Wilks' lambda."""

    direction: Direction = "both"
    enter: float = 0.15
    stay: float = 0.15

    def __post_init__(self) -> None:
        check_choice("direction", self.direction, get_args(Direction))
        check_fraction("enter", self.enter, ends=True)
        check_fraction("stay", self.stay, ends=True)
        if self.direction == "both" and self.enter > self.stay:
            enter, stay = Option("enter", self.enter), Option("stay", self.stay)
            raise InputError(
                (enter, " is above ", stay, ", so selection would cycle."),
                ("Raise ", Option("stay"), "."),
            )

    def search(
        self, moments: Moments, names: pd.Index
    ) -> tuple[list[int], pd.DataFrame, list[pd.DataFrame]]:
        """The predictors in the order in which they entered, the history, and each step's tests."""
        return select(moments, names, self.direction, self.enter, self.stay)

    def choose(self, moments: Moments, names: pd.Index) -> list[int]:
        """The positions of the predictors that these statistics select, in their own order."""
        return sorted(self.search(moments, names)[0])


def from_priors(prior: Array) -> Scorer:
    """The scores of a model for which no predictor was selected."""
    return lambda block: np.tile(log_prior(prior), (len(block), 1))
