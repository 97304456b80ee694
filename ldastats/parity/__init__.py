"""Proof against R: audits of a model, recordings for CI, and the built-in parity suite."""

from ldastats.parity.auditing import assert_matches, audit, record
from ldastats.parity.r_model import read_r_model
from ldastats.parity.report import Report
from ldastats.parity.suite import run_suite

__all__ = ["Report", "assert_matches", "audit", "read_r_model", "record", "run_suite"]
