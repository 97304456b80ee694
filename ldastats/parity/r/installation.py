"""Finding R on Linux, macOS and Windows."""

import importlib
import logging
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

_ANSWER_SECONDS = 30
# A program started from the Dock has none of these on its PATH.
_MACOS_HOMES = (
    "Library/Frameworks/R.framework/Resources",
    "opt/homebrew/opt/r/lib/R",
    "usr/local/opt/r/lib/R",
    "opt/local/Library/Frameworks/R.framework/Resources",
)
_CONDA_DLL_FOLDERS = ("Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts")


@dataclass(frozen=True)
class Machine:
    """What decides where R is and how a command is written. The defaults describe this one."""

    platform: str = field(default_factory=lambda: sys.platform)
    environment: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    python: str = field(default_factory=lambda: sys.executable)
    prefix: Path = field(default_factory=lambda: Path(sys.prefix))
    root: Path = Path("/")

    @property
    def is_windows(self) -> bool:
        return self.platform == "win32"

    @property
    def is_macos(self) -> bool:
        return self.platform == "darwin"

    @property
    def is_conda(self) -> bool:
        return (self.prefix / "conda-meta").is_dir()

    def which(self, program: str) -> str | None:
        """Where a program is on the PATH."""
        return shutil.which(program, path=self.environment.get("PATH", os.defpath))


def program_in(home: Path, name: str = "R") -> Path | None:
    """The program R or Rscript of the installation at `home`."""
    for relative in (f"bin/x64/{name}.exe", f"bin/{name}.exe", f"bin/{name}"):
        if os.path.isfile(home / relative):
            return home / relative
    return None


def find_r_home(machine: Machine) -> Path | None:
    """The folder of the R to use. The user's R_HOME is obeyed, even if it holds no R."""
    chosen = machine.environment.get("R_HOME")
    if chosen:
        return Path(chosen)
    for home in _likely_homes(machine):
        if program_in(home):
            return home
    return None


def r_environment(machine: Machine) -> dict[str, str]:
    """The environment variables with which a child process starts the R of `find_r_home`."""
    environment = dict(machine.environment)
    home = find_r_home(machine)
    if home is None:
        return environment
    environment["R_HOME"] = str(home)
    if machine.is_windows:
        # Windows looks for DLLs on the PATH, which neither R's installer nor conda has set,
        # unless the conda environment was activated.
        folders = [home / "bin" / "x64", home / "bin"]
        if home.is_relative_to(machine.prefix):
            folders += [machine.prefix / folder for folder in _CONDA_DLL_FOLDERS]
        environment["PATH"] = ";".join([*map(str, folders), environment.get("PATH", "")])
    return environment


def r_version(program: Path | str, machine: Machine) -> tuple[int, ...]:
    """The version that an R program reports, or nothing if it does not run."""
    reply = _run(program, "--version", r_environment(machine))
    match = re.search(r"R version (\d+)\.(\d+)\.(\d+)", reply)
    return tuple(map(int, match.groups())) if match else ()


def _run(program: Path | str, argument: str, environment: Mapping[str, str]) -> str:
    """All that a program prints, or nothing if it cannot be run."""
    try:
        finished = subprocess.run(
            [program, argument],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,  # R for Windows prints its version there
            env=environment,
            errors="replace",
            timeout=_ANSWER_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return finished.stdout


def _likely_homes(machine: Machine) -> Iterator[Path]:
    """Folders that may hold R, the most deliberate choice first."""
    yield machine.prefix / "lib" / "R"
    yield machine.prefix / "Lib" / "R"  # conda's spelling on Windows
    yield from _home_from_rpy2()
    # The rest also find R before rpy2 is installed, so that the advice is not to install R again.
    on_path = machine.which("R")
    if on_path:
        yield from map(Path, _run(on_path, "RHOME", machine.environment).splitlines())
    if machine.is_windows:
        yield from _homes_in_registry()
        yield from _homes_in_program_folders(machine)
    if machine.is_macos:
        yield from (machine.root / home for home in _MACOS_HOMES)


def _home_from_rpy2() -> list[Path]:
    """The R that rpy2 would choose by itself. Asking does not start R in this process."""
    try:
        from rpy2 import situation
    except ImportError:
        return []
    # Without a handler, logging would print rpy2's complaint that there is no R.
    logger = logging.getLogger(situation.__name__)
    handler = logging.NullHandler()
    logger.addHandler(handler)
    try:
        home = situation.get_r_home()
    finally:
        logger.removeHandler(handler)
    return [Path(home)] if home else []


def _homes_in_registry() -> list[Path]:
    """Where R's installer for Windows says that it put R, for this user and then for all."""
    winreg = importlib.import_module("winreg")
    homes = []
    for hive in (winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE):
        with suppress(OSError), winreg.OpenKey(hive, r"Software\R-core\R") as key:
            homes.append(Path(winreg.QueryValueEx(key, "InstallPath")[0]))
    return homes


def _homes_in_program_folders(machine: Machine) -> list[Path]:
    """The installer's default folders on Windows, the newest version first."""
    homes: list[Path] = []
    for variable, pattern in (("LOCALAPPDATA", "Programs/R/R-*"), ("PROGRAMFILES", "R/R-*")):
        if variable in machine.environment:
            homes += Path(machine.environment[variable]).glob(pattern)
    return sorted(homes, key=_version_in_name, reverse=True)


def _version_in_name(home: Path) -> list[int]:
    """The numbers in a folder name such as R-4.5.1."""
    return [int(number) for number in re.findall(r"\d+", home.name)]
