"""How an audit is to be run, and all that it found."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ldastats.parity.engine.alterations import Altered
from ldastats.parity.engine.answers import (
    Answers,
)
from ldastats.parity.engine.causes import Cause
from ldastats.parity.engine.company import Company
from ldastats.parity.engine.comparison import (
    RowVerdicts,
    Yardstick,
)
from ldastats.parity.engine.controls import Control
from ldastats.parity.engine.job import Job
from ldastats.parity.engine.judgement import Judgement
from ldastats.parity.engine.policy import Policy
from ldastats.parity.engine.promises import Promises
from ldastats.parity.engine.search import Search
from ldastats.parity.engine.sides import Generated, Reference, Subject


@dataclass(frozen=True)
class Conditions:
    """How an audit is to be run.

    `same_job` says that R fitted the subject's own job, so that a witness can find MASS at fault.
    `run_in_r` can fit other jobs there. `changed` names the columns that differ from a recording's.
    """

    policy: Policy = field(default_factory=Policy)
    overrides: Mapping[str, float] = field(default_factory=dict)
    probe: bool = True
    promises: Promises = field(default_factory=dict)
    same_job: bool = False
    excusable: tuple[str, ...] | None = None  # in a recording, what MASS was shown wrong on
    run_in_r: Callable[[Job], Answers] | None = None
    changed: tuple[str, ...] = ()
    built_in: bool = False


@dataclass(frozen=True)
class Examination:
    """All that an audit found. `no_search` says why there was no search, if there was none.

    `generated` has the rows that a recording would keep, and `search` may have more. If it found
    nothing, the given rows are `altered`. `company` has what scoring rows again showed: the "given"
    ones, and the "generated".
    """

    subject: Subject
    reference: Reference
    ours: Answers
    theirs: Answers
    yardstick: Yardstick
    judgement: Judgement
    controls: list[Control]
    promises: Promises = field(default_factory=dict)
    verdicts: RowVerdicts | None = None
    generated: Generated | None = None
    search: Search | None = None
    altered: Altered | None = None
    no_search: str = ""
    company: dict[str, Company] = field(default_factory=dict)
    causes: list[Cause] = field(default_factory=list)
    iterative: str = ""
