"""Finding out whether R works from Python, and the command that mends it if not."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from ldastats.exceptions import UnavailableError
from ldastats.parity.cases import CASES
from ldastats.parity.session import r_versions
from ldastats.parity.suite import run

_CONDA = "conda install -c conda-forge r-base r-mass rpy2"


def r_program() -> str | None:
    """The R that the child process would use."""
    home = os.environ.get("R_HOME") or Path(sys.prefix, "lib", "R")
    found = shutil.which("R", path=Path(home, "bin"))
    return found if found or "R_HOME" in os.environ else shutil.which("R")


def _r_version(program: str) -> tuple[int, ...]:
    try:
        said = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return ()
    found = re.search(r"R version (\d+)\.(\d+)\.(\d+)", said.stdout + said.stderr)
    return tuple(map(int, found.groups())) if found else ()


def _installed(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def remedy(r: tuple[int, ...], rpy2: str | None, error: str) -> list[str]:
    """The commands that mend a failed start, given the versions found and the error."""
    pip = f"{shlex.quote(sys.executable)} -m pip install"
    conda = Path(sys.prefix, "conda-meta").is_dir()
    # Later releases of rpy2-rinterface call functions that R gained in 4.5.
    older = "rpy2 'rpy2-rinterface<3.6.6'"
    if not r:
        if "R_HOME" in os.environ:
            return ["unset R_HOME    # it names a folder that holds no R"]
        if conda:
            return [_CONDA]
        if shutil.which("apt-get"):
            return ["sudo apt-get install r-base-core r-cran-mass", f"{pip} {older}"]
        return [f"{_CONDA}    # or install R from r-project.org, and run this again"]
    if "MASS" in error:
        return [_CONDA if conda else "Rscript -e 'install.packages(\"MASS\")'"]
    if r < (4, 5):
        return [f"{pip} {older}"]
    return [_CONDA if conda else f"{pip} rpy2" if not rpy2 else f"{pip} --force-reinstall rpy2"]


def examine() -> tuple[bool, list[str]]:
    """Whether a fit in MASS ran and agreed, and the lines that say what was found."""
    program, rpy2 = r_program(), _installed("rpy2")
    r = _r_version(program) if program else ()
    lines = [
        f"Python  {sys.version.split()[0]} at {sys.executable}",
        f"R       {'.'.join(map(str, r))} at {program}" if r else "R       not found",
        f"rpy2    {rpy2} (rpy2-rinterface {_installed('rpy2-rinterface')})"
        if rpy2
        else "rpy2    not installed",
    ]
    try:
        lines.append(f"MASS    {r_versions()['MASS']}")
    except UnavailableError as error:
        lines += [f"Start   failed: {error}"] * bool(r and rpy2)
        commands = [f"    {command}" for command in remedy(r, rpy2, str(error))]
        without = (
            "Everything but live comparison works without R, as does `ldastats parity --recorded`."
        )
        return False, [
            *lines,
            "",
            "R does not work from Python. To mend it, run:",
            *commands,
            "",
            without,
        ]
    report = run(CASES[:2], recorded=False)
    if report.verdict != "PASS":
        return False, [*lines, "", "R starts, but a trial fit did not pass:", str(report)]
    return True, [*lines, "", "R works from Python: a trial fit of iris agrees with MASS."]
