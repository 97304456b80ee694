"""`ldastats doctor`."""

from argparse import Namespace

from ldastats.cli.commands import STATUS_OF_VERDICT, Command


def run(args: Namespace) -> int:
    """Print what works, and how to mend what does not."""
    from ldastats.parity.doctor import examine

    works, lines = examine()
    print("\n".join(lines))
    return STATUS_OF_VERDICT["PASS" if works else "INCOMPLETE"]


COMMAND = Command(
    purpose="check that R works from Python, and say how to mend it",
    usage="",
    examples=("doctor",),
    add_flags=lambda parser: None,
    run=run,
)
