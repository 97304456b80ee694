"""The version of ldastats."""

VERSION = "0.1.0"
