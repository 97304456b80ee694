"""Recordings of each version stay readable, and the manual names their fields.

Both are of the last 100 rows of iris. Version 2 is of
`lda(Species ~ log(Petal.Length) + I(Sepal.Width > 3))`, with `threshold=0.3` and
`include_rows=True`. Version 3 is of `lda(Species ~ log(Petal.Length))`, with a `valid` range.
"""

import json
import re

import pytest

from ldastats import LDA, parity
from ldastats.exceptions import InputError
from tests.formats.archives import HERE

KEPT = HERE / "recording_2.json"


def test_it_passes_its_model_and_fails_others(iris):
    rows = iris[iris["Species"] != "setosa"].astype({"Species": str})
    model = LDA.from_formula("Species ~ log(Petal.Length) + I(Sepal.Width > 3)", rows)
    results = model.fit()
    parity.assert_matches(results, KEPT)
    parity.assert_matches(lambda rows: results.predict(rows, "class", threshold=0.3), KEPT)
    for other in (model.fit(method="mle"), lambda rows: results.predict(rows, "class")):
        with pytest.raises(AssertionError, match=r"^FAIL"):
            parity.assert_matches(other, KEPT)


def test_version_3_keeps_its_promise(iris):
    rows = iris[iris["Species"] != "setosa"].astype({"Species": str})
    model = LDA.from_formula("Species ~ log(Petal.Length)", rows)
    report = parity.audit(model.fit(), recording=HERE / "recording_3.json")
    assert str(report).startswith("PASS where Petal.Length is 0.1 to 20")
    assert not parity.audit(model.fit(method="mle"), recording=HERE / "recording_3.json")


def test_an_edit_is_refused(res, tmp_path):
    edited = tmp_path / "edited.json"
    edited.write_text(KEPT.read_text().replace('"virginica"]', '"versicolor"]', 1))
    with pytest.raises(InputError, match="checksum"):
        parity.assert_matches(res, edited)


@pytest.mark.parametrize("version", [2, 3])
def test_the_manual_names_every_field(version):
    content = json.loads((HERE / f"recording_{version}.json").read_text())["content"]
    reference = content["references"]["model"]
    names = {*content, *content["rule"], *reference}.union(*reference["columns"].values())
    page = (HERE.parents[1] / "docs" / "formats.md").read_text("utf-8")
    assert names <= set(re.findall(r"`([^`\n]+)`", page))
