"""A remedy is worded as something that can be typed, and works when it is."""

import json
import shlex

import pytest

from ldastats.cli.parser import build_parser
from ldastats.cli.wording import as_flag
from ldastats.exceptions import Option


@pytest.mark.parametrize(
    ("option", "words"),
    [
        (Option("model", "logit", advice="MultinomialLogit"), "--model logit"),
        (Option("kfold", advice="kfold()"), "--kfold 10"),
        (Option("chunk_rows", 0, advice="rows in memory"), "--chunk-rows 0"),
        (Option("labels", {0: "0", "not known": ""}), "--labels 0=0 'not known='"),
        (Option("labels", {-1: "no", 1: "yes"}), "--labels=-1=no --labels=1=yes"),
        (Option("probe", False), "--no-probe"),
    ],
)
def test_pythons_ways_are_worded_as_flags(option, words):
    assert as_flag(option) == words


@pytest.mark.parametrize("value", ["no answer", "<NA>", "#N/A", "it's", "$x", "-x", "-9", "-1e3"])
def test_a_value_survives_the_shell(value):
    words = shlex.split(f"fit d.csv {as_flag(Option('na', value))}", comments=True)
    assert build_parser().parse_args(words).na == [value]


def test_compare_takes_the_flags_that_a_fits_notes_advise(run):
    status, out, err = run("compare --example iris --shrinkage 0.1 --kfold 2 --format json")
    assert status == 0, err
    assert "--shrinkage applies to every model but 'logit'." in json.loads(out)["notes"]
    assert "does not apply" in run("compare --example iris --model logit --shrinkage 0.1")[2]
