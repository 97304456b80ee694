"""Validation: replaying a model's whole procedure without the rows that it is to score."""
