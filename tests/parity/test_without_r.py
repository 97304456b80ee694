"""The parity engine where there is no R: recordings, the comparison, reports and the doctor."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ldastats import LDA, parity
from ldastats.cli import main
from ldastats.exceptions import InputError
from ldastats.parity import doctor, suite
from ldastats.parity.engine.comparison import Yardstick, failures
from ldastats.parity.engine.job import leave_one_out_answers, parameters_of, row_answers
from ldastats.parity.engine.tolerances import limits
from tests.support import gaussian

RECORDING = Path(__file__).parents[1] / "formats" / "recording_1.json"


def answers_of(res):
    return parameters_of(res) | row_answers(res, None, {})


def compare(ours, theirs, sd):
    return Yardstick(sd, limits(1)).compare(ours, theirs)


@pytest.mark.slow
def test_the_recorded_suite_passes_and_says_that_it_is_recorded(tmp_path):
    assert main(["parity", "--recorded", "--out", str(tmp_path)]) == 0
    record = json.loads((tmp_path / "report.json").read_text())
    assert "recorded answers" in record["headline"] and len(record["cases"]) >= 150
    assert suite.RECORDING.stat().st_size < 2e6
    limited = [
        c for case in record["cases"] for c in case["checks"] if c["status"] == "MASS limitation"
    ]
    assert limited and all(check["witness"] for check in limited)
    html = (tmp_path / "report.html").read_text("utf-8")
    assert "PASS (from recordings)" in html and "http" not in html and "<script" not in html


@pytest.mark.slow
@pytest.mark.parametrize("command", ["doctor", "audit --example iris --out ."])
def test_a_missing_r_is_incomplete(command, tmp_path):
    environment = os.environ | {"R_HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-m", "ldastats", *command.split()],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (3, "")
    assert ("unset R_HOME" if command == "doctor" else "INCOMPLETE") in done.stdout


def test_the_doctor_knows_the_old_r_trap():
    assert doctor.remedy((4, 2, 2), "3.6.8", "undefined symbol: R_getVar")[0].endswith(
        "'rpy2-rinterface<3.6.6'"
    )


def test_a_version_1_recording_guards_a_model(iris, res):
    parity.assert_matches(res, RECORDING)
    parity.assert_matches(LDA(iris["Species"].astype(str), iris.iloc[:, 3::-1]).fit(), RECORDING)
    with pytest.raises(
        AssertionError, match=r"(?s)n - K.*Posteriors \[posterior\].*worst at row \d+"
    ):
        parity.assert_matches(res.model.fit(method="mle"), RECORDING)
    with pytest.raises(AssertionError, match="has priors"):
        parity.assert_matches(
            LDA.from_formula("Species ~ .", iris, prior=[0.2, 0.3, 0.5]).fit(), RECORDING
        )
    iris.loc[4, "Petal.Width"] += 1e-13
    with pytest.raises(AssertionError, match=r"data have changed .* 'Petal\.Width'"):
        parity.assert_matches(LDA.from_formula("Species ~ .", iris).fit(), RECORDING)


def test_bad_references_and_models_are_refused(res, tmp_path):
    (tmp_path / "cut.json").write_bytes(RECORDING.read_bytes()[:5000])
    res.save(tmp_path / "model.json")
    for name, message in (
        ("cut", "damaged"),
        ("model", "not an ldastats recording"),
        ("none", "no recording"),
    ):
        with pytest.raises(InputError, match=message):
            parity.assert_matches(res, tmp_path / f"{name}.json")
    with pytest.raises(InputError, match="r_model"):
        parity.audit(lambda rows: rows, exog=gaussian()[1])


@pytest.mark.slow
def test_a_report_can_leave_rows_out(iris):
    res = LDA.from_formula(
        "Species ~ .", iris.rename(lambda at: f"patient-{at}"), prior=[0.1, 0.1, 0.8]
    ).fit()
    for rows in (True, False):
        report = parity.audit(res, recording=RECORDING, include_rows=rows)
        assert report.verdict == "FAIL" and report.record["changed_decisions"] > 0
        for text in (report.as_html(), report.as_markdown(), report.as_json()):
            assert ("patient-" in text) == rows


def test_every_element_counts_and_alignment_hides_nothing(res):
    true, sd = answers_of(res) | leave_one_out_answers(res), pd.Series(0.4, res.means.columns)
    flipped = true | {
        "scaling": true["scaling"].iloc[::-1] * [1, -1],
        "scores": true["scores"] * [1, -1],
    }
    assert not failures(compare(flipped, true, sd))
    assert [
        c.quantity for c in failures(compare(flipped | {"scores": true["scores"]}, true, sd))
    ] == ["scores"]
    for name, frame in true.items():
        for wrong in (
            ["rose"] if name.endswith("class") else [np.nan, frame.iat[-1, -1] * (1 + 1e-6) + 1e-6]
        ):
            spoiled = frame.astype(object if name.endswith("class") else float)
            spoiled.iat[-1, -1] = wrong
            assert [c.quantity for c in failures(compare(true | {name: spoiled}, true, sd))] == [
                name
            ]


def test_tied_axes_are_compared_as_a_subspace():
    corners = 3 * np.array([[np.cos(a), np.sin(a)] for a in np.arange(3) * 2 * np.pi / 3])
    x = (corners[:, None] + np.vstack([np.eye(2), -np.eye(2)])).reshape(-1, 2)
    true = answers_of(LDA(np.repeat([0, 1, 2], 4), x).fit())
    turn = [[0.6, 0.8], [-0.8, 0.6]]
    turned = {
        name: (true[name] @ np.array(turn)).set_axis(["LD1", "LD2"], axis=1)
        for name in ("scaling", "scores")
    }
    assert not failures(compare(true | turned, true, pd.Series(1.0, ["x1", "x2"])))
