"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

from ldastats.cli import main
from tests.writeup.reading import read

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OTHER_PEOPLES_FILES = (
    "data/default.csv",
    "data/mayonnaise.csv",
    "data/raisin.csv",
    "data/swiss_banknotes.csv",
    "data/ucla_job.csv",
    "files/discrim.sav",
)
MARKS = {
    **dict.fromkeys(("parity", "regression"), pytest.mark.r),
    **dict.fromkeys(("bootstrap", "cli", "permutation", "spectra", "writeup"), pytest.mark.slow),
}
WITH_EXAMPLES = [
    pytest.param(page, id=page.name, marks=MARKS.get(page.stem, ()))
    for page in PAGES
    if re.search("```(pycon|console)", page.read_text("utf-8"))
]


def check_quotations(text):
    """What a page quotes of a write-up is in the one that its first example wrote."""
    for name in re.findall(r'^>>> res\.report\("([^"]+)"', text, re.MULTILINE)[:1]:
        for quotation in re.findall(r"(?:^> .*\n)+", text, re.MULTILINE):
            words = re.sub(r"^> |\*", "", quotation, flags=re.MULTILINE).split()
            assert " ".join(words) in read(Path(name)).text


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_examples(page, tmp_path, monkeypatch, request):
    text = page.read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    for file in map(Path, OTHER_PEOPLES_FILES):
        if file.name in text:
            Path(file.name).write_bytes((request.getfixturevalue("reference") / file).read_bytes())
    examples = doctest.DocTestParser().get_doctest(
        text.replace("\n```", "\n\n```"), {}, page.name, None, 0
    )
    with pd.option_context("display.width", 120, "display.max_columns", 20):
        runner = doctest.DocTestRunner(
            verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
        )
        assert not runner.run(examples).failed
    plt.close("all")
    check_quotations(text)
    for command in re.findall(r"^\$ ldastats (.*)", text, re.MULTILINE):
        assert main(shlex.split(command)) == 0


def test_links():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
