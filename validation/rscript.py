"""Running a line of R apart from the parity engine, for its data sets and other packages."""

import io
import subprocess

import pandas as pd

from ldastats.parity.doctor import r_program


def r(code, folder=None):
    program = r_program(name="Rscript")
    script = f"options(digits = 17); suppressMessages(library(MASS))\n{code}"
    done = subprocess.run(
        [program, "--no-init-file", "-"],
        input=script,
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def r_table(expression, setup="", folder=None):
    """A data frame or matrix from R, in full precision."""
    show = (
        f"write.csv(format(as.data.frame({expression}), digits = 17, trim = TRUE), row.names = "
        "FALSE)"
    )
    text = r(f"invisible(capture.output({{{setup}}}))\n{show}", folder)
    return pd.read_csv(io.StringIO(text))
