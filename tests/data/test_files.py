"""A file as people save it gives the clean file's table, or a message naming the cause."""

import gzip
import re

import pandas as pd
import pyreadstat
import pytest

from ldastats import LDA
from ldastats._data.files import DataFile
from ldastats.exceptions import InputError

CLEAN = "x,z,y\n1.5,10,a\n-2.25,20,None\n0.125,,a\n3.5,40,None\n"
TABLE = [[1.5, 10, "a"], [-2.25, 20, "None"], [0.125, -1, "a"], [3.5, 40, "None"]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def numbered(corner):
    return corner + "".join(
        f'"{at}",' * bool(at) + line for at, line in enumerate(CLEAN.splitlines(True))
    )


def check(frame):
    assert list(frame.columns) == ["x", "z", "y"]
    assert frame.fillna({"z": -1}).to_numpy().tolist() == TABLE


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",,", ",NA,").replace(",", "   "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("a\n", "a\n\n,,\n"),
        EUROPEAN,
        "sep=;\n" + EUROPEAN,
        re.sub(r"(-?\d)\.(\d+)", r'"\1,\2"', CLEAN),
        "Survey of 2020,,\n\n" + CLEAN,
        "\nMeasurements, final\n" + EUROPEAN,
        numbered('"",'),
        numbered(""),
    ],
)
def test_respellings_of_a_text_file(text, tmp_path):
    (tmp_path / "d.csv").write_bytes(text.encode())
    check(DataFile(str(tmp_path / "d.csv")).read())
    check(pd.concat(DataFile(str(tmp_path / "d.csv")).parts(2)))


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (("Données\n" + CLEAN).encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
        (b"x;y\n1,500;a\n2,250;b\n", "'1,500'.*--decimal", None),
        (b"x,x,y\n1,2,a\n", "'x' more than once", None),
        ((CLEAN + "1,2,a,4\n").encode(), "line 6", None),
        (b"", "no rows", None),
    ],
)
def test_an_ambiguous_or_broken_file_names_its_cause(content, message, remedy, tmp_path):
    (tmp_path / "d.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        DataFile(str(tmp_path / "d.csv")).read()
    if remedy:
        check(DataFile(str(tmp_path / "d.csv"), **remedy).read())


@pytest.mark.parametrize("text", [CLEAN, EUROPEAN])
def test_a_dirty_cell_is_named_by_its_line(text, tmp_path):
    (tmp_path / "d.csv").write_text("Title\n" + re.sub(r"0.125", "12o", text))
    with pytest.raises(InputError, match="'x' looks numeric, but line 5 holds '12o'"):
        file = DataFile(str(tmp_path / "d.csv"))
        LDA.from_formula("y ~ x", file.with_numbers(file.read(), ["x"]))


def test_a_footnote_is_a_dropped_row_and_a_stray_point_is_an_error(tmp_path):
    (tmp_path / "d.csv").write_text(EUROPEAN + "Source: the survey\n")
    file = DataFile(str(tmp_path / "d.csv"))
    assert LDA.from_formula("y ~ x", file.with_numbers(file.read(), ["x"])).fit().n_dropped == 1
    (tmp_path / "d.csv").write_text(EUROPEAN.replace(";20;", ";2.000;"))
    with pytest.raises(InputError, match=r"'2\.000' at line 3.*--thousands"):
        file.with_numbers(file.read(), ["z"])


def test_other_formats(tmp_path):
    (tmp_path / "d.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    frame = DataFile(str(tmp_path / "d.csv.gz")).read().reset_index(drop=True)
    frame.to_parquet(tmp_path / "d.parquet")
    frame.to_stata(tmp_path / "d.dta", write_index=False)
    pyreadstat.write_sav(frame.astype({"y": object}), tmp_path / "d.sav")
    with pd.ExcelWriter(tmp_path / "d.xlsx") as book:
        frame.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
        book.sheets["data"]["A1"] = "A title"
    for name in ("d.csv.gz", "d.parquet", "d.dta", "d.sav", "d.xlsx"):
        check(DataFile(str(tmp_path / name)).read())
        (tmp_path / f"cut.{name}").write_bytes((tmp_path / name).read_bytes()[:40])
        with pytest.raises(InputError, match="cannot be read"):
            DataFile(str(tmp_path / f"cut.{name}")).read()


def test_a_measurement_with_a_value_label_is_not_a_factor(tmp_path):
    frame = pd.DataFrame({"age": [*range(20, 39), 99.0], "y": [0, 1] * 10})
    pyreadstat.write_sav(frame, tmp_path / "d.sav", variable_value_labels={"age": {99: "refused"}})
    with pytest.raises(InputError, match="row 20 holds 'refused'"):
        LDA.from_formula("y ~ age", DataFile(str(tmp_path / "d.sav")).read())
