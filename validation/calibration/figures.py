"""Every default interval and test of one sample, beside the truth.

A coefficient's truth is the population's. A validated measure's is that of the fitted rule on new
rows. Nothing here uses the package to measure a rule, only to fit it and to score rows.
"""

import warnings
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit

import ldastats
from ldastats.exceptions import LDAStatsError
from ldastats.fitting import means
from ldastats.resampling.usual import usual_validation
from validation.calibration.grid import real_table

LEVEL = 0.05
POPULATION = 10_000
PERMUTATIONS = 39
RESAMPLES = 199


class Outcome(NamedTuple):
    """Whether an interval covered, or a test rejected, for each of a figure's parts.

    `classical` is the width of the textbook's interval. A figure that is withheld has NaN.
    """

    kind: str
    figure: str
    hits: object
    width: float = np.nan
    classical: float = np.nan


def covered(figure, lower, upper, truth, classical=np.nan):
    lower, upper = np.atleast_1d(lower, upper)
    hits = np.where(np.isnan(lower + upper + truth), np.nan, (lower <= truth) & (truth <= upper))
    return Outcome("interval", figure, hits, np.mean(upper - lower), classical)


def rejected(figure, pvalues, kind="test"):
    pvalues = np.atleast_1d(np.asarray(pvalues, float))
    return Outcome(kind, figure, np.where(np.isnan(pvalues), np.nan, pvalues <= LEVEL))


@cache
def population(cell):
    return cell.draw(np.random.default_rng(1), POPULATION)[:2]


@cache
def true_fit(cell):
    if cell.table:  # the whole table is the population, and copies of it have divisor n
        classes, x = real_table(cell.table)
        return cell.fit(classes, x, weights=np.full(len(x), 1000))
    return cell.fit(*cell.draw(np.random.default_rng(2), 40 * POPULATION)[:2])


def of_coefficients(cell, res, sample):
    limits = res.conf_int().to_numpy()
    truth = true_fit(cell).params.to_numpy().T.ravel()
    is_slope = np.arange(len(truth)) % len(res.params) > 0
    usual = cell.fit(*sample[:2], cov_type="nonrobust").conf_int().to_numpy()
    for name, marks in (("slope", is_slope), ("intercept", ~is_slope)):
        classical = np.diff(usual[marks]).mean() if sample[2] is None else np.nan
        yield covered(name, *limits[marks].T, truth[marks], classical)
    if cell.has_equal_means:
        yield rejected("slope's p", res.pvalues.to_numpy()[1:].ravel())


def of_prediction(cell, res):
    rows = population(cell)[1][:3]
    truth = true_fit(cell).predict(rows).iloc[:, 1].to_numpy()
    limits = res.get_prediction(rows).summary_frame()
    lower, upper = (limits[f"posterior_{end}"].iloc[:, 1].to_numpy() for end in ("lower", "upper"))
    yield covered("a row's posterior", lower, upper, truth)


def true_measures(cell, res):
    """Those of the fitted rule on the population, with the last class as the event."""
    classes, x = population(cell)
    event = cell.classes - 1
    chosen = res.predict(x, "class").to_numpy(int)
    is_event, is_chosen = classes == event, chosen == event
    rights = np.array([np.mean(chosen[classes == code] == code) for code in range(cell.classes)])
    sensitivity, specificity = rights[event], np.mean(~is_chosen[~is_event])
    if res.fit_record.capabilities.scoring.has_posteriors:
        logs = res.predict(x, "log_posterior").to_numpy()
        strength = logs[:, event] - np.logaddexp.reduce(logs[:, :event], axis=1)
    else:
        scores = res.predict(x, "scores").to_numpy()
        strength = scores[:, -1]  # the perceptron has this one alone
        if scores.shape[1] > 1:
            strength = strength - scores[:, :event].max(axis=1)
    ranks = stats.rankdata(strength.round(9))[is_event]
    truth = {
        "accuracy": np.mean(chosen == classes),
        "balanced accuracy": rights.mean(),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": np.mean(is_event[is_chosen]),
        "npv": np.mean(~is_event[~is_chosen]),
        "lr+": sensitivity / (1 - specificity),
        "lr-": (1 - sensitivity) / specificity,
        "auc": (ranks.mean() - (len(ranks) + 1) / 2) / (~is_event).sum(),
    }
    if cell.prior:
        other, own = cell.prior
        truth["accuracy under priors"] = rights @ cell.prior
        truth["ppv under priors"] = 1 / (1 + other / own / truth["lr+"])
        truth["npv under priors"] = 1 / (1 + own / other * truth["lr-"])
    return truth, strength


def true_line(is_event, strength, weights):
    """The population's calibration line, by Newton's method."""
    design = np.column_stack([np.ones(len(strength)), strength])
    line = np.zeros(2)
    for _ in range(12):
        chances = expit(design @ line)
        information = (design.T * weights * chances * (1 - chances)) @ design
        line += np.linalg.lstsq(information, (weights * (is_event - chances)) @ design)[0]
    return line


def of_measures(cell, res, validation, random):
    truth, strength = true_measures(cell, res)
    event = cell.classes - 1
    table = validation.measures(event)
    confusion = validation.confusion()
    right = round(confusion.accuracy * len(validation.predicted))
    exact = stats.binomtest(right, len(validation.predicted)).proportion_ci()
    for name, value in truth.items():
        classical = exact.high - exact.low if name == "accuracy" and not cell.groups else np.nan
        yield covered(f"validated {name}", *table.loc[name, ["lower", "upper"]], value, classical)
    yield Outcome("bias", "validated auc", table.loc["auc", "estimate"] - truth["auc"])
    if cell.has_equal_means and cell.spread == 1:
        lowest = table.loc["balanced accuracy", "lower"]
        yield Outcome("test", "better than chance", np.array([lowest > 1 / cell.classes], float))

    classes, x, groups = cell.sample(random)
    weights = weights_for(cell, random, len(x))
    table = res.evaluate(classes, x, groups=groups, freq_weights=weights).measures(event)
    if "calibration slope" in table.index and np.isfinite(strength).all():
        is_event = population(cell)[0] == event
        line = true_line(is_event, strength, 1.0)
        truth |= {"calibration intercept": line[0], "calibration slope": line[1]}
        if cell.prior:
            shares = np.where(
                is_event, cell.prior[1] / is_event.mean(), cell.prior[0] / (~is_event).mean()
            )
            truth["calibration intercept under priors"] = true_line(is_event, strength, shares)[0]
    for name, value in truth.items():
        if name in table.index:
            yield covered(f"new rows' {name}", *table.loc[name, ["lower", "upper"]], value)


def of_means(res):
    """Where the product doubts the test, it concludes nothing from it."""
    test = res.welch_james
    is_doubted = test.notna().all() and means.doubt_about(res.fit_record, test)
    yield rejected("Welch-James", 1.0 if is_doubted else test["p"])


def of_classical_tests(cell, res):
    tests = {"likelihood ratio": lambda: res.llr_pvalue}
    if cell.model == "LDA":
        tests = {
            "Wilks' lambda": lambda: res.multivariate_tests["p"].iloc[0],
            "Pillai, Hotelling and Roy": lambda: res.multivariate_tests["p"].iloc[1:],
            "dimension": lambda: res.dimension_tests["p"].iloc[0],
            "univariate F": lambda: res.univariate_tests["p"],
            "F-to-remove": lambda: res.removal_tests["p"],
            "some pair, by Holm": lambda: res.pairwise_tests["p_holm"].min(),
        }
    if cell.model == "QDA":
        tests = {}
    if cell.model != "MultinomialLogit" and cell.spread == 1:
        tests["Box's M"] = lambda: res.box_m["p"]
    if cell.model == "LDA" and cell.is_textbook:
        tests["Mardia"] = lambda: res.normality_tests["p"]
        tests["a row as an outlier"] = lambda: res.casewise["p"].iloc[0]
    for name, pvalues in tests.items():
        yield rejected(name, pvalues(), "classical")


def of_typicality(cell, res, random):
    classes, x, _ = cell.draw(random, 50)
    own = (np.arange(len(x)), classes)
    for which, kind in (("rank_typicality", "test"), ("typicality", "classical")):
        with suppress(LDAStatsError):
            rate = np.mean(res.predict(x, which).to_numpy()[own] <= LEVEL)
            yield Outcome(kind, which.replace("_", " "), np.array([rate]))


def of_cutoffs(cell, res, validation):
    classes, x = population(cell)
    posterior = res.predict(x).iloc[:, 1].to_numpy()
    for name, goal in (("cutoff for a sensitivity", {"sensitivity": 0.8}), ("best cutoff", {})):
        cutoff = validation.cutoff(**goal)
        reached = [
            np.mean((posterior > cutoff.posterior)[classes == code] == code) for code in (1, 0)
        ]
        yield covered(
            f"{name}: assured rates", list(cutoff.assured.values()), np.ones(2), np.array(reached)
        )


def of_bootstrap(cell, res, seed):
    bootstrap = res.bootstrap(RESAMPLES, seed=seed)
    whole = true_fit(cell)
    truths = {"params": whole.params.to_numpy().T.ravel()}
    if cell.model == "LDA" and (cell.signal == "strong" or cell.table):  # else no axis is defined
        sign = np.sign(res.scaling.iloc[:, 0] @ whole.scaling.iloc[:, 0])
        truths["scaling"] = sign * whole.scaling.iloc[:, 0].to_numpy()
        loadings = whole.structure().iloc[:, 0]
        truths["structure"] = np.sign(res.structure().iloc[:, 0] @ loadings) * loadings.to_numpy()
    names = {"params": "slope", "scaling": "discriminant coefficient", "structure": "loading"}
    for which, truth in truths.items():
        chosen = slice(1, None) if which == "params" else slice(len(truth))
        limits, plain = (
            bootstrap.conf_int(which=which, method=method).to_numpy()[chosen]
            for method in ("corrected", "percentile")
        )
        yield covered(f"bootstrap {names[which]}", *limits.T, truth[chosen], np.diff(plain).mean())


def of_permutations(res, seed):
    test = res.permutation_test(PERMUTATIONS, seed=seed)
    yield rejected("permutation", test.pvalues.reindex(["accuracy", "wilks"]))
    yield rejected("permutation of some pair", test.pairwise["p_holm"].min())


def of_comparison(cell, res, sample):
    classes, x, _ = sample
    columns = [[0], [1], [2, 3], [0, 3], [1, 2, 3]]
    fits = {str(each): cell.fit(classes, x[:, each]) for each in columns}
    table = ldastats.compare(fits)
    best = list(fits).index(table["winner"].first_valid_index())
    actual, rows = population(cell)
    chosen = list(fits.values())[best].predict(rows[:, columns[best]], "class").to_numpy(int)
    yield Outcome("bias", "the winner's error", table["winner"].max() - np.mean(chosen != actual))


def weights_for(cell, random, rows):
    return 1000 * random.lognormal(0, 0.4, rows) if cell.has_fractional_weights else None


def outcomes(cell, seed, skipped=()):
    """Those of one sample, but for any extras that are `skipped` or that it cannot give."""
    random = np.random.default_rng(seed)
    found = []
    with warnings.catch_warnings(), np.errstate(all="ignore"), suppress(LDAStatsError):
        warnings.simplefilter("ignore")
        sample = cell.sample(random)
        res = cell.fit(*sample, weights_for(cell, random, len(sample[0])))
        validation = usual_validation(res.fit_record)
        has_coefficients = cell.model in ("LDA", "MultinomialLogit") and not cell.step
        parts = {
            "measures": of_measures(cell, res, validation, random),
            "coefficients": of_coefficients(cell, res, sample) if has_coefficients else (),
            "means": of_means(res) if cell.has_equal_means else (),
            "typicality": of_typicality(cell, res, random),
        }
        extras = {
            "prediction": of_prediction(cell, res) if has_coefficients else (),
            "classical": of_classical_tests(cell, res),
            "cutoff": of_cutoffs(cell, res, validation),
            "bootstrap": of_bootstrap(cell, res, int(random.integers(2**31))),
            "permutation": of_permutations(res, int(random.integers(2**31))),
            "compare": of_comparison(cell, res, sample),
        }
        for part in (
            *parts.values(),
            *(extras[name] for name in cell.extras if name not in skipped),
        ):
            with suppress(LDAStatsError):
                found.extend(part)
    return found
