import csv
import io
import json
import pickle
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from ldastats import LDA
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.exceptions import InputError, Note, Option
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


@pytest.mark.slow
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
    [((12,) * 26, 16, 420), ((30, 30), 2000, 165), ((30, 30, 30), 5, 140)],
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


CAVEAT = Note("These rates are optimistic.", ("Use ", Option("groups"), "."))


@pytest.fixture
def qualified():
    frame = pd.DataFrame({"rate": [0.25, 0.5]}, ["a", "b"])
    tables = [
        Table("Plain", frame),
        Table("First", frame, notes=(CAVEAT,)),
        Table("Second", frame, notes=(CAVEAT,)),
    ]
    return Summary("Fit", {"Rows": 2}, tables, ["A general note."])


@pytest.mark.parametrize("form", ["as_text", "as_html", "as_latex", "as_csv"])
def test_a_note_goes_with_its_table_and_is_shown_once(qualified, form):
    assert getattr(qualified, form)().count(CAVEAT) == 1
    assert getattr(qualified.only("First", "Second"), form)().count(CAVEAT) == 1
    assert CAVEAT not in getattr(qualified.only("Plain"), form)()
    form = form.replace("latex", "latex_tabular")
    assert [getattr(table, form)().count(CAVEAT) for table in qualified.tables] == [0, 0, 1, 1]


def test_a_note_goes_with_its_table_as_data(qualified):
    assert qualified.notes == ["A general note.", CAVEAT]
    notes = [frame.attrs["notes"] for frame in qualified.frames.values()]
    assert notes == [(), (), (CAVEAT,), (CAVEAT,)]
    record = json.loads(qualified.only("First", "Plain").as_json())
    assert record["notes"] == [CAVEAT]
    assert record["table_notes"] == {"First": [CAVEAT]}
    assert pd.DataFrame(**record["tables"]["First"])["rate"].tolist() == [0.25, 0.5]


def test_every_note_can_be_worded_as_flags(qualified):
    summary = qualified.worded(lambda option: f"--{option.name}")
    expected = "These rates are optimistic. Use --groups."
    assert summary.notes == ["A general note.", expected]
    assert summary.only("First").notes == [expected]


def test_combining_loses_no_table_and_changes_neither_summary(qualified):
    before = qualified.as_csv()
    combined = qualified.combined_with(qualified.only("First"), qualified.only("First"))
    assert list(combined.frames) == ["Fit", "Plain", "First", "Second", "First (2)", "First (3)"]
    assert combined.notes == ["A general note.", CAVEAT]
    assert qualified.as_csv() == before


def test_tables_are_the_header_and_then_every_row_of_each():
    y, x = gaussian((60, 60), 45)
    res = LDA(y, x).fit()
    summary = res.summary()
    assert [table.title for table in summary.tables] == list(summary.frames)
    header, _, means, *_ = summary.tables
    assert header.data[0][:2] == ["Dep. Variable:", "y"]
    assert means[0] == ["", "a", "b"]
    assert len(means) == 46
    expected = x.groupby(y).mean().T
    np.testing.assert_allclose(np.array(means.data)[1:, 1:].astype(float), expected, atol=5e-5)
    assert "x45" in str(means)


def test_tables_keep_text_as_text(awkward):
    means = awkward.tables[2]
    assert [row[0] for row in means][1:4] == NAMES[:3]
    assert "&lt;b&gt;a&amp;b" in means.as_html() and "<b>" not in means.as_html()
    assert r"50\% \textbackslash{}of" in means.as_latex_tabular()
    assert "'=1+1" in means.as_csv()


def test_a_summary_pickled_before_tables_had_notes_still_prints(res):
    summary = res.summary()
    expected = summary.as_text()
    assert set(vars(summary)) == {"title", "notes", "_facts", "_tables"}
    for table in vars(summary)["_tables"]:
        del vars(table)["notes"], vars(table)["most_columns"]
    older = pickle.loads(pickle.dumps(summary))
    assert older.as_text() == expected
    assert older.tables[1].notes == []
