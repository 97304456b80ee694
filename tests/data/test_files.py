"""A file as people save it gives the clean file's table, or a message naming the cause."""

import gzip
import json
import re

import pandas as pd
import pyreadstat
import pytest

from ldastats import LDA, read_data
from ldastats._data.reading import Reading
from ldastats._io.files.data_file import DataFile
from ldastats._io.files.source import FileOptions
from ldastats._io.files.typing_rules import types_for_fitting
from ldastats.exceptions import InputError

CLEAN = "x,z,y\n1.5,10,a\n-2.25,20,None\n0.125,,a\n3.5,40,None\n"
TABLE = [[1.5, 10, "a"], [-2.25, 20, "None"], [0.125, -1, "a"], [3.5, 40, "None"]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def numbered(corner):
    return corner + "".join(
        f'"{at}",' * bool(at) + line for at, line in enumerate(CLEAN.splitlines(True))
    )


def read(path, rows=None, **options):
    """The file's columns as a fit of y on all the others reads them."""
    file = DataFile(str(path), FileOptions(**options))
    file.part_rows = rows
    names = [name for name in file.table.names if name not in file.table.set_aside]
    roles = {name: "classes" if name == "y" else "predictor" for name in names}
    return pd.concat(file.parts(types_for_fitting(file, roles).types))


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
    check(read(tmp_path / "d.csv"))
    check(read(tmp_path / "d.csv", rows=2))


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
        read(tmp_path / "d.csv")
    if remedy:
        check(read(tmp_path / "d.csv", **remedy))


@pytest.mark.parametrize("rows", [None, 1])
@pytest.mark.parametrize("text", [CLEAN, EUROPEAN])
def test_a_dirty_cell_is_named_by_its_line(text, rows, tmp_path):
    (tmp_path / "d.csv").write_text("Title\n" + re.sub(r"3[.,]5", "12o", text))
    with pytest.raises(InputError, match="'x' looks numeric, but line 6 holds '12o'") as caught:
        read(tmp_path / "d.csv", rows)
    assert (caught.value.column, caught.value.row) == ("x", 6)


def test_a_footnote_is_a_dropped_row_and_a_stray_point_is_an_error(tmp_path):
    (tmp_path / "d.csv").write_text(EUROPEAN + "Source: the survey\n")
    assert LDA.from_formula("y ~ x", read(tmp_path / "d.csv")).fit().n_dropped == 1
    (tmp_path / "d.csv").write_text(EUROPEAN.replace(";20;", ";2.000;"))
    with pytest.raises(InputError, match=r"'2\.000' at line 3.*--thousands"):
        read(tmp_path / "d.csv")


def test_other_formats(tmp_path):
    (tmp_path / "d.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    frame = read(tmp_path / "d.csv.gz").reset_index(drop=True)
    frame.to_parquet(tmp_path / "d.parquet")
    frame.to_stata(tmp_path / "d.dta", write_index=False)
    pyreadstat.write_sav(frame.astype({"y": object}), tmp_path / "d.sav")
    with pd.ExcelWriter(tmp_path / "d.xlsx") as book:
        frame.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
        book.sheets["data"]["A1"] = "A title"
    for name in ("d.csv.gz", "d.parquet", "d.dta", "d.sav", "d.xlsx"):
        check(read(tmp_path / name))
        (tmp_path / f"cut.{name}").write_bytes((tmp_path / name).read_bytes()[:40])
        with pytest.raises(InputError, match="cannot be read"):
            read(tmp_path / f"cut.{name}")


def test_a_reading_survives_its_record():
    reading = Reading(
        ("?",), (("g", "NA"),), (("g", 1.0, "low"), ("s", "m", "male")), ".", ",", (("x", 9.0),)
    )
    assert Reading.from_record(json.loads(json.dumps(reading.to_record()))) == reading
    assert Reading.from_record({"marks": ["?"]}) == Reading(marks=("?",))


@pytest.mark.parametrize(
    "record",
    [
        [],
        {"marks": "?"},
        {"marks": [9]},
        {"kept_marks": [["g"]]},
        {"kept_marks": ["ab"]},
        {"value_labels": [["g", None, "low"]]},
        {"value_labels": [["g", 10**400, "low"]]},
        {"value_labels": [["g", float("nan"), "low"]]},
        {"thousands": 1},
        {"other": 1},
    ],
)
def test_a_malformed_reading_is_refused(record):
    with pytest.raises((TypeError, ValueError)):
        Reading.from_record(record)


@pytest.mark.parametrize("option", [{"filetype": "csv"}, {"quote": "'"}, {"skip": -1}])
def test_an_option_that_the_command_line_refuses_is_refused_in_python(option, tmp_path):
    (tmp_path / "d.csv").write_text(CLEAN)
    with pytest.raises(InputError, match=next(iter(option))):
        read_data(tmp_path / "d.csv", **option)
