"""An audit checks R's side too: that it is read as R reads it, and fed what it was fitted to."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ldastats
from ldastats import parity
from ldastats.cli import main
from ldastats.exceptions import InputError
from ldastats.parity.importing import without_r
from tests.support import close
from validation.rscript import r

pytestmark = pytest.mark.r

MODELS = """
library(MASS); library(nnet); set.seed(4); n <- 200
d <- data.frame(wt = round(rnorm(n, 75, 12), 1), ht = round(rnorm(n, 1.7, 0.1), 2),
                age = round(runif(n, 20, 70)), f = factor(sample(c("p", "q", "r"), n, TRUE)),
                day = as.Date("2020-01-01") + sample(900, n))
d$at <- as.POSIXct(d$day, tz = "UTC") + 60 * sample(1400, n)
d$y <- factor(ifelse(d$wt / d$ht^2 + d$age / 9 + rnorm(n, 0, 3) > 31, "yes", "no"))
write.csv(transform(d, at = format(at, "%F %T", tz = "UTC")), "rows.csv", row.names = FALSE)
keep <- function(name, values) writeLines(sprintf("%.17g", values), paste0(name, ".txt"))
x <- d[c("wt", "ht", "age")]; z <- scale(x)

saveRDS(lda(z, d$y), "scaled.rds"); saveRDS(lda(x, d$y), "raw.rds")
saveRDS(qda(z, d$y), "scaled_qda.rds")
saveRDS(glm(d$y ~ ., binomial, data.frame(z)), "scaled_glm.rds")
saveRDS(glm(y ~ wt + ht + age, binomial, d), "raw_glm.rds")
saveRDS(list(model = lda(z, d$y), centre = colMeans(x), sd = sapply(x, sd)), "vectors.rds")
saveRDS(list(preproc = structure(list(), class = "preProcess"), model = lda(z, d$y)), "beside.rds")
pca <- prcomp(z); saveRDS(list(pca = pca, lda = lda(pca$x[, 1:2], d$y)), "lost_centre.rds")

ht <- 1.8; cuts <- c(0, 40, 99); degree <- 2
fit <- lda(y ~ I(wt / ht^2) + cut(age, cuts) + poly(age, degree), d)
save(fit, ht, cuts, degree, file = "workspace.RData")
keep("with_column", predict(fit, d)$posterior[, 2])
keep("without_column", predict(fit, d[c("wt", "age")])$posterior[, 2])

logit <- function(name, fit, coefficients = coef(fit)) {
  saveRDS(fit, paste0(name, ".rds")); keep(name, coefficients)
}
logit("date", glm(y ~ wt + day, binomial, d))
logit("time", glm(y ~ wt + at, binomial, d))
logit("weekday", glm(y ~ wt + I(format(day, "%u") == "7"), binomial, d))
logit("hour", glm(y ~ wt + I(as.POSIXlt(at)$hour < 6), binomial, d))
logit("square", glm(y ~ wt + I(age^2), binomial, d))
logit("equal", glm(y ~ wt + I(wt == limit), binomial, transform(d, limit = round(wt))))
saveRDS(multinom(f ~ wt + age, d, trace = FALSE), "raw_multinom.rds")
logit("releveled", glm(y ~ wt + relevel(f, "q"), binomial, d))
d$spare <- factor(d$y, c("no", "maybe", "yes"))
logit("unused_level", glm(spare ~ wt, binomial, d, model = FALSE))
logit("two_classes", multinom(y ~ wt, d, trace = FALSE))
counts <- cbind(no = d$y == "no", yes = d$y == "yes") + 0
logit("matrix", multinom(counts ~ wt, d, trace = FALSE))
"""
COLUMNS = ["wt", "ht", "age"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("references")
    r(MODELS, folder)
    return folder


@pytest.fixture
def rows(folder):
    return pd.read_csv(folder / "rows.csv", parse_dates=["day", "at"])


def standardised(rows):
    return (rows[COLUMNS] - rows[COLUMNS].mean()) / rows[COLUMNS].std()


def port_of(folder, name):
    if "glm" not in name:
        return parity.read_r_model(folder / f"{name}.rds")
    coefficients = r(f'cat(sprintf("%.17g", coef(readRDS("{name}.rds"))))', folder).split()
    first, *slopes = map(float, coefficients)
    return lambda frame: expit(first + frame[COLUMNS].to_numpy() @ slopes)


@pytest.mark.parametrize("name", ["scaled", "scaled_qda", "scaled_glm", "raw", "raw_glm"])
def test_rows_on_another_scale_cannot_pass(folder, rows, name):
    right, wrong = standardised(rows), rows[COLUMNS]
    if name.startswith("raw"):
        right, wrong = wrong, right
    options = {"r_model": folder / f"{name}.rds", "trusted": True, "probe": False}
    port = port_of(folder, name)
    assert parity.audit(port, exog=right, **options).verdict == "PASS"
    report = parity.audit(port, exog=wrong, **options)
    assert report.verdict == "INCOMPLETE"
    assert "not on the scale" in report.as_markdown()


def test_one_column_in_other_units_is_named(folder, rows):
    in_centimetres = rows[COLUMNS].assign(ht=100 * rows.ht)
    report = parity.audit(port_of(folder, "raw"), r_model=folder / "raw.rds", exog=in_centimetres)
    assert report.verdict == "INCOMPLETE"
    assert "stored means in 'ht'" in report.as_markdown()


@pytest.mark.parametrize("chosen", ["y == 'yes'", "age > 62", "wt < 62", "index < 3"])
def test_some_of_the_rows_are_on_its_scale(folder, rows, chosen):
    for name, frame in (("raw", rows[COLUMNS]), ("scaled", standardised(rows))):
        options = {"r_model": folder / f"{name}.rds", "probe": False}
        report = parity.audit(port_of(folder, name), exog=frame[rows.eval(chosen)], **options)
        assert report.verdict == "PASS"


@pytest.mark.parametrize(
    ("name", "message"),
    [("beside", "'preproc'"), ("vectors", "'centre', 'sd'"), ("lost_centre", "centre of 0")],
)
def test_a_step_that_would_be_dropped(folder, rows, name, message, monkeypatch):
    path = folder / f"{name}.rds"
    with pytest.raises(InputError, match=message):
        parity.read_r_model(path)
    monkeypatch.setattr(without_r, "describe", lambda file: None)
    with pytest.raises(InputError, match=message):
        parity.read_r_model(path)
    if name != "lost_centre":
        report = parity.audit(port_of(folder, "scaled"), r_model=path, exog=standardised(rows))
        assert report.verdict == "INCOMPLETE"


def test_r_predict_may_apply_the_step(folder, rows):
    scaled = port_of(folder, "scaled")
    centre, sd = rows[COLUMNS].mean(), rows[COLUMNS].std()
    options = {"r_model": folder / "vectors.rds", "exog": rows[COLUMNS], "probe": False}
    applied = "function(m, d) predict(m$model, scale(d, m$centre, m$sd))"
    report = parity.audit(lambda d: scaled.predict((d - centre) / sd), r_predict=applied, **options)
    assert report.verdict == "PASS"
    report = parity.audit(scaled, r_predict="function(m, d) predict(m$model, d)", **options)
    assert report.verdict == "INCOMPLETE"


def test_a_column_comes_before_a_value_in_the_workspace(folder, rows, tmp_path):
    path = folder / "workspace.RData"
    parity.read_r_model(path).save(tmp_path / "model.json")
    res = ldastats.load(tmp_path / "model.json")
    for name, frame in (("with_column", rows[COLUMNS]), ("without_column", rows[["wt", "age"]])):
        expected = np.loadtxt(folder / f"{name}.txt")
        close(res.predict(frame)["yes"], expected)
        assert parity.audit(res, r_model=path, exog=frame).verdict == "PASS"
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
        files = [str(tmp_path / each) for each in ("model.json", f"{name}.csv", f"{name}_out.csv")]
        assert main(["predict", *files[:2], "--out", files[2]]) == 0
        close(pd.read_csv(files[2]).iloc[:, -1], expected)
    report = parity.audit(lambda d: res.predict(d[["wt", "age"]]), r_model=path, exog=rows[COLUMNS])
    assert report.verdict == "FAIL"


def since_1970(times, unit):
    return (times - pd.Timestamp(0)) / pd.Timedelta(1, unit)


def dummies(column, *levels):
    return [column.map({each: float(each == level) for each in "pqr"}) for level in levels]


LOGITS = {
    "date": lambda d: [since_1970(d.day, "D")],
    "time": lambda d: [since_1970(d["at"], "s")],
    "weekday": lambda d: [(d.day.dt.day_of_week == 6).where(d.day.notna()).astype(float)],
    "hour": lambda d: [(d["at"].dt.hour < 6).where(d["at"].notna()).astype(float)],
    "releveled": lambda d: dummies(d.f, "p", "r"),
    "unused_level": lambda d: [],
    "two_classes": lambda d: [],
    "matrix": lambda d: [],
}


@pytest.mark.parametrize("name", LOGITS)
def test_ports_of_less_usual_models_pass(folder, rows, name):
    first, *slopes = np.loadtxt(folder / f"{name}.txt")

    def port(frame):
        return expit(first + np.column_stack([frame.wt, *LOGITS[name](frame)]) @ slopes)

    report = parity.audit(port, r_model=folder / f"{name}.rds", exog=rows, trusted=True)
    assert report.verdict == "PASS", report


def test_standardised_rows_for_a_raw_multinom(folder, rows):
    path = folder / "raw_multinom.rds"
    for frame, is_doubted in ((rows[COLUMNS], False), (standardised(rows), True)):
        report = parity.audit(lambda d: ["p"] * len(d), r_model=path, exog=frame, probe=False)
        assert ("not on the scale" in report.as_markdown()) == is_doubted


def logit_port(folder, name, predictor):
    first, *slopes = np.loadtxt(folder / f"{name}.txt")
    return lambda d: expit(first + np.column_stack([d.wt, predictor(d)]).astype(float) @ slopes)


def in_days(per_day):
    return lambda d: np.where(d.day.isna(), np.nan, d.day.to_numpy().view("int64") // per_day)


def equal_by(test):
    return lambda d: np.where(d.wt.isna() | d.limit.isna(), np.nan, test(d.wt, d.limit))


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("square", lambda d: d.age.astype(float) ** 2, lambda d: d.age * d.age),
        ("date", in_days(86_400), in_days(86_400 * 10**9)),
        ("equal", equal_by(np.equal), equal_by(np.isclose)),
    ],
)
def test_types_and_near_misses_count_live_and_recorded(folder, rows, name, right, wrong, tmp_path):
    rows = rows.astype({"age": "int16", "day": "datetime64[s]"}).assign(limit=rows.wt.round())
    options = {"r_model": folder / f"{name}.rds", "exog": rows, "trusted": True}
    right, wrong = logit_port(folder, name, right), logit_port(folder, name, wrong)
    path = tmp_path / "recording.json"
    assert parity.record(right, path, **options).verdict == "PASS"
    assert parity.audit(right, recording=path).verdict == "PASS"
    assert parity.audit(wrong, recording=path).verdict == "FAIL"
    assert parity.audit(wrong, **options).verdict == "FAIL"


def test_a_mistake_in_a_date_fails_and_is_no_error(folder, rows):
    wrong = logit_port(folder, "date", lambda d: since_1970(d.day, "D") + (d.day.dt.month > 9))
    assert (
        parity.audit(wrong, r_model=folder / "date.rds", exog=rows, trusted=True).verdict == "FAIL"
    )


def test_a_row_that_is_left_over_from_a_chunk(folder, rows):
    port = logit_port(folder, "unused_level", lambda d: np.zeros((len(d), 0)))

    def in_chunks(frame):
        chances = np.zeros(len(frame))
        for start in range(0, max(len(frame) - 1, 1), 1000):
            chances[start : start + 1000] = port(frame[start : start + 1000])
        return chances

    report = parity.audit(in_chunks, r_model=folder / "unused_level.rds", exog=rows, trusted=True)
    assert report.verdict == "FAIL"
