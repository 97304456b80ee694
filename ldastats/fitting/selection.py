"""Stepwise selection, as a step that a procedure can replay."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import numpy as np

from ldastats._checks import check_choice, check_fraction, check_not_negative, check_whole
from ldastats._core.linear import Scorer, log_prior
from ldastats._core.moments import Moments
from ldastats._core.rows import Array
from ldastats._data.design import Design
from ldastats._data.sample import IN_MEMORY, selected_statistics
from ldastats._messages import listing
from ldastats.exceptions import InferenceWarning, InputError, Note, Option
from ldastats.fitting.training import Training
from ldastats.inference.stepwise import StepwiseSearch

Direction: TypeAlias = Literal["forward", "backward", "both"]

SELECTED = Note(
    "These predictors were chosen stepwise on the same rows, so there are no standard errors or "
    "p-values, and the training error is too optimistic.",
    "Judge the model by validation, or on new rows.",
    category=InferenceWarning,
)
CANNOT_SELECT_AGAIN = Note(
    "Validation and resampling must select the predictors again, which needs the rule of selection "
    "and every row at once. Keeping them fixed would flatter the model.",
    IN_MEMORY,
)

USUAL_LEVEL = 0.15  # SAS's
USUAL_F_TO_ENTER = 3.84  # SPSS's
USUAL_F_TO_REMOVE = 2.71


@dataclass(frozen=True)
class Selection:
    """The rule of a stepwise selection on Wilks' lambda: by F if that is given, and else by p.

    If it follows an `earlier` selection, it chooses among the predictors which that one kept.
    """

    direction: Direction = "both"
    enter: float = USUAL_LEVEL
    stay: float = USUAL_LEVEL
    f_enter: float | None = None
    f_remove: float | None = None
    include: Sequence[str] = ()
    max_steps: int | None = None
    whole_factors: bool = False
    earlier: "Selection | None" = None

    def __post_init__(self) -> None:
        check_choice("direction", self.direction, get_args(Direction))
        check_fraction("enter", self.enter, ends=True)
        check_fraction("stay", self.stay, ends=True)
        if self.f_enter is not None or self.f_remove is not None:
            check_not_negative("f_enter", self.f_enter)
            check_not_negative("f_remove", self.f_remove)
        if self.max_steps is not None:
            check_whole("max_steps", self.max_steps, 0)
        if self.direction == "both":
            self._check_no_cycle()
        names = [self.include] if isinstance(self.include, str) else self.include
        if not isinstance(names, Iterable):
            raise InputError((Option("include"), f" must list predictors' names, not {names!r}."))
        object.__setattr__(self, "include", tuple(map(str, names)))

    def _check_no_cycle(self) -> None:
        if self.enter > self.stay:
            enter, stay = Option("enter", self.enter), Option("stay", self.stay)
            raise InputError(
                (enter, " is above ", stay, ", so selection would cycle."),
                ("Raise ", Option("stay"), "."),
            )
        if (self.f_enter or 0) < (self.f_remove or 0):
            enter, remove = Option("f_enter", self.f_enter), Option("f_remove", self.f_remove)
            raise InputError(
                (enter, " is below ", remove, ", so selection would cycle."),
                ("Lower ", Option("f_remove"), "."),
            )

    def is_strong(self, statistic: float, p_value: float) -> bool:
        """Whether a term with this test to enter does."""
        return p_value < self.enter if self.f_enter is None else statistic > self.f_enter

    def is_weak(self, statistic: float, p_value: float) -> bool:
        """Whether a term with this test to be removed is."""
        return p_value > self.stay if self.f_remove is None else statistic < self.f_remove

    @property
    def thresholds(self) -> dict[str, str]:
        """The two thresholds, by name."""
        if self.f_enter is None:
            return {"p to enter": f"{self.enter:g}", "p to stay": f"{self.stay:g}"}
        return {"F to enter": f"{self.f_enter:g}", "F to remove": f"{self.f_remove:g}"}

    def search(self, moments: Moments, design: Design) -> StepwiseSearch:
        """The search of some statistics, at its start."""
        terms = design.whole_terms if self.whole_factors else design.single_terms
        term_of = {column: place for place, term in enumerate(terms) for column in term.columns}
        forced = dict.fromkeys(term_of[column] for column in self._included_columns(design))
        return StepwiseSearch(moments, terms, self, list(forced))

    def _included_columns(self, design: Design) -> list[int]:
        if not self.include:
            return []
        known = dict([*design.single_terms, *design.whole_terms])
        unknown = [name for name in self.include if name not in known]
        if unknown:
            raise InputError(
                (Option("include"), f" has {listing(unknown)}, which is not a predictor."),
                f"Choose among {listing(term.name for term in design.whole_terms)}.",
                column=unknown[0],
            )
        return [column for name in self.include for column in known[name]]

    def choose(self, moments: Moments, design: Design) -> list[int]:
        """The positions of the predictors that these statistics select, in their own order."""
        if self.earlier is None:
            return self._choose_among_all(moments, design)
        kept = sorted({*self.earlier.choose(moments, design), *self._included_columns(design)})
        if not kept:
            return []
        places = self._choose_among_all(selected_statistics(moments, kept), design.select(kept))
        return [kept[place] for place in places]

    def _choose_among_all(self, moments: Moments, design: Design) -> list[int]:
        search = self.search(moments, design)
        for _ in search.steps():
            pass
        return sorted(search.chosen)


def thresholds_of(
    enter: float, stay: float, f_enter: float | None, f_remove: float | None
) -> tuple[float, float, float | None, float | None]:
    """The four thresholds of a `Selection`, from those that the user gave."""
    if f_enter is None and f_remove is None:
        return enter, stay, None, None
    if (enter, stay) != (USUAL_LEVEL, USUAL_LEVEL):
        by_p = (Option("enter"), " and ", Option("stay"))
        by_f = (Option("f_enter"), " and ", Option("f_remove"))
        raise InputError(
            "Selection goes by p-values or by F, and both were given.",
            ("Give ", *by_p, ", or else ", *by_f, "."),
        )
    if f_enter is None:
        check_not_negative("f_remove", f_remove)
        f_enter = max(USUAL_F_TO_ENTER, f_remove or 0)
    if f_remove is None:
        check_not_negative("f_enter", f_enter)
        f_remove = min(USUAL_F_TO_REMOVE, f_enter)
    return enter, stay, f_enter, f_remove


def from_priors(prior: Array) -> Scorer:
    """The scores of a model that has no predictors."""
    return lambda block: np.tile(log_prior(prior), (len(block), 1))


@dataclass(frozen=True)
class Kept:
    """The `positions` of the predictors that were selected, or None if there is no selection."""

    candidates: Training
    positions: list[int] | None

    @classmethod
    def by(
        cls, selection: Selection | None, candidates: Training, moments: Moments | None = None
    ) -> "Kept":
        """Select again, on the candidates' own rows or on other statistics of them."""
        if selection is None:
            return cls(candidates, None)
        moments = moments or candidates.moments_for_tests
        return cls(candidates, selection.choose(moments, candidates.schema.design))

    @property
    def is_empty(self) -> bool:
        """Whether nothing was selected, which leaves only the priors to predict from."""
        return self.positions == []

    @cached_property
    def training(self) -> Training:
        """The data with those predictors alone."""
        return (
            self.candidates.with_predictors(self.positions) if self.positions else self.candidates
        )

    def scorer(self, score: Scorer) -> Scorer:
        """A scorer of those predictors, made to take rows that have every candidate."""
        return score if self.positions is None else lambda block: score(block[:, self.positions])
