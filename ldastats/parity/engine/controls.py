"""Negative controls: deliberate errors in R's answers, which the comparison must notice."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ldastats.parity.engine.answers import NO_CLASS, Answers, has_answer
from ldastats.parity.engine.comparison import Yardstick, failures, worst_error

_GROSS = 0.2  # limits that let so large an error through test nothing


@dataclass(frozen=True)
class Control:
    """A deliberate error, its size as measured, and whether it failed the standard limits.

    `within_overrides` says that the user's own wider limits would let it through.
    """

    control: str
    error: float
    caught: bool
    within_overrides: bool = False


def _spoiled_parameters(true: Answers, sd: pd.Series, nudge: float) -> dict[str, Answers]:
    name = "scaling" if "scaling" in true else "covariances"
    rows = true["counts"].sum().item()
    ratio = rows / (rows - len(true["counts"]))
    prior = true["prior"]
    if np.ptp(prior.to_numpy()) > 1e-3:
        moved = {"Priors swapped": {"prior": prior * 0 + np.roll(prior.to_numpy(), 1)}}
    else:
        tilt = np.linspace(-1, 1, len(prior))[:, None] * 1e-3
        moved = {"Equal priors tilted by 0.001": {"prior": prior + tilt}}
    nudged = true[name].copy()
    standardised = nudged.iloc[:, 0].abs() * sd.reindex(nudged.index).fillna(1)
    nudged.iloc[int(standardised.argmax()) if name == "scaling" else 0, 0] *= 1 + nudge
    return {
        "Wrong divisor: n for n - K": {
            name: true[name] * ratio ** (0.5 if name == "scaling" else -1)
        },
        **moved,
        f"One coefficient off by a relative {_short(nudge)}": {name: nudged},
    }


def _short(number: float) -> str:
    return np.format_float_scientific(number, 0, exp_digits=1, trim="-")


def _spoiled_predictions(true: Answers, compared: set[str], nudge: float) -> dict[str, Answers]:
    answered = np.flatnonzero(has_answer(true))
    if not len(answered):
        return {}
    spoiled = {}
    for name in compared & {"posterior", "scores"}:
        if name == "scores" and "posterior" in compared:
            continue
        nudged = true[name].copy()
        nudged.iloc[answered[-1], 0] += nudge * max(abs(nudged.iat[answered[-1], 0]), 1)
        spoiled[f"One row's {name.removesuffix('s')} off by {_short(nudge)}"] = {name: nudged}
    undecided = true["class"].copy()
    undecided.iloc[answered[-1], 0] = f"not {NO_CLASS}"
    return spoiled | {"One decision changed": {"class": undecided}}


def controls(
    true: Answers, compared: set[str], standard: Yardstick, overrides: dict[str, float]
) -> list[Control]:
    """Spoil R's own answers in each quantity that was `compared`, and see that it is noticed."""
    nudge = max(1e-6, 10 * standard.limits["posterior"])
    spoiled: dict[str, Answers] = {}
    has_spread = any(name in compared and true[name].size for name in ("scaling", "covariances"))
    if has_spread and "counts" in true:
        spoiled = _spoiled_parameters(true, standard.sd, nudge)
    elif "class" in compared:
        spoiled = _spoiled_predictions(true, compared, nudge)
    in_force = replace(standard, limits={**standard.limits, **overrides})
    results = []
    for title, change in spoiled.items():
        checks = standard.compare(change, true)
        caught = bool(failures(checks))
        is_let_through = caught and not failures(in_force.compare(change, true))
        error = worst_error(checks) if any(check.limit for check in checks.values()) else 1.0
        results.append(Control(title, error, caught, is_let_through))
    for name, limit in overrides.items():
        if name in compared and limit >= _GROSS:
            results.append(Control(f"An error of {_GROSS:g} in {name}", _GROSS, caught=False))
    return results
