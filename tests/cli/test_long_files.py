"""The shortcuts for long files change no cell."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ldastats import LDA
from ldastats._io.files import kept_parts, text
from ldastats.cli import rows
from tests.support import close, gaussian


def written(frame, row_format):
    file = io.StringIO()
    rows.write_rows([frame], row_format, file)
    return file.getvalue()


@pytest.mark.parametrize("row_format", ["csv", "tsv"])
def test_arrow_writes_what_python_does(monkeypatch, row_format):
    generator = np.random.default_rng(0)
    edges = [0.0, -0.0, 1.0, np.nan, np.inf, -np.inf, 5e-324, 1e-4, 1e-9, 1e9, 1e16, 1e22]
    floats = generator.standard_normal(6000) * 10.0 ** generator.integers(-25, 25, 6000)
    near_edges = np.nextafter(np.array(edges)[:, None], [-np.inf, np.inf]).ravel()
    values = np.concatenate([edges, near_edges, floats])
    words = ["a,b", 'say "so"', "two\nlines", "tab\there", "=1+1", "", None, "é", " "]
    frame = pd.DataFrame(
        {
            "float": values,
            "text": pd.Series(np.resize(np.array(words, object), len(values)), dtype=object),
            "level": pd.Categorical(np.resize(np.array(words, object), len(values))),
            "whole": pd.array(np.resize([2**60 + 1, None, -3], len(values)), "Int64"),
            "truth": values > 0,
            "short": generator.random(len(values)).astype(np.float32),
            "day": np.resize(pd.to_datetime(["2020-02-29", None]), len(values)),
            "none": np.nan,
        }
    )
    by_python = written(frame, row_format)
    monkeypatch.setattr(rows, "_MANY_ROWS", 1)
    monkeypatch.setattr(rows, "_PIECE_ROWS", 1000)
    assert written(frame, row_format) == by_python


@pytest.fixture
def passes(monkeypatch):
    """A list that grows each time a text file is parsed."""
    calls = []
    parts = text.TextTable.parts

    def counted(table, *arguments):
        calls.append(arguments)
        return parts(table, *arguments)

    monkeypatch.setattr(text.TextTable, "parts", counted)
    return calls


def test_a_streamed_file_is_parsed_once_if_there_is_room(run, passes, monkeypatch):
    command = "fit d.csv --response y --chunk-rows 20 --format json"
    status, kept, _ = run(command)
    assert (status, len(passes)) == (0, 1)
    monkeypatch.setattr(kept_parts, "_MOST_BYTES", 5000)
    status, parsed_again, _ = run(command)
    assert (status, len(passes)) == (0, 1 + 3)
    assert json.loads(kept) == json.loads(parsed_again)


@pytest.mark.parametrize("chunk_rows", [0, 700])
def test_a_mark_far_down_a_column_of_numbers(fit, monkeypatch, chunk_rows):
    monkeypatch.setattr(text, "_LONG_BYTES", 0)
    y, x = gaussian((2000, 2000))
    cells = x.astype(object).assign(y=y)
    cells.loc[3500, "x2"] = "?"
    cells.to_csv(Path("long.csv"), index=False)
    res, _ = fit("long.csv", f"--response y --na ? --chunk-rows {chunk_rows}")
    assert res.nobs == 3999
    close(res.params, LDA(y.drop(3500), x.drop(3500)).fit().params)


def test_streamed_selection_with_a_gap_in_a_predictor_that_it_leaves(fit):
    y, x = gaussian(p=2)
    noise = np.random.default_rng(0).standard_normal(len(y))
    noise[5] = np.nan
    x.assign(y=y, noise=noise).to_csv("gap.csv", index=False)
    flags = "--response y --stepwise both --enter 0.01 --stay 0.01 --full --chunk-rows"
    streamed, notes = fit("gap.csv", flags, 20)
    whole, _ = fit("gap.csv", flags, 0)
    close(streamed.confusion().table, whole.confusion().table)
    assert "no casewise results" in notes
