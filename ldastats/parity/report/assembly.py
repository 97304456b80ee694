"""Reaching the verdict, and putting together the record that `report.json` holds."""

import locale
import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib import metadata
from importlib.resources import files
from typing import Literal

import numpy as np

from ldastats._render.escape import json_ready
from ldastats._version import VERSION
from ldastats.parity.engine.comparison import FAIL, LIMITATION, NOT_RUN, PASS
from ldastats.parity.engine.controls import Control
from ldastats.parity.engine.tolerances import QUANTITIES, WIDENING
from ldastats.parity.report.attention import attention
from ldastats.parity.report.cases import Json

_NEVER_COMPARED = (
    "Standard errors and intervals of coefficients.",
    "Whether the model suits its purpose, or complies with any regulation.",
)


@dataclass(frozen=True)
class Heading:
    """What a report is of, and the claim that it tests. `cautions` go on its first page."""

    kind: Literal["audit", "parity"]
    subject: str
    reference: str
    claim: str
    recorded: bool
    not_compared: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    narrowings: tuple[str, ...] = ()


def _environment(r_versions: Mapping[str, str]) -> dict[str, str]:
    blas = np.show_config("dicts")["Build Dependencies"]["blas"]
    return {
        "ldastats": VERSION,
        "Python": platform.python_version(),
        **{name: metadata.version(name) for name in ("NumPy", "SciPy", "pandas", "mpmath")},
        "NumPy's BLAS": f"{blas['name']} {blas.get('version', '')}",
        "System": f"{platform.system()} {platform.machine()}",
        "Locale": locale.setlocale(locale.LC_CTYPE),
        **(r_versions or {"R": "not available"}),
    }


def _against(heading: Heading, versions: Mapping[str, str]) -> str:
    if not versions:
        return heading.reference
    is_mass = heading.reference.startswith("MASS")
    reference = f"MASS {versions['MASS']}" if is_mass else heading.reference
    reference += f" on R {versions['R']}"
    return (
        f"recorded answers of {reference}; R did not run"
        if heading.recorded
        else f"{reference}, run live"
    )


def _worst(cases: Sequence[Json]) -> Json | None:
    measured = [
        (float(check["error"]), check["quantity"], case["name"], check["limit"])
        for case in cases
        for check in case["checks"]
        if check["limit"] and check["values"] and check["status"] in (PASS, FAIL)
    ]
    return (
        dict(zip(("error", "quantity", "case", "limit"), max(measured), strict=True))
        if measured
        else None
    )


def _on_limits(controls: Sequence[Control], overrides: Mapping[str, float]) -> list[str]:
    missed = [control.control for control in controls if not control.caught]
    let_through = [control.control for control in controls if control.within_overrides]
    return [
        *(f"The limits are too loose to catch this deliberate error: {name}." for name in missed),
        *(f"The limit of {name} was overridden to {value:g}." for name, value in overrides.items()),
        *(
            f"The overridden limits would let this deliberate error pass: {name}."
            for name in let_through
        ),
    ]


def _r_script() -> str:
    scripts = sorted(
        (file for file in files("ldastats.parity.r").iterdir() if file.name.endswith(".R")), key=str
    )
    return "\n".join(script.read_text(encoding="utf-8") for script in scripts)


def _narrowings(heading: Heading, has_wider_limits: bool) -> str:
    """How the claim falls short of agreement on every row, as the end of a headline."""
    wider = "under the user's own wider limits" if has_wider_limits else ""
    return ", ".join(filter(None, [*heading.narrowings, wider]))


def assemble(
    heading: Heading,
    cases: list[Json],
    controls: Sequence[Control],
    r_versions: Mapping[str, str],
    overrides: Mapping[str, float],
    limits: Mapping[str, float],
) -> Json:
    """The record of a report. It is a PASS only if all was compared, and could have failed.

    `limits` are those that would hold without the user's `overrides`.
    """
    is_suite = heading.kind == "parity"
    cases = json_ready(cases)
    checks = [check for case in cases for check in case["checks"]]
    totals = Counter(check["status"] for check in checks)
    is_sensitive = bool(controls) and all(control.caught for control in controls)
    is_complete = totals[PASS] and not totals[NOT_RUN] and is_sensitive
    verdict = "FAIL" if totals[FAIL] else "PASS" if is_complete else "INCOMPLETE"
    is_wider = any(limit > limits[name] for name, limit in overrides.items())
    changed = [
        case["decisions"]["changed"]
        for case in cases
        if not (is_suite and case["status"] == LIMITATION)
    ]
    shown = {check["quantity"] for check in checks}
    compared = [
        name for name in QUANTITIES if any(c["quantity"] == name and c["values"] for c in checks)
    ]
    claim = heading.claim
    if totals[LIMITATION] and not is_suite:
        claim = claim.removesuffix(".") + ", except where MASS is shown to be wrong."
    has_own_reason = any(item.startswith("Leave-one-out") for item in heading.not_compared)
    left_out = (
        [] if "loo_posterior" in compared or has_own_reason else ["Leave-one-out predictions."]
    )
    items = attention(cases, is_suite=is_suite) + _on_limits(controls, overrides)
    if totals[PASS] and not totals[NOT_RUN] and not totals[FAIL] and not controls:
        items.append(
            "No row was scored by both sides, so there was nothing in which to plant deliberate "
            "errors. Pass rows that the model can score."
        )
    items += heading.cautions
    description = f"{heading.subject} against {_against(heading, r_versions)}"
    narrowings = _narrowings(heading, is_wider)
    banner = f"{verdict} {narrowings}".strip() if verdict == "PASS" else verdict
    if heading.narrowings and verdict != "PASS":
        description += f", {_narrowings(heading, False)}"
    in_force = {**limits, **overrides}
    return {
        "format": "ldastats report",
        "version": 1,
        "kind": heading.kind,
        "verdict": verdict,
        "recorded": heading.recorded,
        "wider_limits": is_wider,
        "banner": banner,
        "headline": f"{banner}: {description}",
        "description": description,
        "claim": claim,
        "totals": {status: totals[status] for status in (PASS, FAIL, LIMITATION, NOT_RUN)},
        "values_compared": sum(check["values"] for check in checks),
        "worst": _worst(cases),
        "changed_decisions": None
        if all(count is None for count in changed)
        else sum(filter(None, changed)),
        "attention": items,
        "compared": compared,
        "not_compared": [*heading.not_compared, *left_out, *_NEVER_COMPARED],
        "tolerances": {
            name: asdict(quantity)
            | {
                "standard": limits[name],
                "override": overrides.get(name),
                "in_force": in_force[name],
            }
            for name, quantity in QUANTITIES.items()
            if name in shown or name == "posterior"
        },
        "widening": WIDENING,
        "cases": cases,
        "controls": [asdict(control) for control in controls],
        "time": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        "environment": _environment(r_versions),
        "r_script": _r_script(),
    }
