"""The write-up of a fit in APA's style: methods, results, caveats, tables and figures."""

from ldastats.writeup.report import check_path, write
from ldastats.writeup.study import Request

__all__ = ["Request", "check_path", "write"]
