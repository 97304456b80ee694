"""Fixtures for every test. With LDASTATS_NO_SKIPS set, as in CI, a skip is a failure."""

import os
from functools import cache
from pathlib import Path

import matplotlib
import pytest

from ldastats import LDA, datasets
from ldastats.exceptions import UnavailableError
from ldastats.parity.r.session import r_versions
from validation.rscript import r

matplotlib.use("Agg")


@cache
def _why_no_r():
    try:
        r_versions()
    except UnavailableError as error:
        return f"needs R ({error}); see `ldastats doctor`"
    return None


@cache
def _absent_r_packages(*names):
    quoted = (f'"{name}"' for name in names or ("caret", "recipes", "parsnip", "workflows"))
    wanted = f"c({', '.join(quoted)})"
    return r(f"cat(setdiff({wanted}, .packages(all.available = TRUE)))")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # The longest go first, so that no worker is left with one of them at the end.
    items.sort(key=lambda item: item.path.name != "test_mutants.py")
    for item in items:
        runs_an_audit = item.name.startswith("ldastats.parity.")  # a docstring's example
        if item.get_closest_marker("r") or item.get_closest_marker("r_packages") or runs_an_audit:
            item.add_marker("slow")


def pytest_runtest_setup(item):
    needs_packages = item.get_closest_marker("r_packages")
    if (needs_packages or item.get_closest_marker("r")) and _why_no_r():
        pytest.skip(_why_no_r())
    if needs_packages and _absent_r_packages(*needs_packages.args):
        pytest.skip(f"needs these R packages: {_absent_r_packages(*needs_packages.args)}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("LDASTATS_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"A skip is not allowed here: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def reference():
    """The folder of other people's data sets, which the project does not carry."""
    folder = os.environ.get("LDASTATS_REFERENCE_DATA")
    if not folder:
        pytest.skip("needs the reference data: set LDASTATS_REFERENCE_DATA")
    return Path(folder)


@pytest.fixture
def iris():
    return datasets.load("iris")


@pytest.fixture
def res(iris):
    return LDA.from_formula("Species ~ .", iris).fit()
