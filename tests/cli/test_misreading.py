"""What is ambiguous in a file is refused, and the flag that is named settles it.

Each svd is MASS's on the same numbers.
"""

import errno
import io
import json
import shlex
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from ldastats._io.files import data_file, text
from ldastats._io.files.data_file import DataFile
from ldastats._io.files.source import FileOptions
from ldastats._io.files.typing_rules import types_for_fitting
from ldastats.exceptions import InputError
from tests.support import close, gaussian_posteriors, textbook

SHAPES = Path(__file__).parent / "files" / "shapes.RData"
CLEAN = [8.3808, 4.9230]
WITHOUT_99 = [8.1427, 4.6405]
WITHOUT_THREE = [8.3464, 4.7275]


@pytest.fixture
def rows(faults):
    return pd.read_csv(faults / "rows.csv")


@pytest.fixture
def refusal(run):
    def call(line, *more):
        status, _, err = run(line, *more)
        assert status == 2, err
        return err

    return call


def check(results, count, svd):
    assert results.nobs == count
    np.testing.assert_allclose(results.svd, svd, rtol=0, atol=5e-5)


def read(path, part_rows=None, na=(), **options):
    """The file's columns as a fit of kind on all the others reads them."""
    file = DataFile(str(path), FileOptions(**options))
    file.part_rows = part_rows
    roles = {name: "classes" if name == "kind" else "predictor" for name in file.table.names}
    return pd.concat(file.parts(types_for_fitting(file, roles, na).types))


def same_cells(actual, expected):
    assert actual.to_numpy().tolist() == expected.to_numpy().tolist()


def scored(run, line, *more):
    status, out, err = run(f"predict m.json {line}", *more)
    assert status == 0, err
    return pd.read_csv(io.StringIO(out)).filter(like="posterior_")


def posteriors_of(training, new):
    counts, means, cov = textbook(training["kind"], training.drop(columns="kind"))
    return gaussian_posteriors(new[training.columns[1:]], means, [cov] * 3, counts)


@pytest.mark.parametrize(
    ("name", "flags", "count", "svd"),
    [
        ("haven_missing.rds", "", 57, WITHOUT_99),
        ("text_na.rds", "", 57, WITHOUT_THREE),
        ("merged_classes.xlsx", "", 60, CLEAN),
        ("merged_classes.xls", "", 60, CLEAN),
        ("list_of_frames.rda", "--sheet first", 60, CLEAN),
        ("matrix_and_factor.rda", "", 60, CLEAN),
        ("rows.ods", "", 60, CLEAN),
    ],
)
def test_what_is_not_ambiguous_just_works(fit, faults, name, flags, count, svd):
    check(fit(faults / name, f"--response kind {flags}")[0], count, svd)


@pytest.mark.parametrize(
    ("name", "flags", "cause", "remedy", "count", "svd"),
    [
        ("thousands.tsv", "", "'size' mixes", "--thousands .", 60, [8.4129, 4.9401]),
        ("thousands.tsv", "--chunk-rows 2", "'size' mixes", "--thousands .", 60, [8.4129, 4.9401]),
        ("class_na.csv", "", "'NA' may be a label", "--not-na NA", 60, CLEAN),
        ("class_na.csv", "--chunk-rows 7", "(20 of the rows)", "--not-na NA", 60, CLEAN),
        ("stray_quote.csv", "--exclude note", "line 11", "--quote none", 60, CLEAN),
        ("stray_quote.csv", "--exclude note --chunk-rows 7", "line 11", "--quote none", 60, CLEAN),
        ("refused_99.sav", "", "99 = Refused", "--na 99", 57, WITHOUT_99),
        ("two_headers.csv", "--exclude ID", "Line 2 has", "--skip 1", 60, CLEAN),
        ("two_headers.csv", "--predictors x1 x2 x3", "Line 2 has", "--skip 1", 60, CLEAN),
    ],
)
def test_a_refusal_names_a_flag_that_works(
    refusal, fit, faults, name, flags, cause, remedy, count, svd
):
    flags = f"--response kind {flags}"
    message = refusal(f"fit {flags} --", faults / name)
    assert cause in message and remedy in message
    if "chunk" not in flags:
        assert refusal(f"compare {flags} --", faults / name) == message
    check(fit(faults / name, f"{flags} {remedy}")[0], count, svd)


@pytest.mark.parametrize(
    ("name", "flags", "remedy", "count"),
    [
        ("thousands.tsv", "", "--decimal .", 60),
        ("class_na.csv", "", "--na NA", 40),
        ("stray_quote.csv", "--exclude note", "--quote double", 30),
        ("refused_99.sav", "", "--numeric x1", 60),
    ],
)
def test_the_other_answer_is_taken_and_remembered(
    run, refusal, fit, faults, name, flags, remedy, count
):
    assert remedy in refusal(f"fit --response kind {flags} --", faults / name)
    assert fit(faults / name, f"--response kind {flags} {remedy}")[0].nobs == count
    again = remedy if "quote" in remedy else ""  # which is about one file alone
    assert scored(run, f"{again} --", faults / name).notna().all(axis=None)


def test_a_blank_between_spaces_is_refused_until_it_is_filled(refusal, fit, faults):
    path = faults / "aligned_blank.txt"
    line = "--response kind --exclude batch"
    for stream in ("", "--chunk-rows 3"):
        assert "line 6" in refusal(f"fit {line} {stream} --", path)
    Path("filled.txt").write_text(path.read_text().replace(" " * 10, " NA "))
    check(fit("filled.txt", line)[0], 58, [8.4981, 4.8519])
    assert "line 6" in refusal("predict m.json", path)


def test_aligned_rows_may_lack_their_last_cells_and_have_a_footnote(fit, rows):
    table = rows.assign(note=["", "seen"] * 30).to_string(index=False)
    Path("e.txt").write_text(f"{table}\nSource: ours")
    check(fit("e.txt", "--response kind --exclude note")[0], 60, CLEAN)


@pytest.mark.parametrize("part_rows", [None, 4])
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["929"] * 20 + ["1.275"], None),
        (["1.275"] * 20 + ["NA", "929"], None),
        (["1.275"] * 20 + ["929", "2.29"], [1.275] * 20 + [929, 2.29]),
        (["1.275", "650.000", "929.125"], [1.275, 650, 929.125]),
        (["1.275", "2", "30"], [1.275, 2, 30]),
        (["929"] * 20 + ["1.5"], [929] * 20 + [1.5]),
    ],
)
def test_grouping_is_judged_from_the_whole_column(tmp_path, monkeypatch, part_rows, cells, values):
    monkeypatch.setattr(text, "SAMPLE_ROWS", 6)
    path = tmp_path / "e.csv"
    pd.DataFrame({"kind": "a", "x": cells}).to_csv(path, index=False)
    if values is None:
        with pytest.raises(InputError, match=r"1\.275 with whole ones like 929"):
            read(path, part_rows)
    else:
        assert read(path, part_rows)["x"].tolist() == values


def test_grouping_in_a_sheet_is_a_doubt_only_in_text(tmp_path):
    path = tmp_path / "e.xlsx"
    pd.DataFrame({"kind": "a", "x": [929, 1.275]}).to_excel(path, index=False)
    assert read(path)["x"].tolist() == [929, 1.275]
    pd.DataFrame({"kind": "a", "x": [929, "1.275"]}).to_excel(path, index=False)
    with pytest.raises(InputError, match="--thousands"):
        read(path)
    assert read(path, thousands=".")["x"].tolist() == [929, 1275]


@pytest.mark.parametrize(
    ("mark", "cell", "value"),
    [
        (".", "1.234.567,5", 1234567.5),
        (",", "-12,34,567.25", -1234567.25),
        ("'", "1'000", 1000),
        (".", "2.29", None),
        (".", "0.123", None),
        (".", "1.2345", None),
        (",", "2,29", None),
        (" ", "2 29", None),
    ],
)
def test_thousands_are_only_ever_groups_of_three(tmp_path, mark, cell, value):
    path = tmp_path / "e.tsv"
    path.write_text(f"kind\tx\na\t7\nb\t{cell}\n")
    if value is None:
        with pytest.raises(InputError, match="line 3"):
            read(path, thousands=mark)
    else:
        assert read(path, thousands=mark)["x"].tolist() == [7, value]


def test_points_between_semicolons_need_a_flag_only_if_all_may_group(tmp_path):
    path = tmp_path / "e.csv"
    path.write_text("kind;x\na;1.500\nb;2.250\n")
    with pytest.raises(InputError, match=r"--decimal \. or --thousands \."):
        read(path)
    path.write_text("kind;x\na;1.500\nb;0.250\n")
    assert read(path)["x"].tolist() == [1.5, 0.25]


def test_predict_reads_numbers_as_the_fit_did(run, refusal, fit, faults):
    path = faults / "thousands.tsv"
    data = pd.read_csv(path, sep="\t", thousands=".", decimal=",")
    fit(path, "--response kind --thousands .")
    expected = posteriors_of(data, data)
    close(scored(run, "--", path), expected)
    Path("one.tsv").write_text("".join(path.read_text().splitlines(True)[:2]))
    close(scored(run, "one.tsv"), expected[:1])
    data.astype({"x1": float}).to_csv("plain.csv", index=False)
    close(scored(run, "plain.csv"), expected)
    Path("both.csv").write_text("x1,x2,x3,size\n2.29,8,1,1.275\n")
    assert "--decimal ." in refusal("predict m.json both.csv")
    close(scored(run, "both.csv --decimal ."), posteriors_of(data, pd.read_csv("both.csv")))


@pytest.mark.parametrize(
    ("labels", "mark", "count", "is_refused"),
    [
        (["wild", "het"], "null", 20, True),
        (["yes", "no"], "N/A", 12, True),
        (["AS", "EU"], "NA", 1, True),
        (["yes", "no"], "NA", 4, False),
        (["yes", "no"], "", 30, False),
        (["0", "1"], "NA", 30, False),
    ],
)
def test_a_mark_that_may_be_a_class(tmp_path, labels, mark, count, is_refused):
    path = tmp_path / "e.csv"
    pd.DataFrame({"kind": labels * 20 + [mark] * count, "x": 0.5}).to_csv(path, index=False)
    if is_refused:
        with pytest.raises(InputError, match="may be a label"):
            read(path)
    assert read(path, na=[mark] if is_refused else [])["kind"].isna().sum() == count


def test_a_mark_that_may_be_a_level(refusal, fit, rows):
    rows.assign(**{"home region": ["AS", "EU", "NA"] * 20}).to_csv("e.csv", index=False)
    remedy = "--categorical 'home region' --not-na NA"
    assert remedy in refusal("fit e.csv --response kind")
    assert fit("e.csv", "--response kind", *shlex.split(remedy))[0].nobs == 60
    rows.assign(smokes=["yes", "no", "NA"] * 20).to_csv("e.csv", index=False)
    assert fit("e.csv", "--response kind")[0].nobs == 40


@pytest.mark.parametrize("note", ["one, two,\nthree, four", "12, High St\nLeeds", "a\n\nb"])
def test_a_true_cell_of_several_lines_is_no_stray_quote(fit, rows, note):
    rows.assign(note=note).to_csv("e.csv", index=False)
    check(fit("e.csv", "--response kind --exclude note")[0], 60, CLEAN)


@pytest.mark.parametrize(
    ("values", "labelled", "outlying"),
    [
        (range(1, 8), [1, 7], None),
        (range(1, 10), [1, 5, 9], None),
        (range(1, 6), [1, 2, 4, 5], None),
        ([1, 2, 2.6, 3, 4, 5], [1, 2, 3, 4, 5], None),
        (range(-3, 4), [-3, 0, 3], None),
        ([0, 6.5, 6.6, 6.7, 10], [0, 10], None),
        (range(18, 90), [89], None),
        (range(12), [0], None),
        (range(1, 9), [1, 7, 8], 8),
        ([1, 2, 3, 4, 5, 9], [9], 9),
        ([*range(18, 91), 99], [99], 99),
        ([-1, 0, 40, 900], [-1], -1),
        ([-9, 1, 2, 3, 4, 5], [-9, 1, 5], -9),
    ],
)
def test_only_an_outlying_labelled_code_is_refused(tmp_path, values, labelled, outlying):
    data = pd.DataFrame({"kind": "a", "x": list(values)})
    labels = {"x": {code: f"label {code}" for code in labelled}}
    pyreadstat.write_sav(
        data.astype({"kind": object}), str(tmp_path / "e.sav"), variable_value_labels=labels
    )
    if outlying is None:
        assert read(tmp_path / "e.sav")["x"].tolist() == list(values)
    else:
        with pytest.raises(InputError, match=f"--na {outlying} "):
            read(tmp_path / "e.sav")


def test_predict_refuses_an_outlying_code_in_any_kind_of_file(run, refusal, fit, faults, rows):
    fit(faults / "rows.csv", "--response kind")
    new = rows.drop(columns="kind").head(1).assign(x1=99)
    new.to_stata("new.dta", write_index=False, value_labels={"x1": {99: "Refused"}})
    for source in (["new.dta"], [faults / "refused_99.sav"], [SHAPES, "--sheet", "refused"]):
        assert "99 = Refused" in refusal("predict m.json", *source)
    assert scored(run, "new.dta --na Refused").isna().all(axis=None)
    close(scored(run, "new.dta --numeric x1"), posteriors_of(rows, new))


def test_whole_numbers_stored_as_text_need_a_flag(refusal, fit, rows):
    rows.assign(site=["007", "012", "030"] * 20).to_parquet("e.parquet")
    message = refusal("fit e.parquet --response kind")
    for remedy, name in (("--categorical site", "site[T.030]"), ("--numeric site", "site")):
        assert remedy in message
        assert list(fit("e.parquet", f"--response kind {remedy}")[0].means)[-1] == name


@pytest.mark.parametrize(
    "name",
    [
        "text",
        "text_of_integers",
        "text_of_doubles",
        "factor",
        "double",
        "integers",
        "na_range",
        "na_text",
        "na_code",
    ],
)
def test_rs_missing_values_of_every_type(fit, name):
    check(fit(SHAPES, f"--response kind --sheet {name}")[0], 57, WITHOUT_THREE)


@pytest.mark.parametrize(
    ("name", "columns", "first_class"),
    [
        ("x", "x1 x2 x3", "a"),
        ("bare", "x.1 x.2 x.3", "a"),
        ("whole$framed", "x1 x2 x3", "a"),
        ("twice", "u.v w z.v", "a"),
        ("matrix", "x1 x2 x3", 1),
        ("labelled", "x1 x2 x3", "low"),
    ],
)
def test_rs_tables_of_every_shape(fit, name, columns, first_class):
    results, _ = fit(SHAPES, f"--response kind --sheet {name}")
    check(results, 60, CLEAN)
    assert (list(results.means), results.classes[0]) == (columns.split(), first_class)


def test_a_list_of_several_tables_names_them(refusal, faults):
    assert "'first', 'second': choose" in refusal(
        "fit --response kind", faults / "list_of_frames.rda"
    )


def test_stored_weights_are_used_unless_they_are_turned_off(fit, faults):
    results, notes = fit(faults / "weight_by.sav", "--response kind")
    np.testing.assert_allclose(results.svd, [13.0996, 8.0500], rtol=0, atol=5e-5)
    assert "WEIGHT BY w" in notes and "--no-weights" in notes
    check(fit(faults / "weight_by.sav", "--response kind --no-weights")[0], 60, CLEAN)


def test_stored_weights_are_found_after_long_text_labels_and_missing_codes(tmp_path):
    path = tmp_path / "e.sav"
    data = pd.DataFrame({"s": ["x" * 20], "a": 1.0, "w": 2.0, "b": 3.0}).astype({"s": object})
    missing = {"a": [{"lo": 8, "hi": 9}, 7]}
    pyreadstat.write_sav(
        data, str(path), column_labels=["one", "three", "", ""], missing_ranges=missing
    )
    content = bytearray(path.read_bytes())
    struct.pack_into("<i", content, 76, 5)  # the text takes three records
    path.write_bytes(content)
    assert DataFile(str(path)).table.weights == "w"


def test_durations_are_seconds(tmp_path):
    seconds = [60.5, 90_000, 400_000]
    data = pd.DataFrame({"kind": 1.0, "t": seconds})
    pyreadstat.write_sav(data, str(tmp_path / "e.sav"), variable_format={"t": "TIME8"})
    pyreadstat.write_xport(data, str(tmp_path / "e.xpt"), variable_format={"t": "TIME8"})
    data["t"] *= 1000
    pyreadstat.write_dta(data, str(tmp_path / "e.dta"), variable_format={"t": "%tcHH:MM:SS"})
    for name in ("e.sav", "e.xpt", "e.dta"):
        assert read(tmp_path / name)["t"].tolist() == seconds


def save_sheet(path, cells, merges):
    book = openpyxl.Workbook()
    for row in cells:
        book.active.append(row)
    for merge in merges:
        book.active.merge_cells(merge)
    book.save(path)


def test_merged_cells_are_values_in_the_data_and_layout_elsewhere(tmp_path):
    cells = [
        ["A title"],
        ["kind", "Sizes"],
        [None, "x", "y", "z"],
        ["a", 1, 2, 3],
        [None, None, 4, None],
        ["b", 5, 6, 7],
        [],
        ["A footnote"],
    ]
    merges = ["A1:D1", "A2:A3", "B2:D2", "A4:A5", "B4:B5", "C5:D5", "A6:A7", "B6:B7", "A8:D8"]
    save_sheet(tmp_path / "e.xlsx", cells, merges)
    table = read(tmp_path / "e.xlsx")
    assert list(table) == ["kind", "x", "y", "z"]
    assert table.dropna().to_numpy().tolist() == [["a", 1, 2, 3], ["a", 1, 4, 4], ["b", 5, 6, 7]]
    assert len(table) == 4


def test_merged_classes_across_a_transposed_sheet_and_in_ods(tmp_path, rows):
    cells = [["A title"], *rows.T.reset_index().to_numpy().tolist()]
    save_sheet(tmp_path / "e.xlsx", cells, ["A1:BI1", "B2:U2", "V2:AO2", "AP2:BI2"])
    same_cells(read(tmp_path / "e.xlsx", transpose=True), rows)
    rows.set_index(["kind", "x1"]).to_excel(tmp_path / "e.ods")
    same_cells(read(tmp_path / "e.ods"), rows)


def test_zstandard(tmp_path, rows):
    rows.to_csv(tmp_path / "e.csv.zst", index=False)
    same_cells(read(tmp_path / "e.csv.zst", 7), rows)


@pytest.mark.parametrize("stream", ["", "--chunk-rows 7"])
def test_a_folders_name_keeps_its_zeros(run, fit, rows, stream):
    data = rows.assign(site=["007", "012", "30"] * 20, year=[1, 2] * 30)
    data.to_parquet("parts", partition_cols=["site", "year"])
    results, _ = fit("parts", f"--response kind {stream}")
    assert list(results.means)[3:] == ["site[T.012]", "site[T.30]", "year"]
    kept = json.loads(run("predict m.json parts --keep site year --format json")[1])
    assert (kept[0]["site"], kept[0]["year"]) == ("007", 1)


@pytest.mark.parametrize("na", [[], ["?"]])
def test_long_decimals_keep_every_digit(tmp_path, rows, na):
    cells = [f"{value * 1e-15:.30f}" for value in rows["x1"]]
    pd.DataFrame({"kind": "a", "x": cells + na}).to_csv(tmp_path / "e.csv", index=False)
    assert read(tmp_path / "e.csv", na=na)["x"].dropna().tolist() == list(map(float, cells))


@pytest.mark.parametrize("part_rows", [None, 1])
def test_predict_writes_a_row_for_each_row(run, fit, faults, rows, monkeypatch, part_rows):
    fit(faults / "rows.csv", "--response kind")
    monkeypatch.setattr(data_file.DataFile, "usual_part_rows", part_rows)
    expected = np.array(posteriors_of(rows, rows.head(3)))
    expected[1] = np.nan
    close(scored(run, "--", faults / "empty_row.csv"), expected)
    pd.read_csv(faults / "empty_row.csv").to_excel("e.xlsx", index=False)
    close(scored(run, "e.xlsx"), expected)
    Path("e.csv").write_text('x1,x2,x3,note\n1,2,3,"a\n\nb"\n\nNA,NA,NA,\n1,2,3,c\n,,,\n\n')
    assert scored(run, "e.csv").isna().all(axis=1).tolist() == [False, True, False, True]


def test_a_blank_line_is_a_row_in_a_file_of_one_column(run, fit, faults):
    fit(faults / "rows.csv", "--response kind --predictors x1")
    Path("e.csv").write_text("x1\n1\n\n2\n")
    assert scored(run, "e.csv").isna().all(axis=1).tolist() == [False, True, False]


def test_a_cut_last_line_is_refused_until_it_is_ended(run, refusal, fit, faults, rows):
    fit(faults / "rows.csv", "--response kind")
    assert "line 4" in refusal("predict m.json", faults / "cut_last_line.csv")
    Path("e.csv").write_text((faults / "cut_last_line.csv").read_text() + "\n")
    assert len(scored(run, "e.csv")) == 3
    whole = rows.assign(batch=None).to_csv(index=False).rstrip()
    Path("e.csv").write_text(whole)
    check(fit("e.csv", "--response kind --exclude batch")[0], 60, CLEAN)
    Path("e.csv").write_text(whole[:-2])
    for stream in ("", "--chunk-rows 7"):
        assert "line 61" in refusal(f"fit e.csv --response kind --exclude batch {stream}")


def no_room(*arguments):
    raise OSError(errno.ENOSPC, "No space left on device")


class FullFile(io.RawIOBase):
    write = no_room

    def writable(self):
        return True

    def seekable(self):
        return True

    def seek(self, *arguments):
        return 0


@pytest.mark.parametrize("opened", [no_room, lambda: io.BufferedWriter(FullFile())])
def test_a_full_temporary_folder_does_not_stop_streaming(fit, faults, monkeypatch, opened):
    monkeypatch.setattr(tempfile, "TemporaryFile", opened)
    check(fit(faults / "rows.csv", "--response kind --chunk-rows 7")[0], 60, CLEAN)


def test_a_full_temporary_folder_is_named_if_a_pipe_needs_it(refusal, monkeypatch):
    monkeypatch.setattr(Path, "write_bytes", no_room)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"")))
    assert "TMPDIR" in refusal("fit - --response kind --filetype spss")
