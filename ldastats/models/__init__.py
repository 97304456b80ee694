"""The models, each in one file or folder with its options, its estimator and its results."""

from ldastats._io.read_data import read_data
from ldastats._io.records import moved
from ldastats.models.comparison import compare
from ldastats.models.lda import LDA
from ldastats.models.lda.results import LDAResults
from ldastats.models.least_squares import LeastSquaresClassifier, LeastSquaresResults
from ldastats.models.logit import MultinomialLogit, MultinomialLogitResults
from ldastats.models.nonparametric import (
    KNN,
    KernelDiscriminant,
    KernelDiscriminantResults,
    KNNResults,
)
from ldastats.models.perceptron import Perceptron, PerceptronResults
from ldastats.models.plsda import PLSDA, PLSDAResults
from ldastats.models.qda import QDA
from ldastats.models.qda.results import QDAResults
from ldastats.models.results import Results
from ldastats.models.saving import load
from ldastats.models.shrunken_centroids import ShrunkenCentroids, ShrunkenCentroidsResults

__all__ = [
    "KNN",
    "LDA",
    "PLSDA",
    "QDA",
    "KNNResults",
    "KernelDiscriminant",
    "KernelDiscriminantResults",
    "LDAResults",
    "LeastSquaresClassifier",
    "LeastSquaresResults",
    "MultinomialLogit",
    "MultinomialLogitResults",
    "PLSDAResults",
    "Perceptron",
    "PerceptronResults",
    "QDAResults",
    "Results",
    "ShrunkenCentroids",
    "ShrunkenCentroidsResults",
    "compare",
    "load",
    "read_data",
]

moved.admit_pickles()
