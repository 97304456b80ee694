"""The built-in cases: real, generated and awkward data, crossed with MASS's options."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ldastats import datasets
from ldastats._messages import collected_warnings
from ldastats.models import LDA, QDA
from ldastats.parity.engine.sides import Subject
from ldastats.parity.subjects import AuditRequest, subject_of

# Rows of each class, and predictors.
_GENERATED = {
    "two_classes": ((14, 31), 3),
    "one_predictor": ((12, 15, 18), 1),
    "five_classes": ((9, 12, 10, 14, 11), 3),
    "tiny": ((8, 9), 2),
    "tiny_three": ((7, 8, 9), 2),
    "near_collinear": ((20, 25, 15), 4),
    "heavy_tails": ((25, 20, 15), 3),
    "factors": ((30, 25, 35), 3),
}
_FORMULAS = (
    "y ~ x1 + f",
    "y ~ x1 + x2 + rank",
    "y ~ x1 * f",
    "y ~ x2 + x1:f",
    "y ~ f * flag + x1",
    "y ~ log(size) + I(x1^2) + sqrt(size):x2",
    "y ~ poly(x1, 3) + scale(x2)",
    "y ~ x1 + factor(code) + I(x2 > 0)",
    "y ~ gappy + x2 + gappy_f",
    "y ~ (x1 + x2 + x3)^2",
)
# Each stands for a kind of fault in MASS or scikit-learn.
_AWKWARD = {
    "unbalanced": "the baseline of the awkward cases",
    "tiny_units": "a column in units of 1e-5",
    "mixed_units": "a column in units of 1e9",
    "big_offset": "every value offset by 1e8",
    "constant_column": "a constant column",
    "collinear": "one column the sum of two others",
    "separator_combination": "two columns whose difference is the class",
    "far_class": "one class 1e5 away",
    "loo_outlier": "one far row",
    "loo_rare_dummy": "a column that is nonzero in one row",
    "wide": "more predictors than rows",
    "singleton": "a class of one row",
    "equal_means": "classes with equal means",
    "equal_means_rounding": "means that differ only by rounding",
    "mixed_case_labels": "labels that R and Python sort differently",
    "missing_label": "a row with no class",
}


@dataclass(frozen=True)
class Case:
    """`prior` and `predict["prior"]` may be "equal" or "unequal". `hangs` means that MASS does."""

    data: str
    model: str = "lda"
    formula: str = "y ~ ."
    prior: str | None = None
    fit: dict[str, Any] = field(default_factory=dict)
    predict: dict[str, Any] = field(default_factory=dict)
    loo: bool = False
    weighted: bool = False
    hangs: bool = False

    @property
    def name(self) -> str:
        options = {
            "prior": self.prior,
            **self.fit,
            **{f"predict {k}": v for k, v in self.predict.items()},
        }
        words = [f"{key}={value}" for key, value in options.items() if value]
        words += ["leave-one-out"] * self.loo + ["weights"] * self.weighted
        return ", ".join(
            [f"{self.data}: {self.model}", *[self.formula] * (self.formula != "y ~ ."), *words]
        )

    @property
    def about(self) -> str:
        return _AWKWARD.get(self.data, "")

    def subject(self) -> Subject:
        frame = load(self.data)
        k = frame["y"].nunique()
        priors: dict[Any, Any] = {
            None: None,
            "equal": "equal",
            "unequal": np.arange(k, 0, -1) / (k * (k + 1) / 2),
        }
        weights = np.arange(len(frame)) % 3 + 1 if self.weighted else None
        predict = {
            "dimen": None,
            "method": "plug-in",
            **self.predict,
            "prior": priors[self.predict.get("prior")],
        }
        with collected_warnings():  # many cases are meant to be doubtful
            kind = LDA if self.model == "lda" else QDA
            model = kind.from_formula(
                self.formula, frame, prior=priors[self.prior], freq_weights=weights
            )
            request = AuditRequest(**predict, is_refit=True, tables=False, loo=self.loo)
            return subject_of(model.fit(**self.fit), request)


def _generate(name: str) -> pd.DataFrame:
    """NumPy promises never to change this generator; rounding hides the platform's last bits."""
    sizes, p = _GENERATED[name]
    rng = np.random.RandomState(list(_GENERATED).index(name))
    codes = np.repeat(np.arange(len(sizes)), sizes)
    n = len(codes)
    noise = rng.standard_t(3, (n, p)) if name == "heavy_tails" else rng.standard_normal((n, p))
    x = (noise + rng.standard_normal((len(sizes), p))[codes]) @ (
        np.eye(p) + rng.uniform(-0.4, 0.4, (p, p))
    )
    if name == "near_collinear":
        x[:, 3] = x[:, 0] - x[:, 1] + x[:, 3] / 1000
    frame = pd.DataFrame(x.round(6), columns=[f"x{j + 1}" for j in range(p)])
    if name == "factors":
        draw = [(rng.randint(k, size=n) + (rng.rand(n) < 0.2 * codes)) % k for k in (3, 4, 2, 3)]
        frame["f"] = np.array(["north", "South", "east"])[draw[0]]
        frame["rank"] = pd.Categorical.from_codes(
            draw[1], ["low", "mid", "high", "top"], ordered=True
        )
        frame["flag"], frame["code"] = draw[2] == 1, 10 * draw[3]
        frame["size"] = (rng.gamma(3, size=n) + codes).round(3)
        frame["gappy"] = frame["x1"].mask(rng.rand(n) < 0.1)
        frame["gappy_f"] = frame["f"].mask(rng.rand(n) < 0.1)
    return frame.assign(y=np.array(list("abcde"))[codes])


@cache
def load(name: str) -> pd.DataFrame:
    """A case's data, with the class in column `y`."""
    if name in datasets.RESPONSES:
        return datasets.load(name).rename(columns={datasets.RESPONSES[name]: "y"})
    if name in _GENERATED:
        return _generate(name)
    with files(__package__).joinpath("data", f"{name}.csv").open("rb") as file:
        text = pd.read_csv(file, dtype=str)
    # Python's own conversion, since pandas' versions differ in the last bit.
    return text.astype(dict.fromkeys(text.columns.drop("y"), float))


def _cases() -> Iterator[Case]:
    both = ("lda", "qda")
    ordinary: tuple[dict[str, Any], ...] = ({}, {"method": "mle"})
    for data, model, fit, prior in product(
        ("iris", "wine", "two_classes", "five_classes"), both, ordinary, (None, "unequal")
    ):
        yield Case(data, model, prior=prior, fit=fit, loo=True)
    for data, model, prior in product(
        ("breast_cancer", "one_predictor", "near_collinear", "tiny_three"), both, (None, "equal")
    ):
        if (data, model, prior) != ("breast_cancer", "qda", "equal"):
            yield Case(data, model, prior=prior, loo=True)
    for data, dimen, prior in product(("iris", "five_classes"), (1, 2), (None, "unequal")):
        yield Case(data, prior=prior, predict={"dimen": dimen})
    for data, model in product(("iris", "two_classes", "five_classes"), both):
        yield Case(data, model, predict={"prior": "unequal"})
        for method in ("predictive", "debiased"):
            yield Case(data, model, predict={"method": method})
    for model, method in product(both, ("predictive", "debiased")):
        yield Case(
            "five_classes",
            model,
            prior="equal",
            fit={"method": "mle"},
            predict={"method": method, "prior": "unequal"},
        )
        yield Case("qda_unequal", model, predict={"method": method})
    for method in ("predictive", "debiased"):
        yield Case("five_classes", predict={"method": method, "dimen": 1})
        yield Case("collinear", predict={"method": method})
    for data, model, nu in product(("iris", "heavy_tails", "two_classes"), both, (5, 3)):
        yield Case(data, model, prior="unequal" if nu == 3 else None, fit={"method": "t", "nu": nu})
    for data, model, prior in product(("tiny", "tiny_three"), both, (None, "unequal")):
        yield Case(data, model, prior=prior, fit={"method": "mve"})
    for formula, prior in product(_FORMULAS, (None, "unequal")):
        yield Case("factors", formula=formula, prior=prior, loo=prior is None)
    for formula in (_FORMULAS[0], _FORMULAS[6], _FORMULAS[8]):
        yield Case("factors", "qda", formula, loo=True)
    for model in both:
        yield Case("five_classes", model, weighted=True, loo=True)
        yield Case("heavy_tails", model, fit={"method": "t", "nu": 5}, weighted=True)
    for data in _AWKWARD:
        yield Case(data, loo=not data.startswith("equal") and data != "separator_combination")
    for data in (
        "small_units_qda",
        "mixed_units",
        "big_offset",
        "loo_outlier",
        "mixed_case_labels",
        "qda_unequal",
    ):
        yield Case(data, "qda", loo=True)
    yield Case("tie")
    yield Case("wide", prior="unequal", fit={"method": "mle"})
    yield Case("near_collinear", fit={"tol": 0.01})
    yield Case("collinear", fit={"method": "t", "nu": 5}, hangs=True)


CASES = tuple(_cases())
