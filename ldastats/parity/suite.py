"""Qualifying an installation: every built-in case against live R, or against its recording."""

import gzip
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ldastats._io.writing import PathLike, replacing
from ldastats.exceptions import UnavailableError
from ldastats.parity import recording as recordings
from ldastats.parity.cases import CASES, Case
from ldastats.parity.in_r import Reference
from ldastats.parity.judgement import ask_r, case_record, controls, judge
from ldastats.parity.report import Report, assemble
from ldastats.parity.session import explain, r_versions
from ldastats.parity.subject import Subject
from ldastats.parity.tolerances import limits

RECORDING = Path(__file__).with_name("data") / "recorded.json.gz"
_SECONDS, _HANG_SECONDS = 60, 2

Progress = Callable[[int, int, str], None]


def live_reference(case: Case, subject: Subject) -> Reference:
    found = ask_r(subject, _HANG_SECONDS if case.hangs else _SECONDS)
    return replace(found, refused=True) if case.hangs and "no answer" in found.problem else found


def shipped() -> recordings.Recording:
    return recordings.loads(gzip.decompress(RECORDING.read_bytes()), "The built-in recording")


def run_suite(*, recorded: bool = False, progress: Progress | None = None) -> Report:
    """Compare this installation with MASS and with high-precision arithmetic on every case.

    Parameters
    ----------
    recorded : bool
        Use the answers of R that ship with the package, so that no R is needed.
    progress : callable, optional
        Called before each case with its number, the number of cases, and its name.
    """
    return run(CASES, recorded, progress)


def run(cases: Sequence[Case], recorded: bool, progress: Progress | None = None) -> Report:
    recording, problem = shipped() if recorded else None, ""
    try:
        versions = recording.versions if recording else r_versions()
    except UnavailableError as error:
        versions, problem = {}, f"{explain(error)} Or use --recorded, which needs no R."
    records = []
    checked: list[dict[str, object]] = []
    for number, case in enumerate(cases, 1):
        if progress:
            progress(number, len(cases), case.name)
        subject = case.subject()
        if recording is None:
            reference = Reference(problem=problem) if problem else live_reference(case, subject)
        elif recording.columns.get(case.name) == subject.data["columns"]:
            reference = recording.references[case.name]
        else:
            reference = Reference(
                problem="The recording was not made from these data: reinstall ldastats."
            )
        bounds = limits(subject.condition)
        judgement = judge(subject, reference, bounds, subject.job, True)
        records.append(
            case_record(subject, reference, judgement) | {"name": case.name, "about": case.about}
        )
        if case.prior == "unequal" and not checked:
            checked = controls(subject, reference, bounds)
    rerun = "ldastats parity --out DIR" + " --recorded" * recorded
    return assemble(
        "recorded suite" if recorded else "suite",
        records,
        checked,
        versions,
        None,
        {"rerun": rerun},
    )


def rewrite_recording(path: PathLike = RECORDING, progress: Progress | None = None) -> None:
    """Record live R's answers to every case."""
    versions, references, columns = r_versions(), {}, {}
    for number, case in enumerate(CASES, 1):
        if progress:
            progress(number, len(CASES), case.name)
        subject = case.subject()
        references[case.name] = live_reference(case, subject)
        columns[case.name] = subject.data["columns"]
    text = recordings.dumps(recordings.Recording(versions, references, columns, {}))
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(text.encode(), mtime=0))
