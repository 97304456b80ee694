"""The result of stepwise selection."""

from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from ldastats._messages import PERMUTATION_TEST, warn_of
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.exceptions import InferenceWarning, Note, Option, Text, UnavailableError
from ldastats.fitting.selection import Selection
from ldastats.inference.stepwise import account
from ldastats.models.attributes import optional_property
from ldastats.models.model import Classifier
from ldastats.models.rank import check_within
from ldastats.summaries.gaussian_tables import TEST_FORMATS

Model = TypeVar("Model", bound=Classifier)

_ONLY_CRITERIA = Note(
    "These figures are only what each step was decided by. They are not tests of the predictors, "
    "since each is the most extreme of many."
)
_IGNORES_GROUPS = Note(
    "The selection treats the rows as independent, though they come in groups, so it may keep too "
    "many predictors. Its p-values do not hold, and are left out.",
    (
        "Judge the model by validation or ",
        PERMUTATION_TEST,
        ", which keep the groups whole.",
    ),
)


@dataclass(frozen=True, repr=False)
class Stepwise(Generic[Model]):
    """Predictors chosen on Wilks' lambda. `LDA.stepwise` makes it.

    Attributes
    ----------
    selected : list of str
        The predictors kept, in the order in which they entered.
    history : DataFrame
        A row for each step. ASCC is the average squared canonical correlation. With groups, `p`
        is NaN here and in `steps`.
    steps : list of DataFrame
        Every predictor's test to enter or be removed, before each step and after the last.

    Notes
    -----
    In R: the nearest is the object that ``klaR::greedy.wilks`` returns.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> model = LDA.from_formula("Species ~ .", datasets.load("iris"))
    >>> model.stepwise(enter=0.01, stay=0.01).model.exog_names
    ['Sepal.Width', 'Petal.Length', 'Petal.Width']
    """

    selected: list[str]
    history: pd.DataFrame
    steps: list[pd.DataFrame]
    _full: Model
    _facts: dict[str, object]
    _options: dict[str, object] | None = None  # older pickles lack the rule, so cannot replay it

    @optional_property
    def model(self) -> Model:
        """An `LDA` of the selected predictors. Its validation selects again in every fold."""
        if not self.selected:
            remedy: Text = ("Raise ", Option("enter"), " or ", Option("stay"), ".")
            if (self._options or {}).get("f_enter") is not None:
                remedy = ("Lower ", Option("f_enter"), " or ", Option("f_remove"), ".")
            raise UnavailableError("No predictor was selected, so there is no model.", remedy)
        full = self._full
        keep = sorted(full.training.names.get_indexer(self.selected))
        training = full.training.with_predictors(keep)
        if self._options is None:
            return full.from_training(training)
        selection = Selection(**self._options)  # type: ignore[arg-type]
        if full.selection is None:
            return full.from_training(training, full.training, selection)
        return full.from_training(
            training, full.candidates, replace(selection, earlier=full.selection)
        )

    def summary(self, *, full: bool = False) -> Summary:
        """Gather the steps, for printing.

        Parameters
        ----------
        full : bool
            Add SPSS's table of the predictors that were left out.

        Returns
        -------
        Summary
            With the one table "Steps".

        Notes
        -----
        In R: ``print`` of ``klaR::greedy.wilks``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> model = LDA.from_formula("Species ~ .", datasets.load("iris"))
        >>> len(model.stepwise().summary().frames["Steps"])
        4
        """
        history = self.history
        caveats: tuple[Note, ...] = (_ONLY_CRITERIA,)
        if self._full.training.schema.grouping is not None:
            history = history.drop(columns="p")
            caveats = (_ONLY_CRITERIA, _IGNORES_GROUPS)
        table = Table("Steps", history, TEST_FORMATS, most_rows=100, notes=caveats)
        tables = [table]
        last = self.steps[-1]
        if full and not last["in model"].all():
            shown = [
                name for name in last.columns.drop("in model") if name != "p" or "p" in history
            ]
            left_out = last.loc[~last["in model"], shown]
            caption = "Each is what the predictor would add to those that were selected."
            rank = left_out["F"].fillna(0).to_numpy()
            title = "Predictors left out"
            tables.append(Table(title, left_out, TEST_FORMATS, caption, rank=rank, notes=caveats))
        notes = [Note(f"Selected: {', '.join(self.selected) or 'none'}.")]
        return Summary("Stepwise Discriminant Analysis", self._facts, tables, notes)

    def __repr__(self) -> str:
        return self.summary().as_text()


def stepwise(model: Model, selection: Selection) -> Stepwise[Model]:
    """Run a selection on a model's predictors."""
    training = model.training
    moments = training.moments_for_tests
    check_within(moments, training.names, training.schema.design)
    search = selection.search(moments, training.schema.design)
    history, steps = account(search)
    if training.schema.grouping is not None:
        warn_of(InferenceWarning, _IGNORES_GROUPS)
        history = history.assign(p=np.nan)
        steps = [tests.assign(p=np.nan) for tests in steps]
    facts: dict[str, object] = {
        "Dep. Variable": training.schema.response.name,
        "Direction": selection.direction,
        **selection.thresholds,
    }
    if selection.include:
        facts["Always included"] = ", ".join(selection.include)
    if selection.max_steps is not None:
        outcome = "stopped it" if search.was_cut_short else "not reached"
        facts["Step limit"] = f"{selection.max_steps} ({outcome})"
    selected = list(training.names[search.chosen])
    return Stepwise(selected, history, steps, model, facts, vars(selection))
