"""The two sides of an audit: the subject that is deployed, and the reference that it must match."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Protocol, TypeAlias

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.design import Design
from ldastats.exceptions import InputError, Note, Option, UnavailableError
from ldastats.fitting.procedure import Fitted
from ldastats.parity.engine.answers import NO_CLASS, Answers, has_answer, of_rows
from ldastats.parity.engine.constants import Constants
from ldastats.parity.engine.domain import ColumnHint, Domain
from ldastats.parity.engine.job import Job, ModelName
from ldastats.parity.engine.promises import Promises, check_rows, keeps, narrowed

Source: TypeAlias = Literal["refit", "r_model", "recording"]


class ScoresRows(Protocol):
    """Takes rows, with Python's column names, to the quantities that each of them has."""

    def __call__(self, rows: pd.DataFrame, /) -> Answers: ...


@dataclass(frozen=True)
class Fingerprint:
    """A SHA-256, and what it is of."""

    sha256: str
    of: str


@dataclass(frozen=True)
class TrainingData:
    """The rows that a model was fitted to, as a `job` that R can run.

    `raw` has a formula's columns before any row was dropped, and `dropped` counts those rows.
    `obstacle` says why R cannot fit this model, if it cannot.
    """

    job: Job
    raw: pd.DataFrame | None = None
    response_inputs: tuple[str, ...] = ()
    dropped: int = 0
    obstacle: str = ""


@dataclass(frozen=True)
class Subject:
    """Whatever is deployed.

    `scorer` takes the reference's classes, which may be all that names a function's output, and
    gives what scores rows. It can score other rows than the audit's own only if it `can_run`.
    `rows` are those that the audit is of, and `actual` their classes. `classes` and `inputs` are
    None if the subject does not declare them. `sd` is each predictor's within-class standard
    deviation, which sets the scale of a difference in `parameters`. `habits` takes rows that it
    scores, and gives a sentence for each thing that its callers must beware of. `spare` has numpy's
    kind of each column that was dropped from the rows because neither side needs it.
    """

    title: str
    fingerprint: Fingerprint
    scorer: Callable[[tuple[str, ...]], ScoresRows]
    rows: pd.DataFrame | None
    actual: pd.Series | None = None
    can_run: bool = True
    has_names: bool = True
    classes: tuple[str, ...] | None = None
    baseline: int = 0  # the position of the class that a bare threshold is not for
    inputs: tuple[str, ...] | None = None
    model: ModelName | None = None
    is_a_fit: bool = False  # rather than a copy of R's coefficients
    has_final_classes: bool = False  # any classes that it gives are the deployed decisions
    parameters: Answers = field(default_factory=dict)
    sd: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))
    condition: float = 1.0
    design: Design | None = None
    training: TrainingData | None = None
    options: Mapping[str, object] = field(default_factory=dict)  # of `predict`, for both sides
    settings: Mapping[str, str] = field(default_factory=dict)
    spare: Mapping[str, str] = field(default_factory=dict)
    results: Fitted | None = None
    habits: Callable[[pd.DataFrame], list[str]] | None = None
    code: object = None  # the user's own scorer, in which `constants` were found
    constants: Constants = field(default_factory=Constants)
    not_compared: tuple[str, ...] = ()


@dataclass(frozen=True)
class Generated:
    """Coded rows of an audit's own, the domain that they are of, and the reference's answers."""

    domain: Domain
    rows: pd.DataFrame
    answers: Answers

    @cached_property
    def reach(self) -> Array:
        """How many ranges each row lies beyond the user's rows."""
        return self.domain.reach(self.rows)

    @cached_property
    def kinds(self) -> Array:
        """For each row, which of its cells is odd and how, as `Domain.kinds` numbers that."""
        return self.domain.kinds(self.rows)

    @cached_property
    def ordinary(self) -> Array:
        """The positions of the rows that are like the user's, and that R answers."""
        return np.flatnonzero((self.kinds == 0) & has_answer(self.answers))

    def check_answered(self) -> None:
        """Refuse rows that could show nothing by themselves, since R answers none of them."""
        if not has_answer(self.answers).any():
            raise UnavailableError(
                "R gave no answer for any generated row, as when a model needs its columns to add "
                "up or to be in order.",
                "Audit a function against R itself, which also tries altered copies of your rows.",
            )

    def within(self, promises: Promises) -> "Generated":
        """The rows that keep the user's promises."""
        typed = self.domain.typed(self.rows)
        check_rows(promises, typed[:0])
        kept = np.flatnonzero(keeps(promises, typed))
        if not has_answer(self.answers)[kept].any():
            raise InputError(
                ("None of the recorded rows that R scores is within ", Option("valid"), "."),
                "Record again with it.",
            )
        rows = self.rows.iloc[kept].reset_index(drop=True)
        return Generated(narrowed(self.domain, promises), rows, of_rows(self.answers, kept))


@dataclass(frozen=True)
class Reference:
    """R's answers for the audit's rows and its parameters, or the `problem` that left it without.

    `score` gives its answers for other rows, if it can be run. A recording has `generated` rows
    instead. `unscaled` scores as it would without its own centring and scaling. `refits` is
    brute-force leave-one-out. `refused` means that MASS itself would not fit the data. `inputs`
    has the columns that it reads, by Python's names. One that `takes_every_column` does not say
    which those are. `iterative` names the routine that fitted it, if that stops short of the exact
    answer. `exact_tails` says that its tiny posteriors are
    accurate, and not just 1 minus another.
    """

    answers: Answers = field(default_factory=dict)
    refits: Answers = field(default_factory=dict)
    problem: str = ""
    refused: bool = False
    timed_out: bool = False
    warnings: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    title: str = ""
    fingerprint: Fingerprint | None = None
    classes: tuple[str, ...] = ()
    inputs: Mapping[str, ColumnHint] = field(default_factory=dict)
    takes_every_column: bool = False
    score: ScoresRows | None = None
    unscaled: ScoresRows | None = None
    generated: Generated | None = None
    predictors: pd.DataFrame | None = None
    iterative: str = ""
    exact_tails: bool = True
    settings: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    has_its_constants: bool = True  # among its generated rows, as a recording of 0.2 has not
    doubts: tuple[str, ...] = ()  # why agreement with it would show nothing, each a Note
    constants: Constants = field(default_factory=Constants)
    words: Constants = field(default_factory=Constants)  # of its helpers, which may be private
    not_compared: tuple[str, ...] = ()

    def check_usable(self, otherwise: str) -> None:
        """Refuse one that has no answers, or whose answers would show nothing."""
        if self.problem:
            raise UnavailableError(Note(self.problem).after(otherwise))
        if self.doubts:
            raise InputError(Note(self.doubts[0]).after(otherwise))

    def lacks_labels_of(self, answers: Answers) -> bool:
        """Whether some answers are in other classes than its own."""
        classes = set(self.classes)
        if not classes or not answers:
            return False
        if "posterior" in answers:
            return set(answers["posterior"].columns) != classes
        return not set(answers["class"].iloc[:, 0]) <= {*classes, NO_CLASS}
