"""Write the calibration report, on every core. It takes about an hour of one."""

from pathlib import Path

from validation.calibration import report
from validation.calibration.grid import CELLS

FOLDER = Path(__file__).parents[2] / "reports" / "calibration"

if __name__ == "__main__":
    report.write(report.measured(range(len(CELLS)), report.SAMPLES), report.SAMPLES, FOLDER)
