"""Qualifying an installation: every built-in case against live R, or against its recording."""

import gzip
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ldastats._io.writing import PathLike, replacing
from ldastats._messages import collected_warnings
from ldastats._progress import each_with_progress
from ldastats._version import VERSION
from ldastats.exceptions import UnavailableError
from ldastats.parity.cases import CASES, Case
from ldastats.parity.engine.controls import Control
from ldastats.parity.engine.examination import examine
from ldastats.parity.engine.findings import Conditions
from ldastats.parity.engine.fingerprints import of_training_columns
from ldastats.parity.engine.sides import Reference, Subject
from ldastats.parity.engine.tolerances import limits
from ldastats.parity.r.session import explain, r_versions
from ldastats.parity.references import recorded as recordings
from ldastats.parity.references.refit import refit
from ldastats.parity.report import Report
from ldastats.parity.report.assembly import Heading, assemble
from ldastats.parity.report.cases import case_record

RECORDING = Path(__file__).with_name("data") / "recorded.json.gz"
_SECONDS = 60
_SECONDS_IF_IT_HANGS = 2
_CLAIM = (
    "This installation computes correctly: it agrees with MASS and with 50-digit arithmetic on the "
    "built-in cases."
)

Progress = Callable[[int, int, str], None]


def live_reference(case: Case, subject: Subject) -> Reference:
    """MASS's answers to a case. Where it is known to hang, that counts as a refusal."""
    reference = refit(subject, _SECONDS_IF_IT_HANGS if case.hangs else _SECONDS)
    return replace(reference, refused=True) if case.hangs and reference.timed_out else reference


def shipped() -> recordings.Recording:
    """The answers of R that ship with the package."""
    return recordings.loads(gzip.decompress(RECORDING.read_bytes()), "The built-in recording")


def run_suite(*, recorded: bool = False, progress: Progress | None = None) -> Report:
    """Compare this installation with MASS and with high-precision arithmetic on every case.

    Parameters
    ----------
    recorded : bool
        Use the answers of R that ship with the package, so that no R is needed.
    progress : callable, optional
        Called before each case with its number, the number of cases, and its name.

    Returns
    -------
    Report
        Its `verdict` is "PASS", "FAIL" or "INCOMPLETE".

    Notes
    -----
    In R: there is none. The nearest is ``tools::testInstalledPackage("MASS")``.

    Examples
    --------
    >>> run_suite(recorded=True).verdict
    'PASS'
    """
    return run(CASES, recorded, progress)


def _recorded_reference(recording: recordings.Recording, case: Case, subject: Subject) -> Reference:
    if recording.columns.get(case.name) == of_training_columns(subject):
        return recording.references[case.name]
    return Reference(problem="The recording was not made from these data: reinstall ldastats.")


def run(cases: Sequence[Case], recorded: bool, progress: Progress | None = None) -> Report:
    """The report of some of the cases."""
    recording = shipped() if recorded else None
    problem = ""
    try:
        versions = recording.versions if recording else r_versions()
    except UnavailableError as error:
        versions, problem = {}, f"{explain(error)} Or use --recorded, which needs no R."
    conditions = Conditions(probe=False, same_job=True, built_in=True)
    records = []
    controls: list[Control] = []
    for number, case in each_with_progress(list(enumerate(cases, 1)), "Cases"):
        if progress:
            progress(number, len(cases), case.name)
        subject = case.subject()
        if recording is not None:
            reference = _recorded_reference(recording, case, subject)
        else:
            reference = Reference(problem=problem) if problem else live_reference(case, subject)
        with collected_warnings():  # many cases are meant to be doubtful
            examination = examine(subject, reference, conditions)
        records.append(case_record(examination) | {"name": case.name, "about": case.about})
        if case.prior == "unequal" and not controls:
            controls = examination.controls
    heading = Heading("parity", f"ldastats {VERSION}", "MASS", _CLAIM, recorded)
    rerun = "ldastats parity --out DIR --recorded" if recorded else "ldastats parity --out DIR"
    return Report(assemble(heading, records, controls, versions, {}, limits(1)) | {"rerun": rerun})


def rewrite_recording(path: PathLike = RECORDING) -> None:
    """Record live R's answers to every case."""
    references = {}
    columns = {}
    for case in each_with_progress(list(CASES), "Cases"):
        subject = case.subject()
        references[case.name] = live_reference(case, subject)
        columns[case.name] = of_training_columns(subject)
    text = recordings.dumps(recordings.Recording(r_versions(), references, columns))
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(text.encode(), mtime=0))
