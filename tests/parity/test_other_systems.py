"""Finding R, and the doctor's commands, on simulated Windows, macOS and Linux machines."""

import json
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from ldastats.parity import doctor
from ldastats.parity.doctor import Shell, likely_shells
from ldastats.parity.r.installation import Machine, find_r_home, r_environment, r_version

OLD_R, NEW_R = (4, 2, 2), (4, 5, 1)


def program(path, script=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def registry(monkeypatch):
    """Each hive's InstallPath."""
    hives = {}

    def open_key(hive, name):
        if hive not in hives or name != r"Software\R-core\R":
            raise FileNotFoundError(name)
        return nullcontext({"InstallPath": str(hives[hive])})

    winreg = SimpleNamespace(
        HKEY_CURRENT_USER="user",
        HKEY_LOCAL_MACHINE="machine",
        OpenKey=open_key,
        QueryValueEx=lambda key, name: (key[name], 1),
    )
    monkeypatch.setitem(sys.modules, "winreg", winreg)
    return hives


@pytest.fixture
def machine(tmp_path, monkeypatch, registry):
    """Makes a machine with nothing installed, not even rpy2."""
    monkeypatch.setitem(sys.modules, "rpy2", None)

    def make(platform, python="python", **environment):
        environment = {"PATH": str(tmp_path / "path"), **environment}
        return Machine(platform, environment, python, tmp_path / "env", tmp_path)

    return make


@pytest.mark.parametrize(
    ("platform", "home", "inside"),
    [
        ("linux", "env/lib/R", "bin/R"),
        ("win32", "env/Lib/R", "bin/x64/R.exe"),
        ("win32", "Program Files/R/R-4.5.1", "bin/R.exe"),
        ("win32", "Local/Programs/R/R-4.5.1", "bin/x64/R.exe"),
        ("darwin", "Library/Frameworks/R.framework/Resources", "bin/R"),
        ("darwin", "opt/homebrew/opt/r/lib/R", "bin/R"),
        ("darwin", "usr/local/opt/r/lib/R", "bin/R"),
    ],
)
def test_r_is_found_in_its_usual_place(machine, tmp_path, platform, home, inside):
    folders = {"PROGRAMFILES": tmp_path / "Program Files", "LOCALAPPDATA": tmp_path / "Local"}
    computer = machine(platform, **{name: str(folder) for name, folder in folders.items()})
    assert find_r_home(computer) is None
    expected = program(tmp_path / home / inside)
    assert Path(doctor.r_program(computer)).samefile(expected)
    assert Path(r_environment(computer)["R_HOME"]).samefile(tmp_path / home)


def test_the_most_deliberate_choice_of_r_wins(machine, tmp_path, registry, monkeypatch):
    windows = machine("win32", PROGRAMFILES=str(tmp_path))

    def install(name):
        program(tmp_path / name / "bin/R.exe")
        return tmp_path / name

    install("R/R-4.9.0")
    newest = install("R/R-4.10.0")
    registry["user"] = tmp_path / "uninstalled"
    assert find_r_home(windows) == newest
    for hive in ("machine", "user"):
        registry[hive] = install(hive)
        assert find_r_home(windows) == tmp_path / hive
    program(tmp_path / "path/R", f"echo '{install('on path')}'")
    assert find_r_home(windows) == tmp_path / "on path"
    situation = SimpleNamespace(__name__="situation", get_r_home=lambda: str(install("rpy2's")))
    monkeypatch.setitem(sys.modules, "rpy2", SimpleNamespace(situation=situation))
    assert find_r_home(windows) == tmp_path / "rpy2's"
    install("env/lib/R")
    assert find_r_home(windows) == tmp_path / "env/lib/R"
    assert find_r_home(machine("win32", R_HOME="")) == tmp_path / "env/lib/R"
    assert find_r_home(machine("win32", R_HOME="chosen")) == Path("chosen")


def test_windows_finds_the_dlls_of_a_conda_environment_that_is_not_activated(machine, tmp_path):
    program(tmp_path / "env/lib/R/bin/x64/R.exe")
    folders = list(map(Path, r_environment(machine("win32"))["PATH"].split(";")))
    assert folders[0] == tmp_path / "env/lib/R/bin/x64"
    assert tmp_path / "env/Library/bin" in folders
    assert folders[-1] == tmp_path / "path"


def test_the_version_is_read_from_either_stream(machine, tmp_path):
    on_stderr = program(tmp_path / "R.exe", "echo 'R version 4.4.3 (2025-02-28 ucrt)' >&2")
    assert r_version(on_stderr, machine("win32")) == (4, 4, 3)
    assert r_version(tmp_path / "absent", machine("win32")) == ()


def test_windows_gets_a_command_for_each_shell_only_where_they_differ(machine):
    spaced = machine("win32", r"C:\Program Files\Python312\python.exe")
    install = r'"C:\Program Files\Python312\python.exe" -m pip install rpy2 "rpy2-rinterface<3.6.6"'
    assert doctor.advice(OLD_R, None, "", spaced)[1:-1] == [
        "To mend it in PowerShell, run:",
        f"    & {install}",
        "To mend it in Command Prompt, run:",
        f"    {install}",
    ]
    plain = replace(spaced, python=r"C:\venv\Scripts\python.exe")
    assert doctor.advice(NEW_R, None, "", plain)[1:-1] == [
        "To mend it, run:",
        r"    C:\venv\Scripts\python.exe -m pip install rpy2",
    ]
    assert Shell.POWERSHELL.command([r"C:\a$b\python.exe"]) == r'& "C:\a`$b\python.exe"'


@pytest.mark.parametrize(
    ("platform", "environment", "expected"),
    [
        ("darwin", {"SHELL": "/bin/zsh"}, ["unset R_HOME"]),
        ("darwin", {"SHELL": "/opt/homebrew/bin/fish"}, ["set -e R_HOME"]),
        ("linux", {"SHELL": "/bin/tcsh"}, ["unsetenv R_HOME"]),
        ("win32", {}, ["Remove-Item Env:R_HOME", 'set "R_HOME="']),
        ("win32", {"MSYSTEM": "MINGW64"}, ["unset R_HOME"]),
    ],
)
def test_a_wrong_r_home_is_unset_in_the_users_shell(machine, platform, environment, expected):
    computer = machine(platform, R_HOME="nowhere", **environment)
    commands = [doctor.remedy((), None, "", computer, each) for each in likely_shells(computer)]
    assert commands == [[line] for line in expected]


@pytest.mark.parametrize(
    ("platform", "manager", "expected"),
    [
        ("win32", "winget", "winget install RProject.R"),
        ("darwin", "brew", "brew install r"),
        ("linux", "apt-get", "sudo apt-get install r-base-core r-cran-mass"),
        ("linux", "dnf", "sudo dnf install R"),
    ],
)
def test_r_is_installed_with_what_the_machine_has(machine, tmp_path, platform, manager, expected):
    computer = machine(platform)
    assert doctor.advice((), None, "", computer)[1].startswith("Install R from https://")
    program(tmp_path / "path" / manager)
    assert doctor.remedy((), None, "", computer)[0] == expected
    (tmp_path / "env/conda-meta").mkdir(parents=True)
    program(tmp_path / "path/mamba")
    assert doctor.remedy((), None, "", computer)[0].startswith("mamba install -p ")


def test_mass_is_installed_by_the_r_that_was_found(machine, tmp_path):
    home = tmp_path / "R 4.5"
    rscript = program(home / "bin/Rscript.exe")
    windows = machine("win32", R_HOME=str(home))
    code = "install.packages('MASS', repos='https://cloud.r-project.org')"
    commands = doctor.remedy(NEW_R, "3.6.8", "no package called 'MASS'", windows, Shell.CMD)
    assert commands == [f'"{rscript}" -e "{code}"']


def test_a_posix_shell_passes_on_the_words_of_a_command(machine, tmp_path):
    show = f"{sys.executable} -c 'import json, sys; print(json.dumps(sys.argv[1:]))' \"$@\""
    python = program(tmp_path / "Ann's $files" / "python", show)
    (command,) = doctor.remedy(OLD_R, None, "", machine("darwin", str(python)))
    words = json.loads(subprocess.check_output(command, shell=True, cwd=tmp_path))
    assert words == ["-m", "pip", "install", "rpy2", "rpy2-rinterface<3.6.6"]
