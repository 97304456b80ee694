"""The models, each in one file or folder with its options, its estimator and its results."""

from ldastats._io.read_data import read_data
from ldastats._io.records import moved
from ldastats.models.comparison import compare
from ldastats.models.lda import LDA
from ldastats.models.lda.results import LDAResults
from ldastats.models.least_squares import LeastSquaresClassifier, LeastSquaresResults
from ldastats.models.logit import MultinomialLogit, MultinomialLogitResults
from ldastats.models.perceptron import Perceptron, PerceptronResults
from ldastats.models.qda import QDA
from ldastats.models.qda.results import QDAResults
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
    "read_data",
]

moved.admit_pickles()
