"""Moving a model from R into Python."""

from ldastats.parity.importing.reader import read_r_model

__all__ = ["read_r_model"]
