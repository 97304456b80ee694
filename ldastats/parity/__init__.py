"""Proof against R: audits of what is deployed, recordings for CI, and the built-in suite."""

from ldastats.parity.auditing import audit
from ldastats.parity.deployed import sql_scorer
from ldastats.parity.elsewhere import search_rows
from ldastats.parity.importing import read_r_model
from ldastats.parity.regression import assert_matches, record
from ldastats.parity.report import Report
from ldastats.parity.suite import run_suite

__all__ = [
    "Report",
    "assert_matches",
    "audit",
    "read_r_model",
    "record",
    "run_suite",
    "search_rows",
    "sql_scorer",
]
