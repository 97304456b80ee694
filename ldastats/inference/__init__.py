"""Statistics about a fitted rule: covariances, tests, diagnostics, decisions and their quality."""
