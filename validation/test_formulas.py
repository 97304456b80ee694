"""Random formulas against R's `model.matrix`, on the training rows and on new ones.

Set LDASTATS_FORMULA_SEED to try other formulas and other data.
"""

import os
import re
from typing import NamedTuple

import numpy as np
import pytest

from ldastats import LDA, parity
from ldastats.exceptions import InputError
from tests.data.random_formulas import KINDS, formulas, rows
from tests.support import close, quiet
from validation.rscript import r

pytestmark = pytest.mark.r
SEED = int(os.environ.get("LDASTATS_FORMULA_SEED", 0))
COUNTS = {"number": 250, "logical": 120, "transform": 80, "tied knots": 20, "factor": 70}
CASES = {kind: formulas(kind, COUNTS.get(kind, 120), SEED) for kind in KINDS}
TRAINING = rows(60, SEED)
NEW = rows(12, SEED + 1, spread=1.5)  # some lie beyond the training rows

# Three lines for each formula: the names, the training matrix, and that of the new rows.
IN_R = r"""
library(splines)
read <- function(path) {
  d <- read.csv(path)
  transform(d, flag = flag == "True", g = factor(g), rank = ordered(rank, c("lo", "mid", "hi")))
}
training <- read("training.csv")
new <- read("new.csv")
line <- function(words) {
  cat(tryCatch(suppressWarnings(words), error = function(e) ""), "\n", sep = "\t")
}
design <- function(frame) model.matrix(terms(frame), frame)[, -1, drop = FALSE]
for (text in readLines("formulas.txt")) {
  delayedAssign("frame", model.frame(
    as.formula(text), training, na.action = na.pass, drop.unused.levels = TRUE))
  line(colnames(design(frame)))
  line(sprintf("%.17g", design(frame)))
  line(sprintf("%.17g", design(model.frame(
    terms(frame), new, na.action = na.pass, xlev = .getXlevels(terms(frame), frame)))))
}
"""


class Answer(NamedTuple):
    """R's matrices. One is None if R refused, or gave a value that is not finite."""

    names: list[str]
    training: np.ndarray | None
    new: np.ndarray | None


def matrix(words, count):
    cells = np.array([word.replace("NA", "nan") for word in words], float)
    return cells.reshape(-1, count).T if cells.size and np.isfinite(cells).all() else None


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formulas")
    TRAINING.to_csv(folder / "training.csv", index=False)
    NEW.to_csv(folder / "new.csv", index=False)
    texts = [in_r for pairs in CASES.values() for _, in_r in pairs]
    (folder / "formulas.txt").write_text("\n".join(texts) + "\n")
    lines = [list(filter(None, line.split("\t"))) for line in r(IN_R, folder).splitlines()]
    return {
        text: Answer(names, matrix(training, len(TRAINING)), matrix(new, len(NEW)))
        for text, names, training, new in zip(
            texts, lines[::3], lines[1::3], lines[2::3], strict=True
        )
    }


def as_r_names_it(name):
    """A column's parts in any order, without spaces or brackets, and with R's truth values."""
    name = name.replace("[T.", "[").replace("True", "TRUE").replace("False", "FALSE")
    return frozenset(re.sub(r"[][ ]", "", name).split(":"))


def check(formula, answer, kind):
    """Compare one formula, and say whether there were numbers to compare."""
    if answer.training is None:
        try:
            model = LDA.from_formula(formula, TRAINING)
        except InputError:
            return False
        # R refuses a factor of one level. We keep it as a constant, of which the fit warns.
        assert not answer.names and not model.exog.any()
        return False
    model = LDA.from_formula(formula, TRAINING)
    if kind == "logical" and not np.ptp(answer.training):
        assert not np.ptp(model.exog)
        return False
    design = model.training.schema.design
    order = slice(None)
    if kind == "terms":
        # The terms come in R's order. Within one, the variables need not.
        ours, in_r = (list(map(as_r_names_it, names)) for names in (design.names, answer.names))
        assert list(map(len, ours)) == list(map(len, in_r)) and set(ours) == set(in_r)
        order = [in_r.index(name) for name in ours]
        term_of = [{part.variable for part in parts} for parts in design.columns]
        assert [term_of[position] for position in order] == term_of
    close(model.exog, answer.training[:, order], 1e-10)
    if formula.startswith("y ~ cut(") and "ordered" not in formula:
        for label, name in zip(design.variables[0].levels[1:], answer.names, strict=True):
            assert name.endswith(f"){label}")
    if answer.new is not None:
        close(design.matrix(design.frame(NEW))[:], answer.new[:, order], 1e-10)
        close(design.matrix(design.frame(NEW[:1]))[:], answer.new[:1, order], 1e-10)
    return True


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param(kind, marks=pytest.mark.recent_r) if kind == "tied knots" else kind
        for kind in KINDS
    ],
)
def test_random_formulas_give_the_matrices_of_r(answers, kind):
    if kind == "tied knots" and r("cat(getRversion() < '4.5')") == "TRUE":
        pytest.skip("older versions of R leave a tied knot on the boundary")
    compared = 0
    failures = []
    for ours, in_r in CASES[kind]:
        try:
            with quiet():
                compared += check(ours, answers[in_r], kind)
        except (AssertionError, ValueError) as error:
            failures.append(f"{ours}: {' '.join(str(error).split())[:300]}")
    assert not failures, "\n".join(failures)
    assert compared > len(CASES[kind]) / 2


@pytest.mark.parametrize(
    "right",
    [
        "pmin(a, b, p) + pmax(a, b, 0.5) + log(p, k + 2) + log(p + 1, 2) + round(a, digits=1)",
        "I((a > 0) + (b > 0)) + I(-(p > 2)) + exp(k > 2) + I((a > 0) * (p > 1)) + b",
        "I(a > 0 & b > 0 | !flag) + I(k %% 3) + I(k %/% 2) + I(f %in% c('u', 'w')) + p",
        "a %in% f + g / b + I(rank > 'lo') + ifelse(f < 'v', p, -p)",
        "cut(a, c(-Inf, 0, 1, Inf)) + cut(k, 0:4, include.lowest=TRUE, labels=FALSE) + b",
        "ns(a, 3) + bs(b, df=5, degree=2) + scale(p, center=FALSE)",
        "poly(a, 2) + poly(p, 2, raw=TRUE) + factor(f, c('w', 'u', 'v'))",
        "poly(a, b, degree=2) + f",
        "I(scale(a)^2) + np.clip(b, -1, 1) + np.cbrt(p) + I(k % 2) + I(~flag)",
    ],
)
@pytest.mark.parametrize("weights", [None, np.arange(60) % 3 + 1], ids=["plain", "weighted"])
def test_an_audit_has_r_build_its_own_design(right, weights):
    report = parity.audit(LDA.from_formula(f"y ~ {right}", rows(), freq_weights=weights).fit())
    assert report.verdict == "PASS", report
    assert "R built its own" in report.as_html()
