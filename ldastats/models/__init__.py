"""The public models and their results. They hold no mathematics of their own."""

from ldastats._io.records import version1
from ldastats.models.comparison import compare
from ldastats.models.lda import LDA
from ldastats.models.lda_results import LDAResults
from ldastats.models.least_squares import LeastSquaresClassifier, LeastSquaresResults
from ldastats.models.logit import MultinomialLogit, MultinomialLogitResults
from ldastats.models.perceptron import Perceptron, PerceptronResults
from ldastats.models.qda import QDA, QDAResults
from ldastats.models.results import Results
from ldastats.models.saving import load

__all__ = [
    "LDA",
    "QDA",
    "LDAResults",
    "LeastSquaresClassifier",
    "LeastSquaresResults",
    "MultinomialLogit",
    "MultinomialLogitResults",
    "Perceptron",
    "PerceptronResults",
    "QDAResults",
    "Results",
    "compare",
    "load",
]

version1.admit_pickles()
