"""`fit --report` writes what the library writes."""

from pathlib import Path

import pytest

from ldastats import LDA
from tests.support import gaussian
from tests.writeup.reading import read


def test_the_flags_reach_the_report(run):
    y, x = gaussian((20, 25), apart=0.4)
    y = y.map({"a": 1, "b": 2})
    x.assign(y=y).to_csv("two.csv", index=False)
    flags = "--title Study --positive 1 --digits 3 --permutations 19 --seed 4"
    status, out, err = run(f"fit two.csv --response y --report cli.docx {flags}")
    assert status == 0, err
    assert "Linear Discriminant Analysis" in out
    res = LDA(y, x).fit()
    test = res.permutation_test(19, seed=4)
    res.report("own.docx", title="Study", positive=1, digits=3, permutation=test)
    assert read(Path("cli.docx")) == read(Path("own.docx"))


def test_a_streamed_file_is_validated_too(run):
    for name, flags in {"whole": "", "streamed": "--chunk-rows 40"}.items():
        assert run(f"fit d.csv --response y --report {name}.html {flags}")[0] == 0
    assert read(Path("streamed.html")).tables == read(Path("whole.html")).tables


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--report study.pdf", ".docx or .html"),
        ("--title Study", "Add --report"),
        ("--title a", "Add --report"),
        ("--abstain 0.6 --report a.docx", "gives every row a class"),
        ("--within home", "Add --permutations"),
        ("--report study.html --positive z", "--positive"),
        ("--report study.html --out study.html", "named twice"),
    ],
)
def test_refusals(run, flags, message):
    status, _, err = run(f"fit d.csv --response y {flags}")
    assert status == 2
    assert message in err
    assert not list(Path().glob("study.*"))
