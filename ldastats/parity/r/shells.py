"""Writing a command so that it can be pasted into the user's shell."""

import re
import shlex
from collections.abc import Sequence
from enum import Enum
from pathlib import PurePosixPath

from ldastats.parity.r.installation import Machine

_PLAIN_ON_WINDOWS = re.compile(r"[\w.:\\/-]+")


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
