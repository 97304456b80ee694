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
from validation.rscript import r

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
    "export": pytest.mark.r_packages,
    **dict.fromkeys(("parity", "regression"), pytest.mark.r),
    **dict.fromkeys(("bootstrap", "cli", "permutation", "spectra", "writeup"), pytest.mark.slow),
}
WITH_EXAMPLES = [
    pytest.param(page, id=page.name, marks=MARKS.get(page.stem, ()))
    for page in PAGES
    if re.search("```(pycon|console)", page.read_text("utf-8"))
]


def check_quotations(block, text):
    """What a page quotes of a write-up is in the one that its first example wrote."""
    for name in re.findall(r'^>>> res\.report\("([^"]+)"', text, re.MULTILINE)[:1]:
        for quotation in re.findall(r"(?:^> .*\n)+", text, re.MULTILINE) if name in block else ():
            words = re.sub(r"^> |\*", "", quotation, flags=re.MULTILINE).split()
            assert " ".join(words) in read(Path(name)).text


def run_python(block, names, title):
    examples = doctest.DocTestParser().get_doctest(block, names, title, None, 0)
    flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    with pd.option_context("display.width", 120, "display.max_columns", 20):
        runner = doctest.DocTestRunner(verbose=False, optionflags=flags)
        assert not runner.run(examples, clear_globs=False).failed
    return examples.globs


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_examples(page, tmp_path, monkeypatch, request):
    text = page.read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    for file in map(Path, OTHER_PEOPLES_FILES):
        if file.name in text:
            Path(file.name).write_bytes((request.getfixturevalue("reference") / file).read_bytes())
    names = {}
    for language, block in re.findall(r"^```(pycon|console|r)\n(.*?)^```", text, re.M | re.S):
        if language == "r":
            r(block)
        elif language == "console":
            for command in re.findall(r"^\$ ldastats (.*)", block, re.MULTILINE):
                assert main(shlex.split(command)) == 0
        else:
            names = run_python(block, names, page.name)
            check_quotations(block, text)
    plt.close("all")


def test_links():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
