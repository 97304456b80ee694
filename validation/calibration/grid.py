"""The kinds of data, and the model that is fitted to each."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

import ldastats
from ldastats import datasets

SHAPES = {
    "normal": lambda random, size: random.standard_normal(size),
    "skewed": lambda random, size: (random.lognormal(0, 0.7, size) - 1.2776) / 1.016,
    "heavy-tailed": lambda random, size: random.standard_t(5, size) / np.sqrt(5 / 3),
    "dummies": lambda random, size: random.random(size),
}
# The distance between neighbouring classes.
SIGNALS = {"noise": 0.0, "weak": 0.8, "strong": 2.5, "separating": 4.5}
TABLES = {"breast cancer": ("breast_cancer", "diagnosis", 5), "wine": ("wine", None, 4)}
GROUP_SIZES = {
    "equal": np.full(20, 10),
    "unequal": np.array([4] * 12 + [8] * 3 + [20, 30, 40, 60, 60]),
}


@cache
def real_table(name):
    dataset, response, columns = TABLES[name]
    frame = datasets.load(dataset)
    response = response or frame.select_dtypes(exclude="number").columns[0]
    classes = frame.pop(response).astype("category").cat.codes.to_numpy()
    return classes, frame.to_numpy(float)[:, :columns]


@dataclass(frozen=True)
class Cell:
    """A population, the size of a sample of it, and how that is analysed.

    `mixing` is the share of the second class in each group, or None if a group has one class.
    `extras` names the slower figures that are measured too.
    """

    model: str = "LDA"
    signal: str = "weak"
    rows: int = 100
    shares: tuple = (0.5, 0.5)
    shape: str = "normal"
    spread: float = 1.0
    predictors: int = 4
    table: str = ""
    groups: str = ""
    mixing: float | None = None
    step: str = ""
    prior: tuple | None = None
    has_fractional_weights: bool = False
    extras: tuple = ()

    def __str__(self):
        sizes = "/".join(f"{100 * share:.0f}" for share in self.shares)
        parts = [f"{self.rows} rows of {self.table}"] if self.table else [self.signal]
        if self.groups:
            kind = "of one class" if self.mixing is None else f"{self.mixing:.0%} in one class"
            parts.append(f"20 {self.groups} groups, each {kind}")
        elif not self.table:
            parts.append(f"{self.rows} rows, {sizes}")
        parts += [self.shape] * (self.shape != "normal")
        parts += [f"last class {self.spread:g} times as wide"] * (self.spread != 1)
        parts += [f"{self.predictors} predictors"] * (self.predictors != 4)
        parts += [self.step] * bool(self.step)
        parts += [f"priors {self.prior}"] * bool(self.prior)
        parts += ["fractional weights"] * self.has_fractional_weights
        return ", ".join(parts)

    @property
    def has_equal_means(self):
        return self.signal == "noise" and not self.table

    @property
    def is_textbook(self):
        """Whether the classes are normal with one covariance."""
        return self.shape == "normal" and self.spread == 1 and not self.table

    def draw(self, random, rows=None):
        """Classes, predictors and any groups. Given `rows`, each is from a group of its own."""
        if self.table:
            classes, x = real_table(self.table)
            chosen = random.integers(len(x), size=rows or self.rows)
            return classes[chosen], x[chosen], None
        groups = None
        if self.groups and rows is None:
            groups = np.repeat(np.arange(20), random.permutation(GROUP_SIZES[self.groups]))
        count = (rows or self.rows) if groups is None else len(groups)
        shares = self.shares if self.mixing is None else (1 - self.mixing, self.mixing)
        classes = random.choice(len(shares), count, p=shares)
        if groups is not None and self.mixing is None:
            classes = groups % 2
        x = SHAPES[self.shape](random, (count, self.predictors))
        effects = (
            SIGNALS[self.signal] * classes[:, None] * (np.arange(self.predictors) < 2) / 2**0.5
        )
        if self.shape == "dummies":
            return classes, 1.0 * (x < 0.3 + effects / 4), groups
        x *= np.where(classes == len(shares) - 1, self.spread, 1)[:, None]
        if self.groups:  # each subject has a level of its own, and a difference between classes
            subjects = np.arange(count) if groups is None else groups
            level, difference = random.normal(0, 0.7, (2, subjects.max() + 1, self.predictors))
            x += (
                level[subjects]
                + (self.mixing is not None) * (classes[:, None] - 0.5) * difference[subjects]
            )
        return classes, x + effects, groups

    def sample(self, random):
        """A sample in which every class has enough rows for any model."""
        while True:
            classes, x, groups = self.draw(random)
            is_varied = all(np.ptp(x[classes == code], axis=0).any() for code in set(classes))
            if np.bincount(classes, minlength=self.classes).min() >= 6 and is_varied:
                return classes, x, groups

    @property
    def classes(self):
        return real_table(self.table)[0].max() + 1 if self.table else len(self.shares)

    def fit(self, classes, x, groups=None, weights=None, **options):
        given = {"prior": self.prior} if self.prior else {}
        model = getattr(ldastats, self.model)(
            classes, x, groups=groups, freq_weights=weights, check_totals=False, **given
        )
        if self.step == "stepwise":
            return model.stepwise().model.fit()
        if self.model in TUNED:
            return model.fit(**(TUNED if self.step == "tuned" else FIXED)[self.model])
        if self.model == "Perceptron":  # on noise it never converges
            return model.fit(max_updates=500 if SIGNALS[self.signal] else 20)
        return model.fit(**options, **({"pca": [1, 3, 8]} if self.step == "tuned PCA" else {}))


TUNED = {
    "PLSDA": {"components": [1, 2, 4]},
    "ShrunkenCentroids": {"delta": [0, 1, 2]},
    "KernelDiscriminant": {"radius": [0.5, 1, 2], "metric": "diagonal"},
    "KNN": {"k": [3, 9], "metric": "diagonal"},
}
FIXED = {
    "PLSDA": {"components": 2},
    "ShrunkenCentroids": {"delta": 0.2},
    "KernelDiscriminant": {"radius": 1, "metric": "diagonal"},
    "KNN": {"k": 25, "metric": "diagonal"},
}
UNEQUAL = {"shares": (0.8, 0.2), "spread": 2.0}
THREE = {"shares": (0.5, 0.3, 0.2), "rows": 150}
_LDA = [
    Cell(signal="noise", rows=40, extras=("permutation", "classical")),
    Cell(signal="noise", extras=("bootstrap", "classical", "compare")),
    Cell(signal="noise", rows=500),
    Cell(rows=40, extras=("cutoff",)),
    Cell(extras=("cutoff", "compare", "prediction")),
    Cell(rows=500, extras=("cutoff",)),
    Cell(signal="strong", rows=40),
    Cell(signal="strong", predictors=10, extras=("bootstrap", "cutoff")),
    Cell(signal="noise", **UNEQUAL, extras=("classical",)),
    Cell(signal="noise", rows=40, **UNEQUAL),
    Cell(rows=200, **UNEQUAL, extras=("bootstrap", "prediction")),
    Cell(signal="noise", shape="skewed", extras=("permutation", "classical")),
    Cell(signal="noise", rows=200, shape="skewed", **UNEQUAL),
    Cell(signal="strong", rows=200, shape="skewed", extras=("bootstrap", "cutoff", "prediction")),
    Cell(signal="strong", rows=200, shape="heavy-tailed"),
    Cell(signal="noise", shape="dummies", shares=(0.7, 0.3)),
    Cell(shape="dummies", rows=200),
    Cell(signal="noise", shape="dummies", rows=200, shares=(0.94, 0.06)),
    Cell(signal="noise", shape="skewed", rows=220, shares=(0.9, 0.1)),
    Cell(signal="noise", **THREE, extras=("permutation", "classical")),
    Cell(signal="noise", **THREE, spread=2.0, extras=("classical",)),
    Cell(signal="strong", **THREE, shape="skewed"),
    Cell(table="breast cancer", rows=200, extras=("bootstrap", "cutoff", "prediction")),
    Cell(table="wine", rows=150),
    Cell(rows=200, prior=(0.9, 0.1)),
    Cell(signal="noise", has_fractional_weights=True, extras=("classical",)),
    Cell(rows=200, has_fractional_weights=True),
    Cell(signal="noise", groups="equal", extras=("permutation",)),
    Cell(groups="equal", extras=("bootstrap", "cutoff")),
    Cell(signal="noise", groups="unequal", extras=("permutation",)),
    Cell(signal="strong", groups="unequal"),
    Cell(signal="noise", groups="equal", mixing=0.5, extras=("permutation",)),
    Cell(signal="noise", groups="equal", mixing=0.2, extras=("permutation",)),
    Cell(groups="unequal", mixing=0.5),
    Cell(signal="noise", rows=60, predictors=12, step="stepwise"),
    Cell(rows=100, predictors=12, step="stepwise"),
    Cell(rows=60, predictors=12, step="tuned PCA"),
]
_OTHERS = [
    Cell(signal="noise", rows=60, extras=("permutation", "classical")),
    Cell(rows=200, **UNEQUAL, extras=("cutoff", "prediction")),
    Cell(signal="noise", **UNEQUAL, extras=("classical",)),
    Cell(rows=200, shape="skewed", prior=(0.9, 0.1)),
    Cell(**THREE, shape="heavy-tailed"),
    Cell(table="breast cancer", rows=300),
    Cell(groups="unequal"),
]
_PLAIN = Cell(rows=60, signal="noise", extras=("permutation",))
CELLS = [
    *_LDA,
    *(replace(cell, model="QDA") for cell in _OTHERS),
    *(replace(cell, model="MultinomialLogit", prior=None) for cell in _OTHERS),
    Cell("MultinomialLogit", rows=100, extras=("bootstrap",)),
    replace(_PLAIN, model="LeastSquaresClassifier"),
    replace(_PLAIN, model="Perceptron", predictors=2, rows=40),
    Cell("Perceptron", signal="separating", predictors=2, rows=40),
    *(
        Cell(model, rows=40, predictors=6, **kind)
        for model in TUNED
        for kind in (
            {"signal": "noise", "extras": ("permutation",)},
            {"signal": "strong", "step": "tuned", "prior": (0.72, 0.28), "extras": ("cutoff",)},
        )
    ),
]
