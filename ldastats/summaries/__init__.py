"""A fitted model's summary, built from whichever capabilities it has."""

from ldastats.summaries.summary import keep_totals, summarize

__all__ = ["keep_totals", "summarize"]
