"""The options of an audit, checked once, and the command that they make."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from ldastats._data.containers import ColumnLike, Label, TableLike
from ldastats._data.priors import PriorLike
from ldastats._io.writing import PathLike
from ldastats.exceptions import InputError, Option
from ldastats.fitting.capabilities import PredictionMethod
from ldastats.inference.decisions import Costs, Threshold, make_rule
from ldastats.parity.engine.answers import texts
from ldastats.parity.engine.policy import Policy
from ldastats.parity.engine.promises import Promises, Valid, promises_of, within
from ldastats.parity.engine.tolerances import check_overrides
from ldastats.parity.r.session import Allowance
from ldastats.parity.references.r_file import RFile
from ldastats.parity.references.saved import SavedModel
from ldastats.parity.subjects import AuditRequest
from ldastats.parity.subjects.outputs import spelt_as

TIMEOUT = 600.0

_OF_AN_R_MODEL = ("contrasts", "rename", "labels", "r_object", "r_predict")


@dataclass(frozen=True)
class AuditOptions:
    """The arguments of `audit`, which describes them.

    If a `command` line gave them, `word` writes an option as its flag.
    """

    endog: ColumnLike | None = None
    exog: TableLike | None = None
    r_model: PathLike | None = None
    recording: PathLike | None = None
    r_object: str | None = None
    r_predict: str | None = None
    trusted: bool = False
    rename: Mapping[str, str] | None = None
    labels: Mapping[Label, Label] | None = None
    threshold: Threshold | None = None
    costs: Costs | None = None
    abstain: float | None = None
    prior: PriorLike | None = None
    dimen: int | None = None
    method: PredictionMethod = "plug-in"
    contrasts: Mapping[str, str] | None = None
    valid: Valid | None = None
    probe: bool = True
    tolerances: Mapping[str, float] | None = None
    include_rows: bool = False
    title: str | None = None
    notes: str | Sequence[str] = ()
    timeout: float = field(default=TIMEOUT, repr=False)
    command: str = field(default="", repr=False)
    word: Callable[[Option], str] = field(default=str, repr=False)

    def __post_init__(self) -> None:
        if self.r_model is not None and self.recording is not None:
            both = (Option("r_model"), " and ", Option("recording"), " are two references.")
            raise InputError(both, "Give one of them.")
        timeout: object = self.timeout
        if not isinstance(timeout, numbers.Real) or not float(timeout) > 0:
            raise InputError((Option("timeout"), f" must be seconds above 0, not {timeout!r}."))
        for name in ("contrasts", "rename", "labels", "valid", "tolerances"):
            if not isinstance(getattr(self, name), Mapping | None):
                raise InputError((Option(name), " must be a dict."))
        for name in _OF_AN_R_MODEL:
            if getattr(self, name) and self.r_model is None:
                problem = (Option(name), " describes an ", Option("r_model"), ".")
                raise InputError(
                    problem, "Pass that too, or leave it out. A recording keeps its own."
                )
        check_overrides(self.tolerances)

    @cached_property
    def promises(self) -> Promises:
        """The user's `valid`, checked."""
        return promises_of(self.valid)

    @cached_property
    def allowance(self) -> Allowance:
        """The time that all the audit's calls of R may take together."""
        return Allowance(self.timeout)

    def request(self, *, is_refit: bool) -> AuditRequest:
        """What the subject is made from."""
        return AuditRequest(
            endog=self.endog,
            exog=self.exog,
            prior=self.prior,
            dimen=self.dimen,
            method=self.method,
            rename=self.rename or {},
            promises=self.promises,
            is_refit=is_refit,
        )

    def saved_model(self) -> SavedModel:
        """The R model, with how the two sides correspond."""
        assert self.r_model is not None
        return SavedModel(
            file=RFile.at(self.r_model, self.r_object, trusted=self.trusted),
            timeout=self.allowance,
            r_predict=self.r_predict,
            contrasts=self.contrasts or {},
            rename=self.rename or {},
            labels=self.labels or {},
        )

    def policy(self, classes: tuple[str, ...], baseline: int) -> Policy:
        """The production rule, which may name a class by Python's label or by R's."""
        if not classes:
            return Policy()
        rule_for = partial(
            make_rule,
            costs=self.costs,
            threshold=self.threshold,
            abstain=self.abstain,
            baseline=baseline,
        )
        try:
            return Policy(classes, rule_for(classes))
        except InputError:
            if not self.labels:
                raise
        in_r = dict(
            zip(spelt_as(list(self.labels), classes), texts(self.labels.values()), strict=True)
        )
        their_labels = [in_r.get(label, label) for label in classes]
        return Policy(classes, rule_for(their_labels))

    def with_rule(self, rule: Mapping[str, object]) -> "AuditOptions":
        """The options with a recording's production rule, unless they have one of their own."""
        has_own = any(value is not None for value in (self.threshold, self.costs, self.abstain))
        return self if has_own else replace(self, **rule)  # type: ignore[arg-type]

    def with_promises(self, valid: Valid) -> "AuditOptions":
        """The options with a recording's `valid`. Their own can only narrow it."""
        both = {
            name: promise.as_valid()
            for name, promise in within(promises_of(valid), self.promises).items()
        }
        return replace(self, valid=both or None)

    def rerun(self) -> str:
        """The command line, or else Python with the options that are not the defaults."""
        if self.command:
            return self.command
        words = ["model"]
        for option in fields(self):
            value = getattr(self, option.name)
            is_default = value is None or (
                isinstance(value, str | bool | tuple) and value == option.default
            )
            if is_default or not option.repr or (isinstance(value, Mapping) and not value):
                continue
            words.append(f"{option.name}={_as_python(option.name, value)}")
        return f"ldastats.parity.audit({', '.join(words)}).save(folder)"


def _as_python(name: str, value: object) -> str:
    """A report is passed on, so it names files without their folders, and holds no data."""
    if name in ("endog", "exog"):
        return "y" if name == "endog" else "X"
    if name in ("r_model", "recording"):
        return repr(Path(str(value)).name)
    if isinstance(value, pd.DataFrame):
        return repr(value.to_dict("index"))
    if isinstance(value, pd.Series | Mapping):
        return repr(dict(value.items()))
    return repr(value.tolist() if isinstance(value, np.ndarray) else value)
