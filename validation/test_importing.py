"""Models read from R predict what R predicts from the same file."""

import numpy as np
import pandas as pd
import pytest

import ldastats
from ldastats import parity
from ldastats.exceptions import InputError
from ldastats.parity.importing import without_r
from tests.support import close
from validation.rscript import r

pytestmark = pytest.mark.r

PUBLIC_MODELS = [
    *("caret", "caret_scaled", "caret_pca", "caret_boxcox"),
    *("parsnip", "workflow", "mlr3"),
]

DATA = """
library(MASS); library(splines); set.seed(1)
make <- function(n) {
  k <- rep(1:3, length.out = n)
  data.frame(y = factor(c("a", "b", "c")[k]), u = exp(rnorm(n, k / 3, 0.5)), v = rnorm(n, k / 2),
             w = 100 + 20 * rnorm(n) + 5 * k, f = factor(sample(c("p", "q", "r"), n, TRUE)),
             flag = runif(n) < 0.4)
}
d <- make(150); new <- make(40); new$w[1] <- 400
X <- as.matrix(d[2:4]); newX <- as.matrix(new[2:4])
write.csv(d, "train.csv", row.names = FALSE)
exact <- function(x) {
  digits <- function(column) if (is.double(column)) sprintf("%.17g", column) else column
  data.frame(lapply(as.data.frame(x), digits))
}
write.csv(exact(new), "new.csv", row.names = FALSE)
keep <- function(name, object, posterior) {
  if (!is.null(object)) saveRDS(object, paste0(name, ".rds"))
  write.csv(exact(posterior), paste0(name, ".csv"), row.names = FALSE)
}
"""

# Each is R code that leaves the `object` to save, or saves it, and R's own `posterior`.
OWN = "object <- fit; posterior <- predict(fit, new)$posterior"
AS_PLAIN = "object <- fit; posterior <- predict(lda(y ~ u + v + w, d), new)$posterior"
ON_COMPONENTS = "posterior <- predict(fit, as.data.frame(predict(pca, newX))[{}])$posterior"
BARE = {
    "list": "fit <- qda(y ~ ., d); object <- list(model = fit, auc = 0.9, rows = d); "
    "posterior <- predict(fit, new)$posterior",
    "workspace": "cap <- 120; fit <- lda(y ~ u + pmin(w, cap), d); object <- NULL; "
    "save(fit, cap, d, file = 'workspace.rds'); posterior <- predict(fit, new)$posterior",
    "dollar_response": f"fit <- lda(d$y ~ ., data = d); {OWN}",
    "dollars": f"fit <- lda(d$y ~ d$u + d[['v']] + d[, 'w']); {AS_PLAIN}",
    "indexed_response": f"fit <- lda(d[, 1] ~ ., d[2:4]); {AS_PLAIN}",
    "matrix_term": f"fit <- lda(d$y ~ X); {AS_PLAIN}",
    "as_matrix": f"fit <- lda(d$y ~ as.matrix(d[, 2:4])); {AS_PLAIN}",
    "cbind": f"fit <- lda(y ~ cbind(u, v) * flag, d); {OWN}",
    "matrix": f"fit <- lda(X, d$y); {AS_PLAIN}",
    "splines": f"fit <- lda(y ~ splines::ns(v, 3) + cut(w, c(-Inf, 100, 120, Inf)), d); {OWN}",
    "learned": f"fit <- qda(y ~ poly(v, 2) + scale(w) + log(u) + f, d); {OWN}",
    "prcomp": "pca <- prcomp(X, scale. = TRUE); fit <- lda(pca$x[, 1:2], d$y); "
    f"object <- list(pca = pca, lda = fit); {ON_COMPONENTS.format('1:2')}",
    "prcomp_whole": "pca <- prcomp(X); fit <- qda(y ~ ., data.frame(y = d$y, pca$x)); "
    f"object <- list(pca = pca, lda = fit); {ON_COMPONENTS.format('1:3')}",
    "princomp": "pca <- princomp(X, cor = TRUE); "
    "fit <- qda(y ~ Comp.1 * Comp.2, data.frame(y = d$y, pca$scores)); "
    f"object <- list(pca, fit); {ON_COMPONENTS.format('1:2')}",
}

CARET = {
    "centre": 'y ~ ., d, "qda", preProcess = c("center", "scale")',
    "few_components": 'y ~ ., d, "qda", preProcess = c("BoxCox", "pca"), '
    "trControl = trainControl('none', preProcOptions = list(pcaComp = 3))",
    "truth_in_components": 'y ~ u + v + flag + cut(w, c(0, 110, 999)), d, "lda", '
    "preProcess = 'pca', trControl = trainControl('none', preProcOptions = list(pcaComp = 2))",
    "range": 'y ~ log(u) + v * f + poly(w, 2), d, "lda", preProcess = c("range", "nzv")',
    "yeo_johnson": 'd[2:4], d$y, "lda", preProcess = c("YeoJohnson", "center")',
    "yeo_johnson_of_a_formula": 'y ~ u + v, d, "lda", preProcess = "YeoJohnson"',
    "sum_contrasts": 'y ~ u + f, d, "lda", contrasts = list(f = "contr.sum"), preProcess = "scale"',
    "powers": "base |> step_BoxCox(u) |> step_YeoJohnson(v) |> step_sqrt(w) |> step_dummy(f)",
    "logs": "base |> step_log(u, base = 10, offset = 1) |> step_center(w) |> "
    "step_log(w, signed = TRUE) |> step_scale(v, factor = 2) |> step_rm(f)",
    "clipped": "base |> step_dummy(f) |> step_range(all_predictors(), min = -1) |> "
    "step_zv(all_predictors())",
    "recipe_components": "base |> step_dummy(f, one_hot = TRUE) |> step_normalize(u) |> "
    "step_pca(u, v, f_p, f_q, f_r, num_comp = 3, options = list(center = TRUE, scale. = TRUE))",
}
REFUSED = {
    "spatialSign": 'y ~ u + v + w, d, "lda", preProcess = "spatialSign"',
    "step_ns": "base |> step_ns(v) |> step_dummy(f)",
}

# discrim is not on conda-forge, so parsnip is told of MASS's lda as a model of its own.
WORKFLOWS = {
    "formula": "add_formula(y ~ log(u) + v * f + poly(w, 2))",
    "variables": "add_variables(y, c(u, v, f))",
    "factor_kept": "add_recipe(base |> step_normalize(all_numeric_predictors()))",
}
ENGINE = """
library(parsnip); library(workflows)
set_new_model("linear"); set_model_mode("linear", "classification")
set_model_engine("linear", "classification", "MASS")
set_fit("linear", "classification", "MASS", list(interface = "formula",
        protect = c("formula", "data"), func = c(pkg = "MASS", fun = "lda"), defaults = list()))
set_encoding("linear", "classification", "MASS", list(predictor_indicators = "traditional",
             compute_intercept = TRUE, remove_intercept = TRUE, allow_sparse_x = FALSE))
spec <- new_model_spec("linear", list(), NULL, "classification", NULL,
                       method = NULL, engine = "MASS")
"""


def trained(arguments):
    if arguments.startswith("base"):
        arguments += ', d, "lda"'
    control = "" if "trControl" in arguments else ", trControl = trainControl('none')"
    pieces = arguments.replace('"lda', 'method = "lda').replace('"qda', 'method = "qda')
    return f"train({pieces}{control})"


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    lines = [f"{code}; keep('{name}', object, posterior)" for name, code in BARE.items()]
    r("\n".join([DATA, *lines]), folder)
    return folder


@pytest.fixture(scope="module")
def wrapped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrapped")
    lines = [DATA, "library(caret); library(recipes); base <- recipe(y ~ u + v + w + f, d)"]
    for name, arguments in (CARET | REFUSED).items():
        lines.append(f"m <- {trained(arguments)}; keep('{name}', m, predict(m, new, 'prob'))")
    lines.append("m <- " + trained('y ~ u + v, d, "lda", preProcess = "BoxCox"'))
    lines.append(
        "powers <- seq(-2, 2, by = 0.1); for (i in 18:34) { m$preProcess$bc$u$lambda <- powers[i]; "
        "keep(paste0('power', i), m, predict(m, new, 'prob')) }"
    )
    lines.append(ENGINE)
    for name, preprocessor in WORKFLOWS.items():
        lines.append(
            f"m <- workflow() |> add_model(spec) |> {preprocessor} |> fit(d)\n"
            "rows <- hardhat::forge(new, m$pre$mold$blueprint)$predictors\n"
            f"keep('{name}', m, predict(extract_fit_engine(m), rows)$posterior)"
        )
    (folder / "make.R").write_text("\n".join(lines))
    r("source('make.R')", folder)
    return folder


def check(res, path, rows, expected, tmp_path):
    """It predicts as R does, before and after it is saved, and an audit finds no difference."""
    close(res.predict(rows), expected, 1e-9)
    res.save(tmp_path / "model.json")
    loaded = ldastats.load(tmp_path / "model.json")
    assert loaded.predict(rows).equals(res.predict(rows))
    assert "Read from R" in loaded.summary(full=True).as_text()
    report = parity.audit(loaded, r_model=path, exog=rows, trusted=True)
    assert report.verdict == "PASS", str(report)


def check_made(folder, name, tmp_path):
    path = folder / f"{name}.rds"
    expected = pd.read_csv(folder / f"{name}.csv")
    res = parity.read_r_model(path, trusted=name not in BARE)
    check(res, path, pd.read_csv(folder / "new.csv"), expected, tmp_path)


@pytest.mark.parametrize("name", PUBLIC_MODELS)
@pytest.mark.r_packages
def test_models_as_people_save_them(reference, name, tmp_path):
    folder = reference / "r_models"
    path = folder / f"{name}.rds"
    rows = pd.read_csv(folder / "new.csv")
    posteriors = pd.read_csv(folder / "posteriors.csv").set_index("model")
    res = parity.read_r_model(path, trusted=True)
    expected = posteriors.loc[name, list(res.classes)]
    check(res, path, rows, expected.to_numpy(), tmp_path)


def test_a_final_model_that_needs_its_preprocessing_is_refused(reference):
    with pytest.raises(InputError, match=r"finalModel.*whole result of train"):
        parity.read_r_model(reference / "r_models" / "caret_scaled_inner.rds", trusted=True)


@pytest.mark.parametrize("name", BARE)
def test_bare_fits_in_every_form(bare, name, tmp_path, monkeypatch):
    check_made(bare, name, tmp_path)
    rows = pd.read_csv(bare / "new.csv")
    without = parity.read_r_model(bare / f"{name}.rds")
    monkeypatch.setattr(without_r, "describe", lambda file: None)
    through_r = parity.read_r_model(bare / f"{name}.rds")
    assert through_r.predict(rows).equals(without.predict(rows))


@pytest.mark.parametrize("name", [*CARET, *WORKFLOWS])
@pytest.mark.r_packages
def test_preprocessing_carries_over(wrapped, name, tmp_path):
    check_made(wrapped, name, tmp_path)


@pytest.mark.r_packages
def test_each_power_near_those_that_caret_rounds(wrapped):
    rows = pd.read_csv(wrapped / "new.csv")
    for number in range(18, 35):
        res = parity.read_r_model(wrapped / f"power{number}.rds", trusted=True)
        close(res.predict(rows), pd.read_csv(wrapped / f"power{number}.csv"), 1e-9)


@pytest.mark.parametrize("name", REFUSED)
@pytest.mark.r_packages
def test_any_other_step_is_refused_by_name(wrapped, name):
    with pytest.raises(InputError, match=name):
        parity.read_r_model(wrapped / f"{name}.rds", trusted=True)


@pytest.mark.r_packages
def test_class_means_are_in_the_users_units(wrapped):
    res = parity.read_r_model(wrapped / "centre.rds", trusted=True)
    means = pd.read_csv(wrapped / "train.csv").groupby("y")[["u", "v", "w"]].mean()
    close(res.means[["u", "v", "w"]], means, 1e-9)


@pytest.mark.r_packages
def test_a_new_level_is_refused_inside_components(wrapped):
    res = parity.read_r_model(wrapped / "few_components.rds", trusted=True)
    assert list(res.means.columns) == ["PC1", "PC2", "PC3"]
    rows = pd.read_csv(wrapped / "new.csv")
    with pytest.raises(InputError, match="'z'"):
        res.predict(rows.assign(f=np.where(rows.index == 3, "z", rows["f"])))


def test_other_models_are_refused(tmp_path):
    r("saveRDS(glm(am ~ wt, binomial('probit'), mtcars), 'fit.rds')", tmp_path)
    with pytest.raises(InputError, match="probit link"):
        parity.read_r_model(tmp_path / "fit.rds", trusted=True)


def test_levels_that_r_holds_as_large_integers(tmp_path):
    posterior = r(
        """set.seed(1)
        d <- data.frame(y = c("a", "b"), x = rnorm(60), g = factor(c(100000L, 200000L, 5L)))
        saveRDS(fit <- MASS::lda(y ~ x + g, d), "fit.rds")
        cat(sprintf("%.17g", predict(fit, data.frame(x = 1, g = "200000"))$posterior))""",
        tmp_path,
    )
    ours = parity.read_r_model(tmp_path / "fit.rds").predict(
        pd.DataFrame({"x": [1], "g": [200000]})
    )
    close(ours, [list(map(float, posterior.split()))])
