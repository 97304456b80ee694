"""Having R score Python's rows with a saved MASS model."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.expressions import missing_columns
from ldastats._data.frames import is_number, numbers
from ldastats._data.levels import factorize
from ldastats.exceptions import InputError
from ldastats.parity.in_r import Reference, labelled
from ldastats.parity.r_model import Saved
from ldastats.parity.session import SESSION
from ldastats.parity.subject import Subject


def _r_name(name: str) -> str:
    """A name as `read.csv` would have mended it, for matching across the two languages."""
    return re.sub(r"[^\w.]", ".", name.strip("`")).removeprefix("X") or "X"


def _find(wanted: tuple[str, ...], ours: Any) -> dict[str, str]:
    """Our name for each of R's that we have."""
    known = {_r_name(name): name for name in ours} | {name: name for name in ours}
    return {name: known[key] for name in wanted for key in (_r_name(name), name) if key in known}


def _by_values(
    wanted: tuple[str, ...], values: Array, found: dict[str, str], ours: pd.DataFrame
) -> list[str]:
    """The languages name dummies and transforms differently, so those are known by their values."""
    names: list[str] = []
    for name, column in zip(wanted, values.T, strict=True):
        spare = (mine for mine in ours if mine not in (*found.values(), *names))
        same = (mine for mine in spare if np.allclose(ours[mine], column, 1e-9, 1e-12))
        names.append(found.get(name) or next(same, name))
    return names


def _column(values: pd.Series, logical: bool) -> Any:
    if is_number(values.dtype) and not (logical and values.dtype.kind == "b"):
        return numbers(values)
    factor = factorize(values, "")
    levels = tuple(
        str(label).upper() if isinstance(label, bool) else str(label)
        for label in factor.levels.labels
    )
    return {"codes": factor.codes + 1.0, "levels": levels, "logical": logical}


def score_in_r(
    saved: Saved, subject: Subject, timeout: float
) -> tuple[Reference, pd.DataFrame | None]:
    """The saved model's parameters and its own predictions in our labels, and R's design matrix."""
    parts, ours, frame, matrix = saved.parts, subject.design.names, subject.frame, subject.matrix
    mine = subject.answers["prior"].index
    classes = [
        c.title() if c in ("TRUE", "FALSE") and c not in mine else c for c in parts["classes"]
    ]
    found, code = (
        _find(saved.names, ours),
        [f"# the saved model: {parts['call'][0]}", "fit <- readRDS(path)"],
    )
    by_position = (
        "formula" not in parts
        and len(saved.names) == len(ours)
        and (parts["names"] is None or not subject.design.named or not found)
    )
    if by_position:
        found = dict(zip(saved.names, ours, strict=True))
    if frame is None or matrix is None:
        problem = "There are no rows to score: pass exog=."
        names = _by_values(
            saved.names, parts["means"], found, subject.answers["means"].reindex(classes)
        )
        return Reference(labelled(parts, classes, names), problem=problem, code=tuple(code)), None
    available = pd.DataFrame(matrix, frame.index, ours).assign(
        **{n: c.array for n, c in frame.items()}
    )
    wanted = parts.get("inputs", saved.names)
    sources = found if by_position else _find(wanted, available.columns)
    if absent := [name for name in wanted if name not in sources]:
        raise InputError(
            f"The R model needs other columns. {missing_columns(absent, list(available.columns))}"
        )
    x = columns = contrasts = None
    if "formula" in parts:
        kinds = {
            name.strip("`"): kind
            for name, kind in zip(parts["variables"], parts["kinds"], strict=True)
        }
        columns = {
            name: _column(available[sources[name]], kinds.get(name) == "logical") for name in wanted
        }
        contrasts = {parts["variables"][v]: saved.coding(v)[0] for v in saved.factors()}
    else:
        x = available[[sources[name] for name in wanted]].to_numpy(float)
    rule = dict(subject.rule)
    if "prior" in rule and set(classes) == set(mine):
        rule["prior"] = rule["prior"][mine.get_indexer(classes)]
    scored, warnings = SESSION.call(
        "score", timeout, path=saved.path, x=x, columns=columns, contrasts=contrasts, rule=rule
    )
    names = _by_values(saved.names, scored["x"], found, pd.DataFrame(matrix, columns=ours))
    answers = labelled(parts | scored, classes, names)
    reference = Reference(answers, warnings=tuple(warnings), code=(*code, "predict(fit, rows)"))
    return reference, pd.DataFrame(scored["x"], columns=names)
