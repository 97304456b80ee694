"""The write-up of a fit in APA's style: methods, results, caveats, tables and figures."""

from ldastats.writeup.report import check_path, write, write_cases
from ldastats.writeup.study import ReportOptions

__all__ = ["ReportOptions", "check_path", "write", "write_cases"]
