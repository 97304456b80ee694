"""The folder that `audit` and `parity` write their report to."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from ldastats.cli.commands import STATUS_OF_VERDICT
from ldastats.cli.output import refuse_overwriting

if TYPE_CHECKING:
    from ldastats.parity import Report


def prepare_folder(folder: str, inputs: Collection[str | None] = ()) -> None:
    """Make the folder first, so that a bad name fails before the slow part."""
    from ldastats.parity.report.document import FILES, check_folder

    refuse_overwriting(inputs, [str(Path(folder, name)) for name in FILES])
    check_folder(folder)
    Path(folder).mkdir(parents=True, exist_ok=True)


def save_report(report: "Report", folder: str) -> int:
    """Save the report, print its verdict, and give the exit status."""
    report.save(folder)
    print(report)
    print(f"The report is {Path(folder, 'report.html')}")
    return STATUS_OF_VERDICT[report.verdict]
