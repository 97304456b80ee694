"""The version of ldastats."""

VERSION = "0.2.0"
