import csv
import io
import json
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest

from ldastats import LDA
from ldastats.exceptions import InputError
from tests.support import close, gaussian, quiet

NAMES = ["<b>a&b</b>", r"50% \of_{x}^2 ~#$", '=1+1,"q"', "[α] é セ|\n2"]  # noqa: RUF001


@pytest.fixture
def awkward():
    y, x = gaussian()
    return (
        LDA(y.map(dict(zip("abc", NAMES, strict=False))), x.set_axis(NAMES, axis=1))
        .fit()
        .summary(full=True)
    )


def test_the_default_summary(res):
    summary = res.summary()
    assert list(summary.frames)[1:] == [
        "Classes",
        "Class means",
        "Discriminant coefficients",
        "Proportion of trace",
        "Log-odds of versicolor against setosa",
        "Log-odds of virginica against setosa",
        "Training confusion",
        "Leave-one-out confusion",
    ]
    assert summary.frames["Discriminant coefficients"].equals(res.scaling)
    assert any(
        "Training confusion" in line and "Leave-one-out confusion" in line
        for line in str(summary).splitlines()
    )


def test_html_keeps_text_as_text(awkward):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(awkward.as_html())
    assert "b" not in tags and set(NAMES[:3]) <= set(texts)


def test_csv_and_json_are_whole_and_safe(awkward):
    rows = list(csv.reader(io.StringIO(awkward.as_csv())))
    at = rows.index(["Discriminant coefficients"]) + 2
    assert [row[0] for row in rows[at : at + 4]] == [*NAMES[:2], "'" + NAMES[2], NAMES[3]]
    close([row[1:] for row in rows[at : at + 4]], awkward.frames["Discriminant coefficients"], 0)
    assert not any(cell.startswith("=") for row in rows for cell in row)
    table = json.loads(awkward.as_json())["tables"]["Discriminant coefficients"]
    assert table["index"] == NAMES
    close(table["data"], awkward.frames["Discriminant coefficients"], 0)


def test_latex_compiles_with_awkward_names(awkward, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    (tmp_path / "t.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}\n{awkward.as_latex()}\\end{{document}}",
        "utf-8",
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "t.tex"],
        cwd=tmp_path,
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, done.stdout[-800:]


@pytest.mark.parametrize(
    ("sizes", "p", "most_lines"),
    [((12,) * 26, 16, 420), ((30, 30), 2000, 130), ((30, 30, 30), 5, 140)],
)
def test_large_and_long_named_summaries_stay_legible(sizes, p, most_lines):
    y, x = gaussian(sizes, p)
    if p == 5:
        y = "a very long class label that goes on and on " + y
        x = x.add_prefix("a very long predictor's name " * 3)
    with quiet():
        summary = LDA(y, x).fit().summary()
    lines = summary.as_text().splitlines()
    assert max(map(len, lines)) <= 100 and len(lines) < most_lines
    assert np.shape(summary.frames["Class means"]) == (p, len(sizes))


def test_one_table_at_another_level(res):
    title = "Log-odds of virginica against setosa"
    table = res.summary(alpha=0.1).only(title)
    assert list(table.frames) == [title] and "Class means" not in table.as_latex()
    close(table.frames[title].iloc[:, -2:], res.conf_int(0.1).loc["virginica"])
    with pytest.raises(InputError, match="Class means"):
        res.summary().only("Means")
