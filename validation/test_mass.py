"""Live MASS: the built-in cases, their recording, real data, and random problems."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from ldastats import LDA, QDA, datasets, parity
from ldastats.parity import suite
from ldastats.parity.cases import CASES
from ldastats.parity.engine.comparison import Yardstick, failures
from ldastats.parity.engine.referee import referee
from ldastats.parity.engine.tolerances import QUANTITIES, limits
from ldastats.parity.references.refit import refit
from ldastats.parity.subjects.request import AuditRequest
from ldastats.parity.subjects.results import of_results
from tests.support import close, gaussian
from validation.rscript import r_table

pytestmark = pytest.mark.r
FROM_R = {
    "crabs": "transform(crabs, y = paste(sp, sex))[-(1:3)]",
    "fgl": "transform(fgl, y = type, type = NULL)",
    "Pima": "transform(Pima.tr, y = type, type = NULL)",
}
FROM_FILES = {"raisin": "Class", "dry_bean": "Class", "vowel_train": "y"}


def subject_of(res):
    return of_results(res, AuditRequest(is_refit=True, loo=res.method in ("moment", "mle")))


def answers_of(subject):
    return subject.parameters | subject.scorer(subject.classes)(subject.rows)


def compare(ours, theirs, subject, condition=1):
    return Yardstick(subject.sd, limits(condition)).compare(ours, theirs)


def against_mass(res):
    subject = subject_of(res)
    reference = refit(subject, 300)
    assert not reference.problem
    return compare(answers_of(subject), reference.answers | reference.refits, subject)


def test_mass_is_not_marked_down_for_posteriors_that_underflow(iris):
    report = parity.audit(QDA.from_formula("Species ~ .", iris).fit(method="t"))
    correct = {
        check["quantity"]: check["theirs_correct"] for check in report.record["cases"][0]["checks"]
    }
    assert correct["log_odds"] > 9


@pytest.mark.core
def test_the_built_in_cases_pass():
    report = parity.run_suite()
    assert report.verdict == "PASS", report
    assert len(report.record["cases"]) >= 150


@pytest.mark.filterwarnings("ignore::ldastats.exceptions.RankWarning")  # some cases are singular
def test_the_recording_still_matches_r():
    recording = suite.shipped()
    assert list(recording.references) == [case.name for case in CASES]
    for case in CASES:
        subject, recorded = case.subject(), recording.references[case.name]
        live = suite.live_reference(case, subject)
        assert live.refused == recorded.refused, case.name
        checks = compare(recorded.answers, live.answers, subject, subject.condition)
        # Where MASS is wrong, what it gives is rounding noise, and varies between machines.
        wrong = {
            c.quantity
            for c in failures(
                compare(answers_of(subject), live.answers, subject, subject.condition)
            )
        }
        assert {c.quantity for c in failures(checks)} <= wrong, case.name


@pytest.mark.parametrize("name", ["iris", "wine", *FROM_R, *FROM_FILES])
def test_real_data_agree_to_1e9(name, request):
    if name in FROM_R:
        data = r_table(FROM_R[name])
    elif name in FROM_FILES:
        path = request.getfixturevalue("reference") / "data" / f"{name}.csv"
        data = pd.read_csv(path).rename(columns={FROM_FILES[name]: "y"})
    else:
        data = datasets.load(name).rename(columns={datasets.RESPONSES[name]: "y"})
    rising = np.arange(data["y"].nunique()) + 1
    for prior in (None, rising / rising.sum()):
        checks = against_mass(LDA.from_formula("y ~ .", data, prior=prior).fit())
        print(name, {name: f"{check.error:.0e}" for name, check in checks.items()})
        of_other_audits = {
            "altered",
            "company",
            "reference",
            "covariances",
            "ldet",
            "generated",
            "components",
            "precisions",
        }
        assert checks.keys() == QUANTITIES.keys() - of_other_audits
        assert not failures(checks)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    sizes=st.lists(st.integers(12, 40), min_size=2, max_size=6),
    scales=st.lists(st.floats(-3, 6), min_size=1, max_size=7),
    odds=st.none() | st.lists(st.floats(0.05, 1), min_size=6, max_size=6),
    kind=st.sampled_from([LDA, QDA]),
    method=st.sampled_from(["moment", "mle", "t"]),
    seed=st.integers(0, 10**6),
)
@example(sizes=[13, 38], scales=[1.0, -2.0, 5.0], odds=None, kind=LDA, method="t", seed=1)
def test_random_problems_agree(sizes, scales, odds, kind, method, seed):
    assume(len(scales) > 1 or (kind, method) != (QDA, "t"))  # MASS stops with an error there
    y, x = gaussian(sizes, len(scales), seed)
    prior = odds and np.array(odds[: len(sizes)]) / sum(odds[: len(sizes)])
    res = kind(y, x * 10 ** np.array(scales), prior=prior).fit(method=method)
    disputed = failures(against_mass(res))
    if not disputed:
        return
    # In very mixed units MASS itself can lose digits. It must still be close, and then the
    # high-precision referee must be on our side, at the same limits.
    assert all(check.error < 1e-6 for check in disputed), disputed
    subject = subject_of(res)
    judged = compare(answers_of(subject), referee(subject.training.job, np.inf), subject)
    assert {check.quantity for check in disputed} <= judged.keys()
    assert not failures(judged)


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_mve_equals_mass_where_it_enumerates(kind):
    for seed in range(25):
        y, x = gaussian((7 + seed % 3, 9, 8)[: 2 + seed % 2], 1 + (seed % 5 > 0), seed)
        checks = against_mass(kind(y, x).fit(method="mve"))
        assert "posterior" in checks
        assert not failures(checks), seed


@pytest.mark.core
def test_mve_falls_within_the_spread_of_mass(iris):
    code = """t(sapply(1:60, function(s) { set.seed(s)
        c(lda(Species ~ ., iris, method = "mve")$svd,
          qda(Species ~ ., iris, method = "mve")$ldet) }))"""
    theirs = r_table(code).to_numpy()
    linear, quadratic = (kind.from_formula("Species ~ .", iris) for kind in (LDA, QDA))
    ours = np.array(
        [
            [*linear.fit(method="mve", seed=s).svd, *quadratic.fit(method="mve", seed=s).ldet]
            for s in range(9)
        ]
    )
    print(
        "MASS",
        theirs.min(axis=0),
        theirs.max(axis=0),
        "ldastats",
        ours.min(axis=0),
        ours.max(axis=0),
    )
    middle = np.median(ours, axis=0)
    assert (theirs.min(axis=0) - 1e-9 <= middle).all() and (
        middle <= theirs.max(axis=0) + 1e-9
    ).all()


@pytest.mark.core
def test_inference_on_pima_has_the_values_derived_for_it():
    model = LDA.from_formula("type ~ .", r_table("Pima.tr"))
    res, terms = model.fit(cov_type="nonrobust"), ["const", "glu", "ped"]
    close(res.params.loc[terms, "Yes"] / [-10.596362, 0.036508384, 1.9036238], np.ones(3), 3e-8)
    close(res.bse.loc[terms, "Yes"] / [1.8176585, 0.0073378218, 0.64641006], np.ones(3), 3e-8)
    close(
        model.fit(cov_type="jackknife").bse.loc[terms, "Yes"]
        / [1.9507061, 0.0082015914, 0.66077068],
        np.ones(3),
        3e-8,
    )
    exact = res.conf_int(method="exact").loc["Yes"].loc[terms[1:]]
    close(
        exact.to_numpy() / [[0.021816004, 0.050212041], [0.62712229, 3.1341126]],
        np.ones((2, 2)),
        3e-8,
    )
    close(np.sqrt(res.removal_tests.loc[terms[1:], "F"]), [5.6575116, 3.0359788], 3e-8)
