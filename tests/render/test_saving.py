"""A summary saved as Excel, Word, Markdown and LaTeX holds the same numbers, and text as text."""

import re
import shutil
import subprocess

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest

from ldastats import LDA
from ldastats._render.summary import Summary
from ldastats.cli import main
from ldastats.exceptions import InputError
from ldastats.extend import Table
from tests.support import close, gaussian

LABELS = {"a": "=1+1", "b": "#N/A", "c": "<b>a|b*c*</b> \x07 100% _x0041_"}
Y, X = gaussian()
SUMMARY = LDA(Y.map(LABELS), X.rename(columns={"x1": "a/b:[c]?"})).fit().summary(full=True)


def test_excel_has_every_number_unrounded_and_no_formula(tmp_path):
    SUMMARY.save(tmp_path / "t.xlsx", digits=2)
    first, *sheets = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert dict(first.iter_rows(3, 5, values_only=True))["No. Observations"] == 75
    frames = list(SUMMARY.frames.values())[1:]
    for sheet, frame in zip(sheets, frames, strict=True):
        levels = frame.index.nlevels
        cells = pd.DataFrame(sheet.iter_rows(4, 3 + len(frame), levels + 1, values_only=True))
        is_number = [dtype.kind in "if" for dtype in frame.dtypes]
        close(cells.loc[:, is_number].astype(float), frame.loc[:, is_number], 1e-15)
        assert {cell.data_type for row in sheet for cell in row} <= {"s", "n", "b"}
    classes = sheets[0]
    assert {classes.cell(row, 1).value for row in (4, 5, 6)} >= {"=1+1", "#N/A"}
    assert (classes["B4"].number_format, classes["C4"].number_format) == ("General", "0.00")


def test_word_has_real_tables_with_the_chosen_digits(tmp_path):
    SUMMARY.only("Class means", "Classes").save(tmp_path / "t.docx", digits=2)
    means, _ = docx.Document(tmp_path / "t.docx").tables
    headings, *rows = ([cell.text for cell in row.cells] for row in means.rows)
    assert headings[1:] == ["#N/A", r"<b>a|b*c*</b> \x07 100% _x0041_", "=1+1"]
    expected = X.groupby(Y).mean().loc[["b", "c", "a"]].T
    assert [row[1:] for row in rows] == expected.map("{:z.2f}".format).to_numpy().tolist()


def test_a_wide_table_in_word_loses_no_column(tmp_path):
    frame = pd.DataFrame(np.arange(60).reshape(2, 30) + 0.5)
    Summary("", {}, [Table("Wide", frame)], []).save(tmp_path / "t.docx")
    tables = docx.Document(tmp_path / "t.docx").tables
    assert len(tables) > 1
    close([float(cell.text) for table in tables for cell in table.rows[2].cells[1:]], frame.loc[1])


def test_markdown_keeps_its_columns_and_text():
    lines = SUMMARY.only("Classes").as_markdown(digits=1).splitlines()
    rows = [re.split(r"(?<!\\)\|", line)[1:-1] for line in lines if line.startswith("|")]
    assert [cell.strip() for cell in rows[3]] == [
        r"&lt;b&gt;a\|b\*c\*&lt;/b&gt; \\x07 100% \_x0041\_",
        "25",
        "0.3",
    ]


def test_digits_keep_counts_p_values_and_small_units():
    frame = pd.DataFrame({"coef": [0.001, 2e-5], "se": [1.234, 1e-5], "n": [3, 4], "p": [0.046, 0]})
    text = Summary("", {}, [Table("T", frame, {"p": "p"})], []).as_text(digits=2)
    rows = [line.split()[1:] for line in text.splitlines() if line[:1] in "01" and line]
    assert rows == [["0.00", "1.23", "3", "0.046"], ["2.00e-05", "1.00e-05", "4", "<0.001"]]


def test_latex_numbers_its_tables_and_resolves_their_labels(tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    SUMMARY.save(tmp_path / "t.tex", digits=2)
    document = r"\documentclass{article}\begin{document}\listoftables\input{t}\end{document}"
    (tmp_path / "main.tex").write_text(document)
    for _ in range(2):  # the second run reads back the captions
        command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "main.tex"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    labels = dict(re.findall(r"\\newlabel\{(.*?)\}\{\{(\d+)", (tmp_path / "main.aux").read_text()))
    assert list(map(int, labels.values())) == list(range(1, len(SUMMARY.frames)))
    assert labels["tab:class-means"] == "2"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("t.pdf", {}, "'.xlsx'"),
        ("t.csv", {"digits": 2}, "takes no digits"),
        ("t.md", {"digits": -1}, "digits must be"),
    ],
)
def test_a_refused_save_leaves_the_old_file(tmp_path, name, options, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=message):
        SUMMARY.save(tmp_path / name, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_command_line_writes_each_format(tmp_path, capsys):
    def fit(*flags):
        return main(["fit", "--example", "iris", *map(str, flags)])

    assert fit("--out", tmp_path / "t.xlsx") == fit("--out", tmp_path / "t.docx") == 0
    assert openpyxl.load_workbook(tmp_path / "t.xlsx")["Classes"]["B4"].value == 50
    assert docx.Document(tmp_path / "t.docx").tables[1].cell(1, 1).text == "50"
    assert fit("--format", "markdown", "--digits", 1) == 0
    assert "| setosa | 50 | 0.3 |" in capsys.readouterr().out
    assert fit("--format", "word") == 2


def test_the_full_summary_reads_from_the_question_to_the_detail():
    titles = list(SUMMARY.frames)
    order = ["Multivariate tests", "Structure matrix", "Leave-one-out confusion"]
    order += ["Univariate tests", "Classification functions", "Casewise results"]
    assert sorted(order, key=titles.index) == order
