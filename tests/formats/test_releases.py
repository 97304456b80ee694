"""What each release stored opens whole, and gives the numbers that it gave then."""

import json
import os
import pickle
import subprocess
import sys
import warnings

import joblib
import pytest

import ldastats
from ldastats import parity
from ldastats.exceptions import DataWarning, InputError, UnavailableError
from tests.formats import cases, make
from tests.formats.answers import changes, differences
from tests.formats.archives import HERE, read_archive, write_file
from tests.support import quiet

RELEASES = {1: "04ba0d3", 2: "b1538fa"}
PROJECT = HERE.parents[1]
KEPT = {version: read_archive(HERE / f"version_{version}.tar.xz") for version in (1, 2, 3)}

# Answers that a release had wrong, by how their questions begin.
CORRECTED = {
    # A transform that stood twice in one variable learned again from the new rows.
    (1, "learned_twice"): ("it.predict(ROWS",),
    # Its leave-one-out held the selected predictors fixed, and so flattered the model.
    (1, "lda_selected"): ("stored_counts",),
    (1, "command_selected"): ("stored_counts",),
}


def kept(ending):
    """The version and the name of each kept file of one kind. Most variations are slow tests."""
    for version, files in KEPT.items():
        for name in filter(lambda name: name.endswith(ending), files):
            stem = name.removesuffix(ending)
            is_variation = stem in cases.FORMULAS or (version == 1 and "_" in stem)
            yield pytest.param(version, name, marks=[pytest.mark.slow] if is_variation else [])


def expected_of(version, name, files=None):
    answers = json.loads((files or KEPT[version])[f"{name}.answers"])
    corrected = CORRECTED.get((version, name.partition(".")[0]), ())
    expected = {key: answer for key, answer in answers.items() if not key.startswith(corrected)}
    assert expected
    return expected


def first_few(expected):
    return dict(list(expected.items())[:3])


def opened(path):
    return ldastats.load(path, trusted=True, context=cases.CONTEXT)


@pytest.mark.parametrize(("version", "name"), list(kept(".json")))
def test_a_saved_model_keeps_its_numbers_also_when_saved_again(version, name, tmp_path):
    path = write_file(KEPT[version], name, tmp_path)
    expected = expected_of(version, name)
    with quiet():
        results = opened(path)
        assert not changes(results, expected)
        results.save(tmp_path / "again.json", include_rows=True)
        assert not changes(opened(tmp_path / "again.json"), first_few(expected))
        if f"{path.stem}.needs_no_trust" in KEPT[version]:
            ldastats.load(path)
        elif name.startswith("own"):
            with pytest.raises(InputError, match="trusted=True"):
                ldastats.load(path)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in KEPT[1] if name.endswith(".json")])
def test_a_meaning_that_is_not_rs_is_warned_of_also_when_saved_again(name, tmp_path):
    path = write_file(KEPT[1], name, tmp_path)
    with quiet():
        opened(path).save(path, include_rows=True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rows = cases.DATA[cases.X] if path.stem == "lda_array" else cases.DATA
        opened(path).predict(rows, "class")
    given = {each.category for each in caught if "not R's" in str(each.message)}
    assert given == ({DataWarning} if name.startswith("not_r") else set())


@pytest.mark.parametrize(("version", "name"), list(kept(".pickle")))
def test_a_pickle_keeps_its_answers_also_when_pickled_again(version, name):
    expected = expected_of(version, name)
    with quiet():
        subject = pickle.loads(KEPT[version][name])
        if "sklearn_one_row" in str(name):  # its mean is that row
            subject.set_params(include_rows=True)
        again = pickle.loads(pickle.dumps(subject))
    assert not changes(subject, expected)
    assert not changes(again, first_few(expected))


@pytest.mark.parametrize(("version", "name"), list(kept(".recording")))
def test_a_recording_passes_its_model_and_fails_another(version, name, tmp_path):
    recording = write_file(KEPT[version], name, tmp_path)
    make_subject, _ = cases.RECORDED[recording.stem]
    parity.assert_matches(make_subject(), recording)
    with pytest.raises(AssertionError):
        parity.assert_matches(make_subject(method="t"), recording)


@pytest.mark.parametrize("version", KEPT)
def test_the_command_line_scores_with_a_released_model(version, tmp_path):
    def cells(text):
        header, *rows = (line.split(",") for line in text.splitlines())
        return [header, *([row[0], *(float(cell or "nan") for cell in row[1:])] for row in rows)]

    printed = make.scored(write_file(KEPT[version], "command.json", tmp_path), tmp_path)
    assert not list(differences(cells(printed), cells(KEPT[version]["scored"].decode())))


def run_python(arguments, folder):
    """What a new Python prints. It finds modules in `folder` first, and then in the project."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (folder, PROJECT)))}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def unpack_release(version, folder):
    """Put a release's package in a folder."""
    source = folder / "source.tar"
    try:
        command = ["git", "archive", "--output", source, RELEASES[version], "ldastats"]
        subprocess.run(command, cwd=PROJECT, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"needs git, and the project's history back to {RELEASES[version]}")
    for name, data in read_archive(source).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


@pytest.mark.core
@pytest.mark.slow
@pytest.mark.parametrize("version", RELEASES)
def test_pickles_that_hold_other_libraries_objects_keep_their_answers(version, tmp_path):
    unpack_release(version, tmp_path)
    command = ["-m", "tests.formats.make", str(version), "files.tar.xz", "--libraries"]
    assert f"Written by {tmp_path.resolve()}" in run_python(command, tmp_path)
    files = read_archive(tmp_path / "files.tar.xz")
    names = [name for name in files if name.endswith(".pickle")]
    assert len(names) > len(cases.WITH_LIBRARIES)
    for name in names:
        with quiet():
            subject = joblib.load(write_file(files, name, tmp_path))
        assert not changes(subject, expected_of(version, name, files)), name


@pytest.mark.slow
def test_rows_that_were_edited_before_pickling_are_not_scored(tmp_path):
    script = """if True:
        import ldastats, numpy, pathlib, pickle
        x = numpy.random.default_rng(0).normal(size=(600_000, 4))
        results = ldastats.LDA(x[:, 0] > 0, x).fit()
        x[0] = 9
        pathlib.Path("edited").write_bytes(pickle.dumps(results))
    """
    unpack_release(1, tmp_path)
    run_python(["-c", script], tmp_path)
    results = pickle.loads((tmp_path / "edited").read_bytes())
    assert results.predict([[3, 0, 0, 0]], "class").item()
    with pytest.raises(UnavailableError, match="had changed"):
        results.predict()


@pytest.mark.slow
@pytest.mark.parametrize("version", RELEASES)
def test_pickles_open_in_a_process_that_has_imported_nothing(version, tmp_path):
    """One of each kind. ldastats is forgotten before each, since a new Python would be slow."""
    kinds = {name.split("_")[0]: name for name in KEPT[version] if name.endswith(".pickle")}
    for name in kinds.values():
        write_file(KEPT[version], name, tmp_path)
    script = """if True:
        import pathlib, pickle, sys
        for path in sorted(pathlib.Path().glob("*.pickle")):
            for name in [name for name in sys.modules if name.startswith("ldastats")]:
                del sys.modules[name]
            print(path.name, file=sys.stderr)
            print(repr(pickle.loads(path.read_bytes())).encode())
    """
    assert len(run_python(["-c", script], tmp_path).splitlines()) == len(kinds)
