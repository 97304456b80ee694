"""Seeded wrong ports fail, against R and against a recording that never saw them."""

from collections import Counter

import pytest

from ldastats import parity
from validation.mutants import MODELS, mutants, port_of, rows_of
from validation.ports import audit, path_of

pytestmark = [pytest.mark.r, pytest.mark.slow]
DRAWN = mutants(360)


@pytest.fixture(scope="module")
def wrong():
    """The others change nothing, as a cap above R's own does not."""
    return [mutant for mutant in DRAWN if mutant.is_wrong()]


def test_there_are_enough_of_every_kind(wrong):
    assert len(wrong) >= 310
    assert len({mutant.kind for mutant in wrong}) == len({mutant.kind for mutant in DRAWN})


@pytest.mark.parametrize("model", MODELS)
def test_no_mutant_survives(model, wrong, tmp_path):
    path = tmp_path / "recording.json"
    options = {"r_model": path_of(model), "exog": rows_of(model), "trusted": True}
    assert parity.record(port_of(model), path, **options).verdict == "PASS"
    verdicts = {
        mutant: (
            audit(mutant.scorer(), model, rows_of(model)).verdict,
            parity.audit(mutant.scorer(), recording=path).verdict,
        )
        for mutant in wrong
        if mutant.model == model
    }
    print(model, dict(Counter(verdicts.values())))
    others = {str(mutant): pair for mutant, pair in verdicts.items() if pair != ("FAIL", "FAIL")}
    # A recording may lack a mutant's constant, and then says so.
    assert set(others.values()) <= {("FAIL", "INCOMPLETE")}, others
    assert len(others) <= len(verdicts) / 20, others
