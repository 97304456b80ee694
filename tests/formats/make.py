"""Write saved models, pickles and recordings, with their answers, by whichever ldastats is found.

From a folder outside the project, with R, and with the release to be kept first on the path:

    PYTHONPATH=RELEASE:PROJECT python -m tests.formats.make VERSION version_VERSION.tar.xz

With `--libraries` it writes instead, without R, the ordinary pickles that cannot be kept.
"""

import contextlib
import io
import json
import pickle
import subprocess
import sys
import tarfile
import tempfile
import warnings
from pathlib import Path

import joblib

import ldastats
from ldastats import parity
from ldastats.cli import main
from tests.formats import answers, cases, portable


def scored(model, folder):
    """What the command line predicts with a saved model."""
    cases.DATA.to_csv(folder / "data.csv", index=False)
    with contextlib.redirect_stdout(io.StringIO()) as text:
        assert main(["predict", str(model), str(folder / "data.csv")]) == 0
    return text.getvalue()


def _has_version_3():
    return hasattr(ldastats, "KNN")


def _wanted(makers):
    is_sampled = _has_version_3()
    return {
        key: each for key, each in makers.items() if not is_sampled or key in cases.REPRESENTATIVE
    }


def _keep_answers(name, subject, questions):
    given = answers.answers(subject, questions)
    assert given, name
    Path(f"{name}.answers").write_text(json.dumps(given), "utf-8")


def _keep_pickle(name, subject, questions=None, dumps=portable.dumps):
    try:
        Path(f"{name}.pickle").write_bytes(dumps(subject))
    except (AttributeError, TypeError, pickle.PicklingError) as error:
        print(f"{name} cannot be pickled: {error}")
    else:
        _keep_answers(f"{name}.pickle", subject, questions or answers.questions_for(subject))


def _keep_model(name, results, questions):
    results.save(f"{name}.json", **({"include_rows": True} if _has_version_3() else {}))
    loaded = ldastats.load(f"{name}.json", trusted=True, context=cases.CONTEXT)
    _keep_answers(f"{name}.json", loaded, questions)
    with contextlib.suppress(ValueError):
        ldastats.load(f"{name}.json")
        Path(f"{name}.needs_no_trust").touch()


def _save_in_r(code):
    cases.DATA.to_csv("data.csv", index=False)
    script = f"d <- read.csv('data.csv'); d$p <- d$p == 'True'; saveRDS({code}, 'fit.rds')"
    subprocess.run(["Rscript", "-e", script], check=True)
    return "fit.rds"


def _keep_recordings(version):
    _save_in_r(f"MASS::lda({cases.RECORDED_FORMULA}, d)")
    recorded = _wanted(cases.RECORDED if version > 1 else cases.REFITS)
    for name, (make_subject, options) in recorded.items():
        report = parity.record(make_subject(), f"{name}.recording", **options)
        assert report, name
        if name in ("qda", "saved", "function_with_rule"):
            _keep_pickle(f"report_{name}", report)
    if version < 3:
        _keep_pickle("report_suite", parity.run_suite(recorded=True))
    if version > 1:
        wrong = cases.posteriors("mle")
        for name in ("saved", "saved_with_rows"):
            _keep_pickle(
                f"report_failed_{name}", parity.audit(wrong, recording=f"{name}.recording")
            )


def make(version):
    fits, others = dict(cases.MODELS), dict(cases.OTHERS)
    if version > 1:
        fits |= cases.MODELS_SINCE_2
        others |= cases.OTHERS_SINCE_2
    for name, code in cases.R_MODELS.items():
        fits[name] = lambda code=code: parity.read_r_model(_save_in_r(code))
    if version > 2:
        fits = _wanted(fits) | cases.MODELS_SINCE_3
        others = _wanted(others) | cases.OTHERS_SINCE_3
    for name, make_fit in fits.items():
        results = make_fit()
        _keep_pickle(name, results)
        _keep_model(name, results, answers.FIT)
    for name, make_fit in _wanted(cases.FORMULAS).items():
        results = make_fit()
        _keep_pickle(name, results, answers.PREDICTIONS)
        _keep_model(name, results, answers.PREDICTIONS)
    for name, make_other in others.items():
        _keep_pickle(name, make_other())
    _keep_recordings(version)
    # Last, because importing Dask changes how errors are pickled.
    for name in ("lda_dask", "qda_dask", "not_r_dask"):
        _keep_model(name, cases.WITH_LIBRARIES[name](), answers.PREDICTIONS)
    Path("scored").write_text(scored("command.json", Path()))
    Path("fit.rds").unlink()


def make_with_libraries():
    for name, make_subject in cases.WITH_LIBRARIES.items():
        subject = make_subject()
        questions = answers.PREDICTIONS if name.endswith("a_dask") else None
        _keep_pickle(name, subject, questions, dumps=_by_joblib)
    for name in ("used", "evaluation_loo", "stepwise", "sklearn_lda", "sklearn_partial_qda"):
        _keep_pickle(name, cases.OTHERS[name](), dumps=_by_joblib)


def _by_joblib(subject):
    stream = io.BytesIO()
    joblib.dump(subject, stream)
    return stream.getvalue()


def _anonymous(member):
    member.mtime = member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with (
        tarfile.open(sys.argv[2], "w:xz", preset=9) as archive,
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
    ):
        if "--libraries" in sys.argv:
            make_with_libraries()
        else:
            make(int(sys.argv[1]))
        for file in sorted(Path().iterdir()):
            archive.add(file, filter=_anonymous)
    print(f"Written by {ldastats.__file__}")
