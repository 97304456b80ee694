"""Having R score Python's rows with a saved MASS model."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.frames import is_number, numbers
from ldastats._data.levels import as_value, factorize, locate
from ldastats._messages import listing
from ldastats.parity.in_r import Reference, labelled
from ldastats.parity.r_model import Saved
from ldastats.parity.session import SESSION
from ldastats.parity.subject import Subject


def _r_name(name: str) -> str:
    """A name as `read.csv` or `model.matrix` would write it, to match across the languages."""
    name = re.sub(r"\[(?:T\.)?(True|False)\]", lambda found: found[1].upper(), name)
    name = re.sub(r"\[(?:T\.)?([^]]*)\](?=:|$)", r"\1", name)
    return re.sub(r"[^\w.]", ".", name.strip("`")).removeprefix("X") or "X"


def _find(wanted: tuple[str, ...], ours: Any) -> dict[str, str]:
    """Our name for each of R's that we have."""
    known = {re.sub(r"[^\w.]", ".", name).removeprefix("X"): name for name in ours}
    known |= {_r_name(name): name for name in ours} | {name: name for name in ours}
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


def _column(values: pd.Series, kind: str | None, levels: tuple[str, ...] | None) -> Any:
    """A column as the type that the R model had, with R's spelling of its levels."""
    if kind is None and values.dtype.kind == "b":  # inside a call, such as factor(flag)
        kind, levels = "logical", ("FALSE", "TRUE")
    if levels is None and is_number(values.dtype):
        return numbers(values)
    factor = factorize(values, "")
    labels = factor.levels.labels
    spelled = tuple(
        levels[at] if levels and at >= 0 else str(label)
        for label, at in zip(labels, locate(labels, levels or ()), strict=True)
    )
    return {"codes": factor.codes + 1.0, "levels": spelled, "logical": kind == "logical"}


def score_in_r(
    saved: Saved, subject: Subject, timeout: float
) -> tuple[Reference, pd.DataFrame | None]:
    """The saved model's parameters and its own predictions in our labels, and R's design matrix."""
    parts, ours, frame, matrix = saved.parts, subject.design.names, subject.frame, subject.matrix
    mine = subject.answers["prior"].index
    spellings = {as_value(label): label for label in mine}
    classes = [c if c in mine else spellings.get(as_value(c), c) for c in parts["classes"]]
    found = _find(saved.names, ours)
    code = [f"# the saved model: {parts['call'][0]}", "fit <- readRDS(path)"]
    by_position = (
        "formula" not in parts
        and len(saved.names) == len(ours)
        and (parts["names"] is None or not subject.design.named or not found)
    )
    if by_position:
        found = dict(zip(saved.names, ours, strict=True))

    def parameters_only(problem: str) -> tuple[Reference, None]:
        means = subject.answers["means"].reindex(classes)
        names = _by_values(saved.names, parts["means"], found, means)
        return Reference(labelled(parts, classes, names), problem=problem, code=tuple(code)), None

    if frame is None or matrix is None or not len(frame):
        return parameters_only("There are no rows to score: pass some as exog=.")
    available = pd.DataFrame(matrix, frame.index, ours).assign(
        **{n: c.array for n, c in frame.items()}
    )
    wanted = tuple(saved.inputs()) if "formula" in parts else saved.names
    sources = found if by_position else _find(wanted, available.columns)
    if absent := [name for name in wanted if name not in sources]:
        return parameters_only(
            f"R scored no rows: its model needs column {listing(absent)}, and the Python model has "
            f"{listing(subject.design.inputs)}."
        )
    x = columns = contrasts = None
    if "formula" in parts:
        types = {
            name.strip("`"): (parts["kinds"][v], saved.levels(v))
            for v, name in enumerate(parts["variables"])
        }
        columns = {
            name: _column(available[sources[name]], *types.get(name, (None, None)))
            for name in wanted
        }
        contrasts = {parts["variables"][v]: saved.coding(v).matrix for v in saved.factors()}
        if unusual := saved.unusual_contrasts():
            code.append(f"fit$contrasts <- contrasts # {unusual!r}")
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
