"""The version of ldastats."""

VERSION = "0.3.0"
