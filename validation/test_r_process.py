"""The process that holds R: it starts clean, ends with its parent, and leaves nothing behind."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from validation.rscript import r

pytestmark = pytest.mark.r

START = """
import os, time, warnings
from ldastats import LDA, datasets, parity
from ldastats.parity import cases
from ldastats.parity.r.session import SESSION, r_versions
warnings.simplefilter("ignore")
r_versions()
print(SESSION.pid, flush=True)
"""
# MASS loops for ever on this fit.
HANG = (
    'parity.audit(LDA.from_formula("y ~ .", cases.load("collinear")).fit(method="t"), timeout={})'
)


@pytest.fixture
def launch(tmp_path):
    """Runs a script that has started R, with `tmp_path` as its home and `tmp` for its files."""
    (tmp_path / "tmp").mkdir()
    environment = os.environ | {
        "HOME": str(tmp_path),
        "TMPDIR": str(tmp_path / "tmp"),
        "PYTHONPATH": str(Path(__file__).parents[1]),
    }
    parents = []

    def start(script):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", START + script]
        parents.append(subprocess.Popen(command, cwd=tmp_path, env=environment, **pipes))
        return parents[-1], int(parents[-1].stdout.readline())

    yield start
    for parent in parents:
        with parent:
            parent.kill()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_r_ignores_the_users_profile_and_workspace(launch, tmp_path):
    r('predict <- function(...) stop("masked"); save(predict, file = ".RData")', tmp_path)
    (tmp_path / ".Rprofile").write_text(f'file.create("{tmp_path.as_posix()}/profile ran")\n')
    audit = 'print(parity.audit(LDA.from_formula("Species ~ .", datasets.load("iris")).fit()))'
    parent, _ = launch(audit)
    assert parent.communicate()[0].startswith("PASS")
    assert not (tmp_path / "profile ran").exists()
    assert not list((tmp_path / "tmp").iterdir())


def test_a_timeout_leaves_no_files(launch, tmp_path):
    parent, worker = launch(HANG.format(0.5))
    assert parent.wait() == 0
    assert has_ended(worker)
    assert not list((tmp_path / "tmp").iterdir())


def test_a_busy_r_ends_when_its_parent_is_killed(launch, tmp_path):
    parent, worker = launch(HANG.format(120))
    idle = psutil.Process(worker).cpu_times().user
    assert eventually(lambda: psutil.Process(worker).cpu_times().user > idle + 0.5)
    assert list((tmp_path / "tmp").glob("*/Rtmp*"))
    parent.kill()
    assert eventually(lambda: has_ended(worker))
    assert not list((tmp_path / "tmp").iterdir())


def test_a_forked_copy_has_its_own_r_and_does_not_keep_its_parents_alive(launch):
    script = """
if os.fork() == 0:
    r_versions()
    print(SESSION.pid, flush=True)
    os.read(0, 1)
else:
    os.wait()
"""
    parent, worker = launch(script)
    other_worker = int(parent.stdout.readline())
    assert other_worker != worker and not has_ended(worker)
    parent.kill()
    assert eventually(lambda: has_ended(worker))
    assert not has_ended(other_worker)
    parent.stdin.close()
    assert eventually(lambda: has_ended(other_worker))
