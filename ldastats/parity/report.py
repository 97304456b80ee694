"""A report: one JSON record, and its rendering as HTML and Markdown."""

import json
import locale
import platform
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ldastats._io.writing import PathLike, replacing
from ldastats._messages import plural
from ldastats._render.escape import json_ready, markdown
from ldastats._version import VERSION
from ldastats.parity.comparison import FAIL, LIMITATION, NOT_RUN, PASS, digits
from ldastats.parity.tolerances import QUANTITIES, WIDENING

_CLAIMS = {
    "suite": (
        "This installation computes correctly: it agrees with MASS and with 50-digit arithmetic on "
        "the built-in cases."
    ),
    "refit": (
        "Refitting the same rows in MASS gives the same model: parameters and predictions agree."
    ),
    "r_model": (
        "The Python model scores as the saved R model does: parameters, posteriors and decisions "
        "agree."
    ),
}
_NOT_COMPARED = (
    "Standard errors, tests and intervals, which MASS does not give.",
    "Whether the model suits its purpose, or complies with any regulation.",
)


def _number(value: Any, spec: str = ".1e") -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return "0" if value == 0 else format(value, spec)


def _difference(check: Mapping[str, Any]) -> str:
    """One sentence on a check that did not pass."""
    title, where = QUANTITIES[check["quantity"]].title, check["worst"]
    values = ""
    if check["ours"] != "":
        ours, theirs = (_number(check[side], ".12g") or "NaN" for side in ("ours", "theirs"))
        values = f": {ours} in Python, {theirs} in R"
    if not where:
        return f"{title}: {check['note']}"
    if check["quantity"].endswith("class"):
        return (
            f"{title}: {check['error']:,} of {check['values']:,} changed, first at {where}{values}."
        )
    return (
        f"{title} [{check['quantity']}]: error {_number(check['error'])}, limit "
        f"{_number(check['limit'], '.1g')}, worst at {where}{values}."
    )


def _attention(cases: list[dict[str, Any]], suite: bool) -> list[str]:
    items = list(
        dict.fromkeys(
            case["problem"] for case in cases if case["problem"] and case["status"] != LIMITATION
        )
    )
    for case in cases:
        skipped = (c["note"] for c in case["checks"] if c["status"] == NOT_RUN)
        items += dict.fromkeys(() if case["problem"] else skipped)
        prefix = f"{case['name']}. " * suite
        items += [
            f"{'Cause' if c['confirmed'] else 'Likely cause'}: {c['text']} {c['rerun']}"
            for c in case.get("causes", ())
        ]
        failed = [check for check in case["checks"] if check["status"] == FAIL]
        items += [prefix + _difference(check) for check in failed[: 1 if suite else None]]
        limited = [
            QUANTITIES[c["quantity"]].title.lower()
            for c in case["checks"]
            if c["status"] == LIMITATION
        ]
        if limited and not suite:
            changed = case["decisions"]["changed"]
            items.append(
                f"MASS is wrong here on {', '.join(limited)}; Python's values were confirmed "
                "independently."
                + (f" R differs from Python in {plural(changed, 'decision')}." if changed else "")
            )
        items += case["cautions"]
    return items


def _environment(r: Mapping[str, str]) -> dict[str, str]:
    blas = np.show_config("dicts")["Build Dependencies"]["blas"]
    packages = {name: metadata.version(name) for name in ("NumPy", "SciPy", "pandas", "mpmath")}
    return {
        "ldastats": VERSION,
        "Python": platform.python_version(),
        **packages,
        "NumPy's BLAS": f"{blas['name']} {blas.get('version', '')}",
        "System": f"{platform.system()} {platform.machine()}",
        "Locale": locale.setlocale(locale.LC_CTYPE),
        **(r or {"R": "not available"}),
    }


def assemble(
    source: str,
    cases: list[dict[str, Any]],
    controls: list[dict[str, Any]],
    r_versions: Mapping[str, str],
    overrides: Mapping[str, float] | None,
    extra: Mapping[str, Any],
) -> "Report":
    """Reach the verdict. `source`: "suite", "recorded suite", "refit", "recording", "r_model"."""
    suite = source.endswith("suite")
    recorded = source.startswith("record")
    cases = json_ready(cases)
    checks = [(case, check) for case in cases for check in case["checks"]]
    totals = Counter(check["status"] for _, check in checks)
    missed = [control["control"] for control in controls if not control["caught"]]
    incomplete = totals[NOT_RUN] or not totals[PASS] or not controls or missed
    verdict = "FAIL" if totals[FAIL] else "INCOMPLETE" if incomplete else "PASS"
    measured = [
        (float(c["error"]), c["quantity"], case["name"], c["limit"])
        for case, c in checks
        if c["limit"] and c["values"] and c["status"] in (PASS, FAIL)
    ]
    worst = (
        dict(zip(("error", "quantity", "case", "limit"), max(measured), strict=True))
        if measured
        else None
    )
    counted = [
        case["decisions"]["changed"]
        for case in cases
        if not (suite and case["status"] == LIMITATION)
    ]
    against = f"MASS {r_versions['MASS']} on R {r_versions['R']}" if r_versions else "MASS"
    against = (
        f"recorded answers of {against}; R did not run"
        if recorded
        else f"{against}, run live"
        if r_versions
        else against
    )
    attention = _attention(cases, suite)
    attention += [
        f"The limits are too loose to catch this negative control: {name}." for name in missed
    ]
    attention += [
        f"The limit of {name} was overridden to {value:g}."
        for name, value in (overrides or {}).items()
    ]
    compared = [
        name for name in QUANTITIES if any(c["quantity"] == name and c["values"] for _, c in checks)
    ]
    shown = {c["quantity"] for _, c in checks}
    claim = _CLAIMS["suite" if suite else "r_model" if source == "r_model" else "refit"]
    if totals[LIMITATION] and not suite:
        claim = claim.removesuffix(".") + ", except where MASS is shown to be wrong."
    record = {
        "format": "ldastats report",
        "version": 1,
        "kind": "parity" if suite else "audit",
        "verdict": verdict,
        "recorded": recorded,
        "headline": (
            f"{verdict}: {f'ldastats {VERSION}' if suite else cases[0]['name']} against "
            f"{'the saved model in ' * (source == 'r_model')}{against}"
        ),
        "claim": claim,
        "totals": {status: totals[status] for status in (PASS, FAIL, LIMITATION, NOT_RUN)},
        "values_compared": sum(check["values"] for _, check in checks),
        "worst": worst,
        "changed_decisions": None
        if all(n is None for n in counted)
        else sum(filter(None, counted)),
        "attention": attention,
        "compared": compared,
        "not_compared": [
            *["Leave-one-out predictions."] * ("loo_posterior" not in compared),
            *_NOT_COMPARED,
        ],
        "tolerances": {
            name: asdict(q) | {"override": (overrides or {}).get(name)}
            for name, q in QUANTITIES.items()
            if name in shown or name == "posterior"
        },
        "widening": WIDENING,
        "cases": cases,
        "controls": controls,
        "time": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        "environment": _environment(r_versions),
        "r_script": Path(__file__).with_name("mass.R").read_text(encoding="utf-8"),
        **extra,
    }
    return Report(json_ready(record))


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


class Report:
    """The outcome of an audit or of the built-in suite.

    Attributes
    ----------
    record : dict
        Everything in the report, as ``report.json`` holds it.
    """

    def __init__(self, record: dict[str, Any]) -> None:
        self.record = record

    @property
    def verdict(self) -> str:
        """One of "PASS", "FAIL" and "INCOMPLETE"."""
        return str(self.record["verdict"])

    def _render(self, name: str, **options: Any) -> str:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("ldastats.parity"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            **options,
        )
        environment.filters |= {
            "number": _number,
            "md": markdown,
            "fenced": _fenced,
            "plural": plural,
        }
        titles = {key: quantity.title for key, quantity in QUANTITIES.items()}
        environment.filters |= {"titled": titles.__getitem__, "digits": digits}
        return environment.get_template(name).render(r=self.record, titles=titles)

    def as_html(self) -> str:
        """A self-contained page."""
        return self._render("report.html.j2", autoescape=True)

    def as_markdown(self) -> str:
        return self._render("report.md.j2")

    def as_json(self) -> str:
        return json.dumps(self.record, allow_nan=False) + "\n"

    def save(self, folder: PathLike) -> None:
        """Write report.html, report.md and report.json. If one fails, no old file is replaced."""
        texts = {"html": self.as_html(), "md": self.as_markdown(), "json": self.as_json()}
        Path(folder).mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            for suffix, text in texts.items():
                stack.enter_context(replacing(Path(folder, f"report.{suffix}"))).write_text(
                    text, encoding="utf-8"
                )

    def __repr__(self) -> str:
        r = self.record
        totals = ", ".join(f"{count:,} {status}" for status, count in r["totals"].items() if count)
        lines = [r["headline"], f"Checks: {totals}."]
        if r["worst"]:
            aside = ", limitations aside" * bool(r["totals"][LIMITATION])
            error = _number(r["worst"]["error"])
            lines[-1] += f" Largest error{aside}: {error} ({r['worst']['quantity']})."
        if r["changed_decisions"] is not None:
            lines[-1] += f" Changed decisions: {r['changed_decisions']:,}."
        return "\n".join([*lines, *(f"- {item}" for item in r["attention"][:20])])
