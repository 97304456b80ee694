"""Write saved models, pickles and recordings, with their answers, by whichever ldastats is found.

From a folder outside the project, with the release to be kept first on the path:

    PYTHONPATH=RELEASE:PROJECT python -m tests.formats.make version_1.tar.xz --with-r

`--few` keeps one model of each kind, which is enough where only the format is new.
"""

import contextlib
import io
import json
import pickle
import shutil
import subprocess
import sys
import tarfile
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

import joblib

import ldastats
from ldastats import parity
from ldastats.cli import main
from tests.formats import answers, cases, interface

FEW = ("lda_jackknife", "lda_shrunk", "lda_selected", "qda_pooled", "logit", "logit_separated")
FEW += ("least_squares", "perceptron", "command", "as_r_15", "own_1", "r_lda", "r_qda")
FEW += ("unfitted_lda", "sklearn_partial_qda")
COMMANDS = [
    "fit {data} --response y --predictors a b f --full --kfold 3 --format json",
    "fit {data} --response y --predictors a b c --stepwise both --format json",
    "fit {data} --formula y~a+b --model qda --full --format json",
    "fit {data} --formula y~a+b --model logit --format json",
    "fit {data} --formula y~a+b --model least-squares --format json",
    "fit {data} --formula p~a+b --model perceptron --max-updates 9 --format json",
]


def libraries():
    """The versions under which a pickle is promised to open."""
    return {name: version(name) for name in ("numpy", "pandas", "scikit-learn", "dask", "joblib")}


def run_command(command, folder):
    """What a command prints."""
    cases.DATA.to_csv(folder / "data.csv", index=False)
    words = [word.format(data=folder / "data.csv", folder=folder) for word in command.split()]
    with contextlib.redirect_stdout(io.StringIO()) as text:
        assert main(words) == 0
    return text.getvalue()


def _write(path, value):
    path.write_text(json.dumps(value), "utf-8")


def _keep_pickle(folder, name, subject, questions):
    try:
        data = pickle.dumps(subject)
    except (AttributeError, TypeError, pickle.PicklingError) as error:
        print(f"{name} cannot be pickled: {error}")
        return
    (folder / f"{name}.pickle").write_bytes(data)
    _write(folder / f"{name}.pickle.answers", answers.answers(subject, questions))
    if name.startswith("sklearn"):
        joblib.dump(subject, folder / f"{name}.joblib")


def _keep_model(folder, name, results, in_full, few):
    questions = [*answers.PREDICTIONS, *(answers.SUMMARIES if in_full else ())]
    of_pickle = [*questions, "it.model.fit().params"]
    if in_full:
        of_pickle += answers.WITH_ARGUMENTS
    if in_full and not few:
        of_pickle += [*answers.members(results), *answers.members(results.model, "it.model")]
    _keep_pickle(folder, name, results, of_pickle)
    path = folder / f"{name}.json"
    results.save(path)
    loaded = ldastats.load(path, trusted=True, context=cases.CONTEXT)
    _write(folder / f"{name}.json.answers", answers.answers(loaded, questions))
    with contextlib.suppress(ValueError):
        ldastats.load(path)
        (folder / f"{name}.needs_no_trust").touch()


def _from_r(folder, code):
    cases.DATA.to_csv(folder / "data.csv", index=False)
    script = f"d <- read.csv('data.csv'); d$p <- d$p == 'True'; saveRDS({code}, 'fit.rds')"
    subprocess.run([shutil.which("Rscript"), "-e", script], cwd=folder, check=True)
    results = parity.read_r_model(folder / "fit.rds")
    (folder / "fit.rds").unlink()
    return results


def _keep_recordings(folder):
    for name in ("lda_weights", "qda", "as_r_17"):
        results = (cases.MODELS | cases.FORMULAS)[name]()
        report = parity.record(results, folder / f"{name}.recording")
    _keep_pickle(folder, "report", report, ["it.verdict", "it.record", "len(it.as_html()) > 999"])


def make(folder, with_r=False, few=False):
    makers = cases.MODELS | cases.FORMULAS | cases.OTHERS
    if with_r:
        makers |= {name: lambda c=code: _from_r(folder, c) for name, code in cases.R_MODELS.items()}
    for name in FEW if few else makers:
        try:
            subject = makers[name]()
        except ValueError as error:  # an older formulaic lacks some transforms
            print(f"{name} cannot be fitted: {error}")
            continue
        if name in cases.OTHERS:
            questions = [*answers.PREDICTIONS, *answers.WITH_ARGUMENTS]
            questions += () if few else answers.members(subject)
            _keep_pickle(folder, name, subject, questions)
        else:
            _keep_model(folder, name, subject, name not in cases.FORMULAS, few)
    _write(folder / "libraries", libraries())
    if few:
        return
    if with_r:
        _keep_recordings(folder)
    printed = {command: json.loads(run_command(command, folder)) for command in COMMANDS}
    _write(folder / "commands", printed)
    (folder / "scored").write_text(run_command("predict {folder}/command.json {data}", folder))
    _write(folder / "interface", {"names": interface.names(), "flags": interface.flags()})


def _anonymous(member):
    member.mtime = member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with (
        tempfile.TemporaryDirectory() as scratch,
        tarfile.open(sys.argv[1], "w:xz", preset=9) as archive,
    ):
        make(Path(scratch), "--with-r" in sys.argv, "--few" in sys.argv)
        for file in sorted(Path(scratch).iterdir()):
            archive.add(file, file.name, filter=_anonymous)
    print(f"Written by {ldastats.__file__}")
