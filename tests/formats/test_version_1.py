"""What release 0.1 stored opens whole, and what was written against it still works."""

import json
import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import joblib
import pytest
from scipy import stats

import ldastats
from ldastats import parity
from ldastats.exceptions import DataWarning, InputError, UnavailableError
from tests.formats import cases, interface, make
from tests.formats.answers import changes, differences
from tests.formats.archives import HERE, read_archive, write_file
from tests.support import close, quiet

RELEASE = "04ba0d3"
PROJECT = HERE.parents[1]
KEPT = read_archive(HERE / "version_1.tar.xz")
MODELS = [name.removesuffix(".json") for name in KEPT if name.endswith(".json")]


# Answers that the release had wrong, by how their questions begin.
NO_TESTS = ("canonical_corr", "dimension_tests", "multivariate_t", "pairwise_t", "removal_tests")
CORRECTED = {
    # With more predictors than degrees of freedom there are no multivariate tests.
    "lda_wide": ("it.summary(full=True)", *(f"it.{name}" for name in NO_TESTS)),
    # A transform that stood twice in one variable learned again from the new rows.
    "learned_twice": ("it.predict(rows", "it.predict(ROWS"),
}
VALIDATION = "Leave-one-out"  # after selection, it now selects again without each row


def expected_of(files, name):
    answers = json.loads(files[f"{name}.answers"])
    corrected = CORRECTED.get(name.partition(".")[0], ())
    expected = {key: answer for key, answer in answers.items() if not key.startswith(corrected)}
    assert expected
    return expected


def without_validation(answer):
    """The titles of leave-one-out tables remain, without their numbers."""
    if not isinstance(answer, dict):
        return answer
    return {
        key: {} if key.startswith(VALIDATION) else without_validation(item)
        for key, item in answer.items()
        if not key.startswith(("it.kfold", "it.loo"))
    }


def opened(path):
    return ldastats.load(path, trusted=True, context=cases.CONTEXT)


def meaning_warnings(path):
    """The warnings of a meaning that is not R's, from loading a model and predicting with it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        opened(path).predict(
            cases.DATA[cases.X] if path.stem == "lda_array" else cases.DATA, "class"
        )
    return [each for each in caught if "not R's" in str(each.message)]


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_keeps_its_numbers_also_when_saved_again(name, tmp_path):
    old = write_file(KEPT, f"{name}.json", tmp_path)
    again = old.with_suffix(".again")
    with quiet():
        opened(old).save(again)
    assert json.loads(again.read_text())["version"] == 2
    for path in (old, again):
        with quiet():
            assert not changes(opened(path), expected_of(KEPT, f"{name}.json"))
            if f"{name}.needs_no_trust" in KEPT:
                ldastats.load(path)
            elif name.startswith("own"):
                with pytest.raises(InputError, match="trusted=True"):
                    ldastats.load(path)
        given = {each.category for each in meaning_warnings(path)}
        assert given == ({DataWarning} if name.startswith("not_r") else set())


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A folder that holds the released package."""
    folder = tmp_path_factory.mktemp("release")
    source = folder / "source.tar"
    try:
        command = ["git", "archive", "--output", source, RELEASE, "ldastats"]
        subprocess.run(command, cwd=PROJECT, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"needs git, and the project's history back to {RELEASE}")
    for name, data in read_archive(source).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture(scope="module")
def made_here(release):
    """The release's files, written under this environment's libraries."""
    printed = run_python(["-m", "tests.formats.make", "files.tar.xz"], release)
    assert f"Written by {release.resolve()}" in printed
    return read_archive(release / "files.tar.xz")


def run_python(arguments, folder):
    """What a new Python prints. It finds modules in `folder` first, and then in the project."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (folder, PROJECT)))}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def changes_in_pickles(files, folder):
    found = {}
    for name in files:
        if not name.endswith((".pickle", ".joblib")):
            continue
        expected = expected_of(files, Path(name).with_suffix(".pickle").name)
        try:
            with quiet():
                subject = joblib.load(write_file(files, name, folder))
                found[name] = changes(subject, expected)
                first_few = dict(list(expected.items())[:8])
                found[f"{name}, again"] = changes(pickle.loads(pickle.dumps(subject)), first_few)
        except Exception as error:
            found[name] = [repr(error)]
    return {name: listed for name, listed in found.items() if listed}


def test_pickles_give_the_same_answers(made_here, tmp_path):
    pickled = {name.removesuffix(".pickle") for name in made_here}
    assert pickled >= {*cases.MODELS, *cases.OTHERS}
    assert not changes_in_pickles(made_here, tmp_path)


def test_the_kept_pickles_give_the_same_answers(tmp_path):
    """Under other libraries, only those that hold nothing of NumPy's or pandas' are promised."""
    files = KEPT
    if json.loads(KEPT["libraries"]) != make.libraries():
        files = {name: data for name, data in KEPT.items() if name.startswith("report.")}
    assert not changes_in_pickles(files, tmp_path)


def test_rows_that_were_edited_before_pickling_are_not_scored(release):
    script = """if True:
        import ldastats, numpy, pathlib, pickle
        x = numpy.random.default_rng(0).normal(size=(600_000, 4))
        results = ldastats.LDA(x[:, 0] > 0, x).fit()
        x[0] = 9
        pathlib.Path("edited").write_bytes(pickle.dumps(results))
    """
    run_python(["-c", script], release)
    results = pickle.loads((release / "edited").read_bytes())
    assert results.predict([[3, 0, 0, 0]], "class").item()
    with pytest.raises(UnavailableError, match="had changed"):
        results.predict()


def test_pickles_open_in_a_process_that_has_imported_nothing(made_here, tmp_path):
    """ldastats is forgotten before each, since starting Python anew for each would be slow."""
    for name in ("lda_dask", "qda", "logit", "least_squares", "perceptron", *cases.OTHERS):
        write_file(made_here, f"{name}.pickle", tmp_path)
    script = """if True:
        import pathlib, pickle, sys
        for path in sorted(pathlib.Path().glob("*.pickle")):
            for name in [name for name in sys.modules if name.startswith("ldastats")]:
                del sys.modules[name]
            print(path.name, file=sys.stderr)
            print(repr(pickle.loads(path.read_bytes())).encode())
    """
    assert len(run_python(["-c", script], tmp_path).splitlines()) == 5 + len(cases.OTHERS)


@pytest.mark.parametrize("name", cases.MODELS)
def test_a_new_fit_has_the_attributes_titles_and_numbers_of_the_release(name, made_here):
    with quiet():
        results = cases.MODELS[name]()
    expected = expected_of(made_here, f"{name}.pickle")
    assert not changes(results, without_validation(expected) if "selected" in name else expected)


@pytest.mark.parametrize("name", cases.OTHERS)
def test_other_new_objects_answer_as_those_of_the_release(name, made_here):
    with quiet():
        subject = cases.OTHERS[name]()
    assert not changes(subject, expected_of(made_here, f"{name}.pickle"))


@pytest.mark.parametrize("name", cases.FORMULAS)
def test_a_formula_that_fitted_still_fits(name):
    with quiet():
        assert cases.FORMULAS[name]().nobs == len(cases.DATA)


def test_what_could_be_set_on_a_model_still_can():
    results = cases.fit()
    results.model.endog = results.model.exog = results.model.formula = None
    assert results.model.formula is None
    assert results.predict().equals(cases.fit().predict())


def test_use_t_can_be_overruled_as_in_statsmodels():
    results = cases.fit()
    results.use_t = False
    results = pickle.loads(pickle.dumps(results))
    close(results.pvalues, 2 * stats.norm.sf(abs(results.tvalues)))
    close(results.summary().frames["Log-odds of mid against low"]["P>|z|"], results.pvalues["mid"])
    logit = cases.fit(ldastats.MultinomialLogit)
    logit.use_t = True
    close(logit.pvalues, 2 * stats.t.sf(abs(logit.tvalues), logit.df_resid))


def test_the_released_names_signatures_and_flags_remain():
    now = {"names": interface.names(), "flags": interface.flags()}
    released = json.loads(KEPT["interface"])
    # True and False mean what they did. The default now standardises where units differ widely.
    released["names"]["ldastats.plots.coefficients"]["standardized"]["default"] = "None"
    assert not list(differences(now, released))


@pytest.mark.parametrize("command", make.COMMANDS)
def test_the_command_line_prints_the_released_json(command, tmp_path):
    expected = json.loads(KEPT["commands"])[command]
    with quiet():
        printed = json.loads(make.run_command(command, tmp_path))
    assert printed.keys() >= expected.keys()
    del expected["notes"]  # their wording is no part of the promise
    if "--stepwise" in command:
        expected = without_validation(expected)
    assert not list(differences(printed, expected))


def test_the_command_line_scores_with_a_released_model(tmp_path):
    def cells(text):
        rows = [line.split(",") for line in text.splitlines()]
        return [
            rows[0],
            *([row[0], *(float(cell or "nan") for cell in row[1:])] for row in rows[1:]),
        ]

    write_file(KEPT, "command.json", tmp_path)
    printed = make.run_command("predict {folder}/command.json {data}", tmp_path)
    assert not list(differences(cells(printed), cells(KEPT["scored"].decode())))


@pytest.mark.parametrize("name", ["lda_weights", "qda", "as_r_17"])
def test_a_recording_passes_its_model_and_fails_another(name, tmp_path):
    recording = write_file(KEPT, f"{name}.recording", tmp_path)
    results = (cases.MODELS | cases.FORMULAS)[name]()
    parity.assert_matches(results, recording)
    with pytest.raises(AssertionError):
        parity.assert_matches(results.model.fit(method="t"), recording)
