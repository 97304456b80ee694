"""PLS-DA, shrunken centroids and the nonparametric rules, against R and against the books."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from ldastats import KNN, PLSDA, KernelDiscriminant, ShrunkenCentroids, parity
from tests.support import close, gaussian, textbook
from validation.rscript import r_table
from validation.targets import by_predict, check_agreement, in_python

pytestmark = pytest.mark.slow
needs = pytest.mark.r_packages("pls", "pamr", "class", "sda", "mlbench", "ISLR2")
READ = 'd <- read.csv("d.csv", stringsAsFactors = TRUE); y <- d$y; x <- as.matrix(d[-1])\n'


def saved(folder, y, x):
    pd.concat([y.rename("y"), x], axis=1).to_csv(folder / "d.csv", index=False)
    return folder


@needs
@pytest.mark.parametrize(("predictors", "scale"), [(6, True), (6, False), (300, True)])
def test_plsda_is_plsr_and_then_mass(predictors, scale, tmp_path):
    y, x = gaussian(p=predictors, apart=0.3)
    res = PLSDA(y, x, prior=[0.5, 0.2, 0.3]).fit(components=3, scale=scale)
    fit = (
        f"fit <- pls::plsr(diag(3)[y, ] ~ x, ncomp = 3, scale = {str(scale).upper()})\ns <- "
        "unclass(fit$scores)"
    )
    tables = "cbind(predict(lda(s, y, prior = c(.5, .2, .3)))$posterior, s)"
    in_r = r_table(tables, READ + fit, saved(tmp_path, y, x)).to_numpy()
    close(res.predict(x), in_r[:, :3], 1e-9)
    scores = res.predict(x, "scores").to_numpy()
    signs = np.sign((scores * in_r[:, 3:]).sum(axis=0))
    close(scores * signs, in_r[:, 3:], 1e-9)
    ss = "colSums(s^2) * colSums(unclass(fit$Yloadings)^2)"
    vip = f"sqrt(ncol(x) * unclass(fit$loading.weights)^2 %*% ({ss}) / sum({ss}))"
    in_r = r_table(
        f"cbind(unclass(fit$loadings), {vip}, rep_len(pls::explvar(fit), ncol(x)))",
        READ + fit,
        tmp_path,
    ).to_numpy()
    close(res.loadings * signs, in_r[:, :3], 1e-9)
    close(res.vip, in_r[:, 3], 1e-9)
    close(100 * res.explained_variance["predictors"], in_r[:3, 4], 1e-9)


@needs
def test_centroids_are_pamrs_at_each_of_its_thresholds(tmp_path):
    y, x = gaussian(p=60, apart=0.3)
    fit = "invisible(capture.output(fit <- pamr::pamr.train(list(x = t(x), y = y))))"
    every = (
        "do.call(rbind, lapply(fit$threshold[c(1, 9, 20)], function(at) "
        'cbind(at, pamr::pamr.predict(fit, t(x), at, type = "posterior"))))'
    )
    in_r = r_table(f"unname({every})", READ + fit, saved(tmp_path, y, x))
    grid = ShrunkenCentroids(y, x).fit().tuning.index.to_numpy()
    close(grid[[0, 8, 19]], in_r["V1"].unique())
    for delta, rows in in_r.groupby("V1"):
        close(ShrunkenCentroids(y, x).fit(delta=delta).predict(x), rows.iloc[:, 1:], 1e-9)


@needs
@pytest.mark.parametrize("model", [PLSDA, ShrunkenCentroids])
def test_the_linear_ones_export_and_pass_a_refit(model, tmp_path):
    y, x = gaussian(p=8, apart=0.5)
    data = x.assign(y=y, f=np.resize(["u", "v", "w"], len(y)), w=x.index % 2 + 1)
    res = model.from_formula("y ~ .", data, prior=[0.5, 0.2, 0.3], freq_weights="w").fit()
    report = parity.audit(res)
    assert report.verdict == "PASS", str(report)
    check_agreement(in_python(res, data, tmp_path), by_predict(res, data), model.__name__)


@needs
def test_neighbours_are_those_of_class_on_whitened_rows(tmp_path):
    (y, x), (_, new) = gaussian((40, 35), apart=0.4), gaussian(seed=3)
    whitener = np.linalg.inv(np.linalg.cholesky(textbook(y, x)[2])).T
    (new @ whitener).to_csv(tmp_path / "new.csv", index=False)
    call = 'found <- class::knn(x, read.csv("new.csv"), y, k = 7, prob = TRUE)'
    in_r = r_table(
        'data.frame(found, share = attr(found, "prob"))',
        READ + call,
        saved(tmp_path, y, x @ whitener),
    )
    res = KNN(y, x).fit(k=7, metric="full")
    assert res.predict(new, "class").tolist() == in_r["found"].tolist()
    # R also lets the eighth row vote where it is within a part in 10,000 of the seventh.
    squares = np.sort(cdist(new @ whitener, x @ whitener, "sqeuclidean"), axis=1)
    clear = squares[:, 7] > squares[:, 6] * (1 + 1e-4)
    assert (~clear).sum() == 1
    close(res.predict(new).max(axis=1)[clear], in_r["share"][clear])


@needs
def test_esl_figure_18_4():
    train, test = (
        r_table(f"data.frame(y = Khan$y{part}, Khan$x{part})", "library(ISLR2)")
        for part in ("train", "test")
    )
    model = ShrunkenCentroids(train.pop("y"), train)
    actual, shrunk = test.pop("y"), model.fit(delta=4.34)
    assert (model.fit(delta=0).predict(test, "class") != actual).sum() == 5
    assert (len(shrunk.selected), (shrunk.predict(test, "class") != actual).sum()) == (43, 0)
    close(
        shrunk.predict(test[:1]),
        [[0.12093859076, 0.01823646402, 0.80294640766, 0.05787853756]],
        1e-9,
    )


def test_esl_table_12_3(reference):
    train, test = (pd.read_csv(reference / f"data/vowel_{part}.csv") for part in ("train", "test"))
    res = KNN.from_formula("y ~ .", train).fit(k=1, metric="identity")
    assert (res.predict(test, "class") != test["y"]).sum() == 202


@needs
def test_where_centroids_and_the_kernel_rule_earn_their_place():
    genes = r_table("data.frame(y = singh2002$y, singh2002$x)", 'data(singh2002, package = "sda")')
    assert ShrunkenCentroids(genes.pop("y"), genes).fit().kfold(10).confusion().error <= 0.12
    pixels = r_table("Satellite", 'data(Satellite, package = "mlbench")')
    assert (
        KernelDiscriminant(pixels.pop("classes"), pixels).fit().kfold(10).confusion().error <= 0.11
    )


@pytest.mark.parametrize("model", [PLSDA, ShrunkenCentroids, KernelDiscriminant, KNN])
def test_on_noise_the_validated_accuracy_is_chance(model):
    fits = (model(*gaussian((30, 30), p=40, apart=0, seed=seed)).fit() for seed in range(20))
    assert 0.45 <= np.mean([res.kfold(5).confusion().accuracy for res in fits]) <= 0.55
