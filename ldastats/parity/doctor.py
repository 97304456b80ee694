"""Finding out whether R works from Python, and the commands that mend it if not."""

import platform
import re
import shlex
from collections.abc import Sequence
from enum import Enum
from importlib import metadata
from pathlib import PurePosixPath

from ldastats.exceptions import UnavailableError
from ldastats.parity.cases import CASES
from ldastats.parity.r.installation import Machine, find_r_home, program_in, r_version
from ldastats.parity.r.session import r_versions
from ldastats.parity.suite import run

_PLAIN_ON_WINDOWS = re.compile(r"[\w.:\\/-]+")
_CRAN = "https://cloud.r-project.org"
# Later releases of rpy2-rinterface call functions that R gained in 4.5.
_FIRST_R_FOR_CURRENT_RPY2 = (4, 5)
_RPY2_FOR_OLDER_R = ("rpy2", "rpy2-rinterface<3.6.6")
_WITHOUT_R = "Everything but live comparison works without R, as does `ldastats parity --recorded`."


class Shell(Enum):
    """A family of shells that quote alike. The value is its name for the user."""

    POSIX = "a POSIX shell"
    FISH = "fish"
    CSH = "csh"
    POWERSHELL = "PowerShell"
    CMD = "Command Prompt"

    @property
    def is_windows(self) -> bool:
        return self in (Shell.POWERSHELL, Shell.CMD)

    def command(self, words: Sequence[str]) -> str:
        """One line that runs a program with its arguments."""
        if not self.is_windows:
            return shlex.join(words)
        line = " ".join(map(self._quoted_for_windows, words))
        if self is Shell.POWERSHELL and line.startswith('"'):
            return f"& {line}"  # otherwise PowerShell takes the quoted program for a string
        return line

    def _quoted_for_windows(self, word: str) -> str:
        if _PLAIN_ON_WINDOWS.fullmatch(word):
            return word
        if self is Shell.POWERSHELL:
            word = re.sub(r"([`$])", r"`\1", word)
        return f'"{word}"'

    def unset(self, variable: str) -> str:
        """One line that removes an environment variable."""
        lines = {
            Shell.POSIX: f"unset {variable}",
            Shell.FISH: f"set -e {variable}",
            Shell.CSH: f"unsetenv {variable}",
            Shell.POWERSHELL: f"Remove-Item Env:{variable}",
            Shell.CMD: f'set "{variable}="',
        }
        return lines[self]


def likely_shells(machine: Machine) -> list[Shell]:
    """The user's shell, or both of Windows' own, which no variable tells apart reliably."""
    if machine.is_windows:
        in_git_bash = "MSYSTEM" in machine.environment
        return [Shell.POSIX] if in_git_bash else [Shell.POWERSHELL, Shell.CMD]
    name = PurePosixPath(machine.environment.get("SHELL", "sh")).name
    others = {"fish": Shell.FISH, "csh": Shell.CSH, "tcsh": Shell.CSH}
    return [others.get(name, Shell.POSIX)]


def r_program(machine: Machine | None = None, name: str = "R") -> str | None:
    """The program R or Rscript of the installation that the child process would use."""
    home = find_r_home(machine or Machine())
    program = program_in(home, name) if home else None
    return str(program) if program else None


def examine(machine: Machine | None = None) -> tuple[bool, list[str]]:
    """Whether a fit in MASS ran and agreed, and the lines that say what was found."""
    machine = machine or Machine()
    program = r_program(machine)
    version = r_version(program, machine) if program else ()
    rpy2 = _installed_version("rpy2")
    lines = [
        f"Python  {platform.python_version()} at {machine.python}",
        _r_line(program, version, machine),
        _rpy2_line(rpy2),
    ]
    try:
        lines.append(f"MASS    {r_versions()['MASS']}")
    except UnavailableError as error:
        if version and rpy2:
            lines.append(f"Start   failed: {error}")
        return False, [*lines, "", *advice(version, rpy2, str(error), machine), "", _WITHOUT_R]
    report = run(CASES[:2], recorded=False)
    if report.verdict != "PASS":
        return False, [*lines, "", "R starts, but a trial fit did not pass:", str(report)]
    return True, [*lines, "", "R works from Python: a trial fit of iris agrees with MASS."]


def advice(r: tuple[int, ...], rpy2: str | None, error: str, machine: Machine) -> list[str]:
    """The lines that say how to mend a failed start, for each shell that the user may be in."""
    by_shell = {shell: remedy(r, rpy2, error, machine, shell) for shell in likely_shells(machine)}
    commands, *others = by_shell.values()
    lines = ["R does not work from Python."]
    if not commands:
        return [*lines, f"Install R from {_CRAN}, and then run `ldastats doctor` again."]
    if all(other == commands for other in others):
        lines += ["To mend it, run:", *_indented(commands)]
    else:
        for shell, own_commands in by_shell.items():
            lines += [f"To mend it in {shell.value}, run:", *_indented(own_commands)]
    return [*lines, "Then run `ldastats doctor` again."]


def remedy(
    r: tuple[int, ...],
    rpy2: str | None,
    error: str,
    machine: Machine | None = None,
    shell: Shell | None = None,
) -> list[str]:
    """The commands that mend a failed start, given the versions found and the error."""
    machine = machine or Machine()
    shell = shell or likely_shells(machine)[0]
    if not r and machine.environment.get("R_HOME"):
        return [shell.unset("R_HOME")]
    if not r:
        commands = _install_r(machine)
    elif "MASS" in error:  # the error is R's, in any language, and names the package
        commands = [_install_mass(machine, shell)]
    else:
        commands = [_install_rpy2(r, rpy2, machine)]
    return [shell.command(words) for words in commands]


def _install_r(machine: Machine) -> list[list[str]]:
    """Commands for the machine's package manager, or none if it has none that we know."""
    if machine.is_conda:
        return [_conda_install(machine)]
    if machine.is_windows:
        return [["winget", "install", "RProject.R"]] if machine.which("winget") else []
    if machine.is_macos:
        return [["brew", "install", "r"]] if machine.which("brew") else []
    if machine.which("apt-get"):
        apt = ["sudo", "apt-get", "install", "r-base-core", "r-cran-mass"]
        return [apt, _pip_install(machine, *_RPY2_FOR_OLDER_R)]
    if machine.which("dnf"):
        return [["sudo", "dnf", "install", "R"]]
    return []


def _install_mass(machine: Machine, shell: Shell) -> list[str]:
    """The command that installs MASS for the R that was found."""
    if _r_is_from_conda(machine):
        return _conda_install(machine)
    # R takes either quote, so use the one that the shell does not.
    quote = "'" if shell.is_windows else '"'
    # A script cannot ask which mirror to use.
    code = f"install.packages({quote}MASS{quote}, repos={quote}{_CRAN}{quote})"
    return [r_program(machine, "Rscript") or "Rscript", "-e", code]


def _install_rpy2(r: tuple[int, ...], rpy2: str | None, machine: Machine) -> list[str]:
    """The command that installs an rpy2 that suits version `r` of R."""
    if r < _FIRST_R_FOR_CURRENT_RPY2:
        return _pip_install(machine, *_RPY2_FOR_OLDER_R)
    if _r_is_from_conda(machine):
        return _conda_install(machine)
    if rpy2:  # a cached build may be for an R that has since been replaced
        return _pip_install(machine, "--force-reinstall", "--no-cache-dir", "rpy2")
    return _pip_install(machine, "rpy2")


def _r_is_from_conda(machine: Machine) -> bool:
    """Whether the R that was found is in Python's own conda environment."""
    home = find_r_home(machine)
    return machine.is_conda and home is not None and home.is_relative_to(machine.prefix)


def _conda_install(machine: Machine) -> list[str]:
    """The command that puts R, MASS and rpy2 in this environment, activated or not."""
    managers = [name for name in ("conda", "mamba", "micromamba") if machine.which(name)]
    manager = managers[0] if managers else "conda"
    packages = ["r-base", "r-mass", "rpy2"]
    return [manager, "install", "-p", str(machine.prefix), "-c", "conda-forge", *packages]


def _pip_install(machine: Machine, *arguments: str) -> list[str]:
    """The command that installs packages for this very Python."""
    return [machine.python, "-m", "pip", "install", *arguments]


def _installed_version(package: str) -> str | None:
    """The version of a Python package, if it is installed."""
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _r_line(program: str | None, version: tuple[int, ...], machine: Machine) -> str:
    """The line that says which R was found, or why none was."""
    if version:
        return f"R       {'.'.join(map(str, version))} at {program}"
    if program:
        return f"R       at {program} does not run"
    if machine.environment.get("R_HOME"):
        return f"R       not found: R_HOME is {machine.environment['R_HOME']}, which holds no R"
    return "R       not found"


def _rpy2_line(version: str | None) -> str:
    """The line that says which rpy2 was found."""
    if version is None:
        return "rpy2    not installed"
    return f"rpy2    {version} (rpy2-rinterface {_installed_version('rpy2-rinterface')})"


def _indented(commands: list[str]) -> list[str]:
    """Commands set off from the text around them."""
    return [f"    {command}" for command in commands]
