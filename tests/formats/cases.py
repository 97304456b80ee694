"""What is kept from each release. `make.py` runs these under that release, and not under today's.

Kept pickles name the functions in `CONTEXT`, so those must stay here.
"""

import contextlib
import datetime
import decimal
import io
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from formulaic.utils.stateful_transforms import stateful_transform

import ldastats
from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit, Perceptron


def table(count, start=0):
    """Rows made by whole-number arithmetic, so that every machine and version has the same."""
    row = np.arange(start, start + count)

    def noise(prime):
        return (row**3 * prime + row**2 * 31 + row * 7 + prime) % 397

    return pd.DataFrame(
        {
            "y": np.array(["low", "mid", "top"])[row % 3],
            "a": (150 + noise(11) + 80 * (row % 3)) / 100,
            "b": (250 + noise(101) - 30 * (row % 3)) / 100,
            "c": (150 + noise(53) + 60 * (row % 2)) / 100,
            "f": np.array(["u", "v", "w"])[noise(17) % 3],
            "grade": pd.Categorical.from_codes(noise(29) % 3, ["lo", "hi", "best"], ordered=True),
            "k": noise(43) % 3 + 1,
            "p": noise(61) % 2 == 0,
            "q": noise(71) % 3 > 0,
            "mass (kg)": noise(83) / 10,
        },
        index=row,
    )


DATA = table(48)
ROWS = pd.concat([DATA[:6], DATA[6:12].assign(a=lambda rows: (rows["a"] + 4) / 2)])
X = ["a", "b", "c"]


def double(x):
    return 2 * x


def cut(x, at):
    return x > at


@stateful_transform
def from_median(x, _state=None):
    return x - _state.setdefault("median", float(np.median(x)))


@stateful_transform
def hinges(x, _state=None):
    knots = _state.setdefault("knots", np.quantile(x, [0.3, 0.6]))
    return {number: np.maximum(x - knot, 0) for number, knot in enumerate(knots)}


CONTEXT = {
    "double": double,
    "cut": cut,
    "from_median": from_median,
    "hinges": hinges,
    "limit": 4,
    "knots": [3.5, 4.5],
}

AS_IN_R = [
    "scale(a) + center(b) + standardize(c)",
    "scale(a, center=FALSE) + scale(b, scale=FALSE) + scale(c, 3, 2) + scale(k, ddof=0)",
    "standardize(a, rescale=False) + standardize(b, ddof=1)",
    "poly(a, 3) + poly(b) + poly(c, degree=2, raw=TRUE) + poly(k, 2, TRUE)",
    "poly(a, 11)",
    "bs(a, df=5) + bs(b, degree=1, df=2) + bs(c)",
    "bs(a, knots=knots) + bs(b, knots=c(4), degree=2, lower_bound=0, upper_bound=9)",
    "bs(a, 4) + bs(b, df=5, include_intercept=True) + bs(c, df=3, degree=0)",
    "bs(a, df=4, lower_bound=3, upper_bound=5, extrapolation='clip')",
    "bs(a, df=4, lower_bound=3, upper_bound=5, extrapolation='extend')",
    "bs(a, df=4, lower_bound=3, upper_bound=5, extrapolation='zero')",
    "cr(a, df=4) + cc(b, df=3)",
    "cr(a, df=3, constraints='center') + cc(b, df=3, constraints='center')",
    "cr(a, knots=knots) + cc(b, knots=knots, lower_bound=0, upper_bound=9)",
    "cr(a, df=3, lower_bound=3, upper_bound=5)",
    "poly(scale(a), 2) + bs(log(center(b) + 9), df=4) + I(scale(c)^2 * center(c))",
    "scale(poly(a, 2)) + scale(bs(b, df=4)) + center(cr(c, df=3))",
    "f * scale(a) + grade + p",
    "f:a + f:p",
    "C(f, Sum) + C(k, Helmert) + C(grade, Diff)",
    "C(f, contr.SAS) + C(k, Poly) + C(grade, contr.treatment('hi'))",
    "C(f, Treatment(reference='v')) + C(k, contr.helmert(scale=True))",
    "C(f, contr.sum, levels=['w', 'u', 'v']) + C(k, contr.poly(scores=[1, 2, 5]))",
    "relevel(f, 'w') + factor(k) + as.factor(a > 4)",
    "ordered(k) + factor(f, levels=c('w', 'v', 'u')) + relevel(factor(round(a / 3)), ref=2)",
    "log(a) + sqrt(b) + exp(-c) + abs(a - 4) + ceiling(b) + np.log1p(k) + sin(a * np.pi)",
    "I(a^2) + I(-b**2) + I(2^-c) + I(a % 2 * 3) + I(b // 2) + I(a * b % 3) + {a / c}",
    "pmin(a, b) + pmax(a, 4) + np.clip(c, 3, 4) + np.power(b, 2) + np.clip(b, None, 4)",
    "ifelse(a > limit, b, 0) + np.where(f == 'u', 1, c) + ifelse(p, 'yes', 'no')",
    "I((a > 4) & (b > 4)) + I((a > 5) | p) + I(~q) + I((a > 4) * b) + I(p * q)",
    "I(1 * (a > 4) + (b > 4)) + I(p + 0 + q) + I(1 - (c > 4))",
    "pmax(a > 4, b > 4) + abs(c > 4) + sqrt(a > 5)",
    "round(a) + round(b, 0) + np.round(c, 1)",
    "I(grade > 'lo') + I(f != 'v') + I(k == 2)",
    "log(`mass (kg)` + 1) + Q('mass (kg)') + I(a * 1e-3) + I(b * 2**2)",
    "I(f + 'x') + I(a * 2**-1)",
]
NOT_AS_IN_R = [
    "pmin(a, b, c)",
    "pmax(a, b, c) + c",
    "log(a, b)",
    "I((a > 4) + (b > 4))",
    "I(-(a > 4))",
    "exp(a > 4)",
    "round(a, 1)",
    "I(p + q)",
    "I(-p)",
    "I((p + q) * a)",
    "scale(pmin(a, b, c))",
    "I(ifelse(c > 3, a > 4, b > 4) + (a > 3))",
    "I(sqrt(a > 4) * 1000.1)",
]
OWN_PYTHON = [
    "double(a) + cut(b, 4)",
    "from_median(a) + hinges(b) + scale(from_median(double(c)))",
    "a.abs() + np.arctan(b) + I(k.isin([1, 2]))",
    "f.map({'u': 1, 'v': 5, 'w': 2}) + I(poly(a, 2)[:, 1])",
    "I(b * min(limit, 2)) + I(poly(a, 2) @ [1, 2])",
]
RESPONSES = ["I(a > 4) ~ b + c", "factor(k) ~ a + b", "I(a > a.median()) ~ b + c"]
LABELS = {
    "whole": [3, -1, 2**60],
    "real": [0.5, 2.0, -1e-3],
    "logical": [True, False, True],
    "text": ["1", "é", "nan"],
    "dates": [datetime.date(2020, 1, day) for day in (1, 2, 3)],
    "times": list(pd.date_range("2020-01-01", periods=3)),
    "decimals": [decimal.Decimal(text) for text in ("1.0", "2.5", "3")],
    "intervals": list(pd.interval_range(0, 3)),
    "pairs": [("a", 1), ("a", 2), ("b", 1)],
    "bytes": [b"a", b"b", b"c"],
}


def fit(kind=LDA, formula="y ~ a + b + f", data=DATA, model=None, **options):
    return kind.from_formula(formula, data, context=CONTEXT, **(model or {})).fit(**options)


def with_labels(labels):
    return LDA(pd.Series(labels * 16, name="y"), DATA[X]).fit()


def in_chunks(kind):
    parts = [DATA[start : start + 12] for start in range(0, 48, 12)]
    return kind.from_chunks((part["y"], part[[*X, "f"]]) for part in parts).fit()


def in_dask(kind, formula="y ~ a + log(b) + f"):
    import dask.dataframe as dd

    return fit(kind, formula, dd.from_pandas(DATA, npartitions=2))


def by_command(*flags):
    from ldastats.cli import main

    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        data, model = (str(Path(folder, name)) for name in ("data.csv", "model.json"))
        DATA.assign(b=DATA["b"].mask(DATA.index == 5, -99))[["y", *X, "k"]].to_csv(
            data, index=False
        )
        assert main(["fit", data, "--response", "y", "--save", model, *flags]) == 0
        return ldastats.load(model)


def stepwise():
    return LDA.from_formula("y ~ a + b + c + f", DATA).stepwise(enter=0.3, stay=0.3)


TWO = DATA[DATA["y"] != "mid"]
APART = DATA.assign(a=DATA["a"] + 9 * (DATA["y"] == "top"))
MODELS = {
    "lda": fit,
    "lda_two": partial(fit, data=TWO, model={"prior": [0.3, 0.7]}),
    "lda_array": lambda: LDA(DATA["y"].to_numpy(), DATA[X].to_numpy(), prior="equal").fit(),
    "lda_jackknife": partial(fit, cov_type="jackknife", method="mle", baseline="mid"),
    "lda_shrunk": partial(fit, shrinkage=0.3),
    "lda_auto": partial(fit, shrinkage="auto"),
    "lda_t": partial(fit, method="t", nu=4),
    "lda_mve": partial(fit, formula="y ~ a + b", data=DATA[:24], method="mve", seed=1),
    "lda_weights": partial(fit, model={"freq_weights": "k"}),
    "lda_fractions": partial(fit, model={"freq_weights": "c"}),
    "lda_dropped": partial(fit, data=DATA.assign(a=DATA["a"].mask(DATA.index == 20))),
    "lda_subset": partial(fit, model={"subset": DATA.index < 40}),
    "lda_zero_prior": partial(fit, model={"prior": [0.5, 0, 0.5]}),
    "lda_collinear": partial(fit, formula="y ~ a + b + I(a + b) + I(0 * c)"),
    "lda_wide": partial(fit, formula="y ~ a * b * c", data=DATA[:7]),
    "lda_wide_shrunk": partial(fit, formula="y ~ a * b * c", data=DATA[:7], shrinkage=0.5),
    "lda_equal_means": lambda: LDA(list("aabb"), pd.DataFrame({"a": [1, 3, 0, 4]})).fit(),
    "lda_selected": lambda: stepwise().model.fit(),
    "lda_chunks": partial(in_chunks, LDA),
    "qda": partial(fit, QDA),
    "qda_mle": partial(fit, QDA, method="mle", model={"freq_weights": "k", "prior": "equal"}),
    "qda_pooled": partial(fit, QDA, pooling=0.4, shrinkage=0.2),
    "qda_auto": partial(fit, QDA, shrinkage="auto"),
    "qda_t": partial(fit, QDA, "y ~ a + b", method="t"),
    "qda_mve": partial(fit, QDA, "y ~ a + b", method="mve"),
    "qda_constant": partial(fit, QDA, "y ~ a + I(0 * c)"),
    "qda_chunks": partial(in_chunks, QDA),
    "logit": partial(fit, MultinomialLogit, baseline="top"),
    "logit_separated": partial(fit, MultinomialLogit, data=APART),
    "logit_unconverged": partial(fit, MultinomialLogit, maxiter=1),
    "least_squares": partial(fit, LeastSquaresClassifier),
    "least_squares_collinear": partial(fit, LeastSquaresClassifier, "y ~ a + b + I(a + b)"),
    "least_squares_chunks": partial(in_chunks, LeastSquaresClassifier),
    "perceptron": partial(fit, Perceptron, "y ~ a", APART[APART["y"] != "mid"], start=[0, 1]),
    "perceptron_stopped": partial(fit, Perceptron, data=TWO, max_updates=30),
    "command": partial(by_command, "--na", "-99", "--categorical", "k"),
    "command_selected": partial(by_command, "--stepwise", "backward"),
    "command_chunks": partial(by_command, "--model", "qda", "--chunk-rows", "10"),
}
FORMULAS = {
    **{f"labels_{name}": partial(with_labels, labels) for name, labels in LABELS.items()},
    **{f"response_{n}": partial(fit, formula=text) for n, text in enumerate(RESPONSES)},
    **{
        f"{group}_{number}": partial(fit, formula=f"y ~ {terms}")
        for group, formulas in (("as_r", AS_IN_R), ("not_r", NOT_AS_IN_R), ("own", OWN_PYTHON))
        for number, terms in enumerate(formulas)
    },
    "learned_twice": partial(fit, formula="y ~ I(scale(b) * scale(c) + scale(b))"),
}


def estimator(name="LDAClassifier", **options):
    return getattr(ldastats.sklearn, name)(**options)


def partly_fitted(name, count=30, solved=False):
    part = DATA[:count]
    fitted = estimator(name).partial_fit(part[X], part["y"], classes=["low", "mid", "top"])
    if solved:
        fitted.predict(ROWS[X])
    return fitted


def pipeline():
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    steps = StandardScaler(), estimator(n_components=2), estimator("QDAClassifier", pooling=0.2)
    return make_pipeline(*steps).fit(DATA[X], DATA["y"])


def loaded():
    with tempfile.TemporaryDirectory() as folder:
        fit().save(Path(folder, "model.json"))
        return ldastats.load(Path(folder, "model.json"))


def annotated():
    results = fit()
    results.remark = results.model.remark = "checked"
    results.model.formula = "y ~ the lot"
    return results


def used(**options):
    """Results that hold whatever they have cached."""
    results = fit(**options)
    results.summary(full=True)
    assert len(results.model.exog) == len(results.model.endog)
    return results


OTHERS = {
    "used": partial(used, cov_type="jackknife"),
    "used_robust": partial(used, method="t"),
    "used_qda": partial(used, kind=QDA),
    "equation": lambda: fit().equations()[1],
    "unfitted_lda": lambda: LDA.from_formula("y ~ poly(a, 2) + f", DATA, prior="equal"),
    "unfitted_qda": lambda: QDA(DATA["y"], DATA[X], freq_weights=DATA["k"]),
    "unfitted_logit": lambda: MultinomialLogit(DATA["y"], DATA[X]),
    "unfitted_chunks": lambda: in_chunks(QDA).model,
    "loaded": loaded,
    "annotated": annotated,
    "stepwise": stepwise,
    "evaluation": lambda: fit().evaluate(exog=ROWS),
    "evaluation_loo": lambda: fit(data=TWO).loo(),
    "evaluation_kfold": lambda: fit(LeastSquaresClassifier).kfold(3),
    "confusion": lambda: fit(data=TWO).confusion(threshold=0.4, abstain=0.6),
    "summary": lambda: fit().summary(full=True),
    "prediction": lambda: fit(data=TWO).get_prediction(ROWS),
    "sklearn_unfitted": partial(estimator, shrinkage=0.2),
    "sklearn_lda": lambda: estimator(n_components=1).fit(DATA[X], DATA["y"], DATA["k"]),
    "sklearn_qda": lambda: estimator("QDAClassifier").fit(DATA[X], DATA["y"]),
    "sklearn_singular": lambda: estimator("QDAClassifier").fit(DATA[X][:9], DATA["y"][:9]),
    "sklearn_separated": lambda: estimator().fit(DATA[X].assign(c=DATA.index % 3), DATA["y"]),
    "sklearn_partial_lda": partial(partly_fitted, "LDAClassifier"),
    "sklearn_partial_qda": partial(partly_fitted, "QDAClassifier", solved=True),
    "sklearn_one_row": partial(partly_fitted, "LDAClassifier", count=1),
}
# These hold objects of Dask and scikit-learn, so their pickles are made afresh for each test.
WITH_LIBRARIES = {
    "lda_dask": partial(in_dask, LDA),
    "qda_dask": partial(in_dask, QDA),
    "not_r_dask": partial(in_dask, LDA, "y ~ pmin(a, b, c)"),
    "unfitted_dask": lambda: in_dask(LDA).model,
    "sklearn_pipeline": pipeline,
}

R_MODELS = {
    "r_lda": "MASS::lda(y ~ a + log(b) + f + poly(c, 2), d, prior = c(0.2, 0.3, 0.5))",
    "r_lda_transforms": "MASS::lda(y ~ scale(a) + I(b^2) + factor(k) + p, d)",
    "r_qda": "MASS::qda(y ~ a + b, d)",
}


def grouped(kind=LDA, data=DATA, **options):
    return fit(kind, data=data.assign(g=data.index // 6 * 3 + data.index % 3), model=G, **options)


def selected(**rule):
    model = LDA.from_formula("y ~ a + b + c + f", DATA)
    return model.stepwise("forward", f_enter=1, include=["b"], whole_factors=True, **rule)


def without_data():
    results = fit()
    results.remove_data()
    return results


def error():
    try:
        fit(data=DATA.assign(a=DATA.index % 3))
    except ldastats.exceptions.InputError as raised:
        return raised.with_traceback(None)


G = {"groups": "g"}
MODELS_SINCE_2 = {
    "lda_pca": partial(fit, pca=2, pca_scale=True),
    "lda_pca_share": partial(fit, pca=0.9, shrinkage=0.2),
    "lda_pca_wide": partial(fit, formula="y ~ a * b * c", data=DATA[:9], pca=3),
    "lda_tuned": partial(fit, pca=[1, 2, 3], shrinkage=[0.1, 0.5], seed=3),
    "lda_tuned_cv": partial(fit, shrinkage="cv"),
    "lda_groups": grouped,
    "lda_groups_tuned": partial(grouped, pca="cv"),
    "lda_selected_f": lambda: selected(max_steps=2).model.fit(),
    "lda_selected_twice": lambda: selected().model.stepwise("backward", stay=0.01).model.fit(),
    "qda_pca": partial(fit, QDA, pca=2),
    "qda_tuned": partial(fit, QDA, shrinkage=[0.1, 0.5]),
    "qda_wide": partial(fit, QDA, "y ~ a * b * c", DATA[:12], shrinkage=0.5),
    "qda_groups": partial(grouped, QDA),
    "logit_groups": partial(grouped, MultinomialLogit),
    "logit_weights": partial(fit, MultinomialLogit, data=TWO, model={"freq_weights": "k"}),
    "least_squares_groups": partial(grouped, LeastSquaresClassifier),
}
OTHERS_SINCE_2 = {
    "removed_data": without_data,
    "unfitted_groups": lambda: grouped().model,
    "unfitted_selected": lambda: selected().model,
    "stepwise_f": selected,
    "stepwise_groups": lambda: grouped().model.stepwise(enter=0.5, stay=0.5),
    "evaluation_training": lambda: fit(data=TWO, baseline="top").evaluate(),
    "evaluation_weights": lambda: fit(QDA, model={"freq_weights": "k"}).loo(),
    "evaluation_groups": lambda: grouped(data=TWO).loo(),
    "evaluation_selected": lambda: selected().model.fit().loo(),
    "evaluation_repeats": lambda: fit(data=TWO).kfold(3, repeats=2),
    "evaluation_kfold_groups": lambda: grouped(MultinomialLogit, TWO).kfold(3),
    "confusion_costs": lambda: fit().loo().confusion(costs=[[0, 1, 2], [1, 0, 1], [5, 1, 0]]),
    "confusion_groups": lambda: grouped().loo().confusion(),
    "confusion_chunks": lambda: in_chunks(LDA).confusion(DATA["y"], DATA[[*X, "f"]]),
    "cutoff": lambda: fit(data=TWO).loo().cutoff("top", sensitivity=0.8),
    "roc": lambda: fit(data=TWO).loo().roc("top"),
    "calibration": lambda: fit(data=TWO).loo().calibration("top", bins=4),
    "calibration_line": lambda: fit(data=TWO).loo().calibration_line("top"),
    "measures": lambda: grouped(data=TWO).loo().measures("top"),
    "diagnostics": lambda: fit(data=TWO).confusion().diagnostics("top"),
    "comparison": lambda: ldastats.compare([fit(), fit(QDA), fit(MultinomialLogit)], folds=3),
    "permutation": lambda: fit().permutation_test(19),
    "permutation_folds": lambda: fit(QDA, pca=2).permutation_test(5, folds=3),
    "permutation_groups": lambda: grouped().permutation_test(5),
    "bootstrap": lambda: fit(data=TWO).bootstrap(40),
    "bootstrap_selected": lambda: selected().model.fit().bootstrap(40),
    "bootstrap_qda": lambda: grouped(QDA, shrinkage=0.2).bootstrap(40),
    "equation_logit": lambda: fit(MultinomialLogit).equations()[0],
    "equation_discriminant": lambda: fit(data=TWO).equation(digits=3),
    "prediction_logit": lambda: fit(MultinomialLogit).get_prediction(ROWS),
    "summary_groups": lambda: grouped(pca=[1, 2]).summary(),
    "summary_logit": lambda: fit(MultinomialLogit, data=APART).summary(full=True),
    "summary_evaluation": lambda: fit(data=TWO).kfold(3, repeats=2).summary(full=True),
    "summary_header": lambda: fit().summary().tables[0],
    "summary_table": lambda: fit().summary().tables[2],
    "note": lambda: fit(formula="y ~ a + b + I(a + b)").fit_record.fit_notes[0],
    "error": error,
    "sklearn_pca": lambda: estimator(pca=2, prior="equal").fit(DATA[X], DATA["y"]),
    "sklearn_auto": lambda: estimator(shrinkage="auto").fit(DATA[X], DATA["y"]),
    "sklearn_two": lambda: estimator().fit(TWO[X], TWO["y"]),
}

GAPPY = DATA.assign(a=DATA["a"].mask(DATA.index % 9 == 4))


def newer(name, **options):
    return fit(getattr(ldastats, name), **options)


MODELS_SINCE_3 = {
    "plsda": partial(newer, "PLSDA", components=[1, 2]),
    "centroids": partial(newer, "ShrunkenCentroids", delta=1.0),
    "kernel": partial(newer, "KernelDiscriminant", radius=[0.5, 1], metric="full"),
    "neighbours": partial(newer, "KNN", k=3, metric="full", model={"prior": "equal"}),
    "filled": partial(fit, data=GAPPY, model={"missing": "mean"}),
}
OTHERS_SINCE_3 = {
    "sklearn_plsda": lambda: estimator("PLSDAClassifier", components=2).fit(DATA[X], DATA["y"]),
    "sklearn_knn": lambda: estimator("KNNClassifier", k=3).fit(DATA[X], DATA["y"]),
    "cutoff_assured": lambda: fit(data=TWO).kfold(4).cutoff("top", sensitivity=0.5),
}
# From version 3, only so many of the older cases are written again: one for each kind of record.
REPRESENTATIVE = {
    *("lda", "lda_t", "lda_fractions", "lda_selected", "lda_chunks", "lda_groups_tuned", "qda"),
    *("logit", "least_squares", "perceptron", "command", "as_r_15", "as_r_20", "own_1"),
    *("unfitted_lda", "stepwise", "evaluation_repeats", "evaluation_groups", "confusion_costs"),
    *("permutation", "bootstrap", "prediction_logit", "summary_groups", "sklearn_lda"),
    *("lda_weights", "saved", "saved_with_rows", "function_with_rule", *R_MODELS),
}

RECORDED_FORMULA = "y ~ a + log(b) + f"
RULE = {"costs": [[0, 1, 2], [1, 0, 1], [5, 1, 0]]}


def recorded_fit(**options):
    return fit(formula=RECORDED_FORMULA, **options)


def scorer(method="moment"):
    """A port that is a plain function, and gives classes by the production rule."""
    results = recorded_fit(method=method)
    return lambda rows: results.predict(rows, "class", **RULE)


def posteriors(method="moment"):
    return recorded_fit(method=method).predict


# What was recorded, and the arguments of `record`. Another `method` gives a model that must fail.
REFITS = {
    "lda_weights": (partial(fit, model={"freq_weights": "k"}), {}),
    "qda": (partial(fit, QDA), {}),
    "as_r_17": (partial(fit, formula=f"y ~ {AS_IN_R[17]}"), {}),
}
_SAVED = {"r_model": "fit.rds", "exog": DATA[["a", "b", "f", "grade"]]}
RECORDED = REFITS | {
    "refit_pca": (lambda method="moment": fit(pca=2 if method == "moment" else 3), {}),
    "refit_logit": (lambda method="moment": fit(MultinomialLogit, data=DATA[len(method) :]), {}),
    "saved": (recorded_fit, _SAVED),
    "saved_with_rows": (recorded_fit, _SAVED | {"include_rows": True}),
    "function": (posteriors, _SAVED),
    "function_with_rule": (scorer, _SAVED | RULE | {"include_rows": True}),
}
