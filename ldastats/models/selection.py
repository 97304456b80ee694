"""The result of stepwise selection."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ldastats._checks import check_choice, check_fraction
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.exceptions import InputError, Note, Option, UnavailableError
from ldastats.inference.stepwise import select
from ldastats.models.gaussian import TEST_FORMATS
from ldastats.models.model import Classifier
from ldastats.models.rank import check_within

SELECTED = Note(
    "These predictors were chosen stepwise on the same rows. Standard errors, p-values and "
    "leave-one-out or k-fold error ignore the selection, so are too optimistic.",
    "Test on new rows.",
)


@dataclass(frozen=True, repr=False)
class Stepwise:
    """Predictors chosen on Wilks' lambda.

    Attributes
    ----------
    selected : list of str
        The predictors kept, in the order in which they entered.
    history : DataFrame
        A row for each step. ASCC is the average squared canonical correlation.
    steps : list of DataFrame
        Every predictor's test to enter or be removed, before each step and after the last.
    """

    selected: list[str]
    history: pd.DataFrame
    steps: list[pd.DataFrame]
    _full: Classifier
    _facts: dict[str, Any]

    @property
    def model(self) -> Any:
        """An `LDA` of the selected predictors, with the same rows and priors."""
        if not self.selected:
            raise UnavailableError(
                "No predictor was selected, so there is no model.",
                ("Raise ", Option("enter"), " or ", Option("stay"), "."),
            )
        full = self._full
        keep = sorted(full._names.get_loc(name) for name in self.selected)
        design = full._schema.design.select(keep)
        schema = replace(full._schema, design=design)
        prior = full._prior if full._prior_given else None
        model = type(full)._of(schema, full._source.select(design, keep), prior)
        model._selected = True
        return model

    def summary(self) -> Summary:
        table = Table("Steps", self.history, TEST_FORMATS, most_rows=100)
        notes = [Note(f"Selected: {', '.join(self.selected) or 'none'}."), SELECTED]
        return Summary("Stepwise Discriminant Analysis", self._facts, [table], notes)

    def __repr__(self) -> str:
        return self.summary().as_text()


def stepwise(model: Classifier, direction: str, enter: float, stay: float) -> Stepwise:
    check_choice("direction", direction, ("forward", "backward", "both"))
    check_fraction("enter", enter, ends=True)
    check_fraction("stay", stay, ends=True)
    if direction == "both" and enter > stay:
        raise InputError(
            (
                Option("enter", enter),
                " is above ",
                Option("stay", stay),
                ", so selection would cycle.",
            ),
            ("Raise ", Option("stay"), "."),
        )
    moments = model._source.moments()
    check_within(moments, model._names)
    chosen, history, steps = select(moments, model._names, direction, enter, stay)
    facts = {
        "Dep. Variable": model._schema.response.name,
        "Direction": direction,
        "p to enter": f"{enter:g}",
        "p to stay": f"{stay:g}",
    }
    return Stepwise(list(model._names[chosen]), history, steps, model, facts)
