"""A faulty ldastats must fail its own suite. These use R's recorded answers, so run anywhere."""

from dataclasses import replace

import pytest

from ldastats._core import linear
from ldastats.models import model
from ldastats.parity import suite
from ldastats.parity.cases import CASES

SOME = [case for case in CASES if case.data == "two_classes" and case.model == "lda"][:2]
solve, resolve_prior = linear.solve, model.resolve_prior


def nudged(*arguments):
    fit = solve(*arguments)
    scaling = fit.scaling.copy()
    scaling[0, 0] += 1e-6
    return replace(fit, scaling=scaling)


MUTATIONS = {
    "a wrong divisor": (
        linear,
        "solve",
        lambda moments, _, *rest: solve(moments, moments.n, *rest),
    ),
    "swapped priors": (model, "resolve_prior", lambda *given: resolve_prior(*given)[::-1]),
    "a dropped prior term": (linear, "log_prior", lambda prior: 0 * prior),
    "one coefficient off by 1e-6": (linear, "solve", nudged),
}


def test_the_unmutated_code_passes():
    assert suite.run(SOME, recorded=True).verdict == "PASS"


@pytest.mark.slow
@pytest.mark.parametrize("name", MUTATIONS)
def test_a_mutation_fails(name, monkeypatch):
    monkeypatch.setattr(*MUTATIONS[name])
    report = suite.run(SOME, recorded=True)
    assert report.verdict == "FAIL"
    assert not report.record["totals"]["MASS limitation"]
