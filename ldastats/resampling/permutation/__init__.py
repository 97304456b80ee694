"""Permutation tests of validated accuracy, Wilks' lambda and the distances between classes."""

from ldastats.resampling.permutation.result import PermutationTest
from ldastats.resampling.permutation.running import permutation_test

__all__ = ["PermutationTest", "permutation_test"]
