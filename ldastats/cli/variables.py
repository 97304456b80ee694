"""What each column of a file is for, from the flags, and the slips that would pass for data."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from ldastats._data.columns import MissingColumn
from ldastats._data.formula import Plan, parse
from ldastats._io.files.typing_rules import Role
from ldastats._messages import listing, warn
from ldastats.cli.held_out import HeldOutRows
from ldastats.exceptions import DataWarning, InputError, Note


def plan_of(
    args: Namespace,
    columns: Sequence[str],
    check_columns: Callable[[Sequence[str]], None],
    set_aside: Sequence[str] = (),
    default_response: str | None = None,
    constants: Sequence[str] = (),
) -> Plan:
    """The response and the predictors. A column that is set aside is used only if it is named."""
    columns = list(dict.fromkeys(columns))
    partners = [name for name in (args.weights, args.groups) if name]
    left_out = [*(args.exclude or ()), *constants, *partners]
    declared = [*(args.categorical or ()), *(args.numeric or ())]
    named = dict.fromkeys([*left_out, *declared, *(args.predictors or ())])
    check_columns([name for name in [*named, *_design_columns(args)] if name not in columns])
    set_aside = [name for name in set_aside if name not in declared] + _design_columns(args)
    if args.formula:
        if args.response or args.predictors:
            raise InputError(
                "--formula names the response and the predictors.",
                "Leave out --response and --predictors.",
            )
        try:
            plan = parse(args.formula, columns, {}, [*left_out, *set_aside])
        except MissingColumn as error:
            if error.column is not None:
                check_columns([error.column])  # a file may know why the column is not there
            raise
        alone = [plan.variables[term[0]] for term in plan.terms if len(term) == 1]
        written = [variable.inputs[0] for variable in alone if variable.is_column]
        excluded = [name for name in args.exclude or () if name in written]
        if excluded:
            raise InputError(
                f"--formula names {listing(excluded)}, but --exclude only limits its dot.",
                "Take it out of the formula.",
            )
        return replace(plan, unnamed=tuple(name for name in plan.unnamed if name not in named))
    response = args.response or default_response
    if response is None:
        raise InputError(
            f"Name the column of classes with --response, one of {listing(columns, 12)}; or give "
            "--formula."
        )
    check_columns([response])
    if response in (args.predictors or ()):
        raise InputError(f"{response!r} is the response.", "Take it out of --predictors.")
    if args.groups in (args.predictors or ()):
        raise InputError(
            f"{args.groups!r} is the column of --groups.", "Take it out of --predictors."
        )
    candidates = args.predictors or [name for name in columns if name not in set_aside]
    predictors = [name for name in dict.fromkeys(candidates) if name not in (response, *left_out)]
    unnamed = tuple(name for name in predictors if name not in named)
    return replace(Plan.of_columns(predictors, response), unnamed=unnamed)


def roles_of(args: Namespace, plan: Plan) -> dict[str, Role]:
    """What the model does with each column that it uses, beginning with the response."""
    assert plan.response is not None
    plain = _plain_columns(plan)
    categorical = args.categorical or ()
    numeric = args.numeric or ()
    both = [name for name in categorical if name in numeric]
    if both:
        raise InputError(f"{listing(both)} cannot be both --categorical and --numeric.")
    roles: dict[str, Role] = {}
    for name in plan.response.inputs:
        roles[name] = "classes" if name in plain and name not in plan.inputs else "input"
    for name in plan.inputs:
        roles[name] = "predictor" if name in plain else "input"
    for name in filter(None, [args.groups, *_design_columns(args)]):
        roles.setdefault(name, "classes")
    for name in roles:
        if name in categorical:
            roles[name] = "levels"
        elif name in numeric:
            roles[name] = "numbers"
    if args.weights:
        roles[args.weights] = "numbers"
    return roles


def _design_columns(args: Namespace) -> list[str]:
    """The columns of --within and --test-rows, which are predictors only if they are named."""
    rows = HeldOutRows.of(args)
    names = [getattr(args, "within", None), None if rows is None else rows.column]
    return list(filter(None, names))


def _plain_columns(plan: Plan) -> set[str]:
    """The columns that a plan uses as they stand, outside any expression."""
    variables = [*plan.variables, plan.response]
    return {each.name for each in variables if each is not None and each.is_column}


def lone_rows(class_counts: pd.Series) -> list[Note]:
    """Warn of a class with one row, which in a file is often a misprint."""
    lone = class_counts.index[class_counts == 1]
    if lone.empty:
        return []
    return [warn(DataWarning, f"Class {listing(lone)} has only one row, and is fitted from that.")]
