"""Reports: the record of an audit or of the built-in suite, and its rendering."""

from ldastats.parity.report.document import Report

__all__ = ["Report"]
