"""Seeded loans, the R models that are fitted to them, and the parts of their ports to Python."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from scipy.special import expit, softmax
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ldastats import parity
from ldastats.sklearn import LDAClassifier
from validation.rscript import r

NUMBERS = ["balance", "income", "age"]
REGIONS = ["east", "islands", "north", "south"]
KNOTS = [0, 800, 1600, 2600]


def _loans(count=300):
    """No balance reaches 3,000, no income is below 10, and no usage is on the edge of a band."""
    random = np.random.default_rng(11)
    loans = pd.DataFrame(
        {
            "balance": random.uniform(20, 2600, count).round(2),
            "income": (10 + random.gamma(4, 8, count)).round(3),
            "age": random.integers(21, 71, count),
            "usage": random.integers(0, 1000, count) / 1000 + 0.0004,
            "region": random.choice(REGIONS, count, p=[0.35, 0.03, 0.32, 0.3]),
            "term": random.choice([12, 36, 60], count),
        }
    ).round(4)
    risk = (
        (loans.balance - 1500) / 600
        - (loans.income - 40) / 25
        - (loans.age - 45) / 30
        + 1.5 * (loans.usage - 0.5)
        + loans.region.map({"east": 0, "islands": 1.5, "north": -0.5, "south": 0.5})
        + (loans.term - 36) / 50
        + random.logistic(size=count)
    )
    return loans.assign(
        default=np.where(risk > 0, "Yes", "No"),
        grade=np.select([risk < -1.5, risk < 1], ["low", "mid"], "high"),
    )


LOANS = _loans()
ROWS = LOANS.drop(columns=["default", "grade"])
OPENED = pd.Timestamp("2019-03-01") + pd.to_timedelta((ROWS.index + 1) * 37 % 1500, "D")
SEEN = pd.Timestamp("2023-03-01") + pd.to_timedelta((ROWS.index + 1) * 37 % 1500, "s")
MAINLAND = ROWS[ROWS.region != "islands"]

_FITS = {
    "plain": "lda(default ~ balance + income + age, d)",
    "even": "lda(default ~ balance + income + age, d, prior = c(0.5, 0.5))",
    "mle": 'lda(default ~ balance + income + age, d, method = "mle")',
    "matrix": "lda(as.matrix(d[1:3]), d$default)",
    "grades": "lda(grade ~ balance + income + age, d)",
    "quadratic": "qda(default ~ balance + income + age, d)",
    "logit": "glm(default ~ balance + income + age, binomial, d)",
    "scaled": "lda(default ~ scale(balance) + scale(income) + scale(age), d)",
    "components": """{pca <- prcomp(d[1:3], scale. = TRUE)
        list(pca = pca, lda = lda(pca$x[, 1:2], d$default))}""",
    "scorecard": """lda(default ~ pmin(balance, 3000) + log(pmax(income, 5)) + age
        + cut(usage, c(-Inf, 0.3, 0.725, Inf)) + region, d)""",
    "spline": """lda(default ~ splines::ns(balance, knots = c(800, 1600),
        Boundary.knots = c(0, 2600)) + income, d)""",
    "dated": """lda(grade ~ sqrt(balance) + I(balance / income) + age + region + opened,
        transform(d, opened = as.Date("2019-03-01") + (seq_len(nrow(d)) * 37) %% 1500))""",
    "timed": """lda(default ~ balance + income + seen,
        transform(d, seen = as.POSIXct("2023-03-01", "UTC") + (seq_len(nrow(d)) * 37) %% 1500))""",
    "worded": """lda(default ~ balance + grepl("loan", memo) + I(applied - opened > 183),
        transform(d, memo = c("car", "loan", "car;home", "loan;car")[seq_len(nrow(d)) %% 4 + 1],
        opened = as.Date("2019-03-01") + seq_len(nrow(d)),
        applied = as.Date("2019-03-01") + seq_len(nrow(d)) * 2))""",
    "spelt": """lda(default ~ balance + I(sub("^P-", "", plan) == "GOLD") + startsWith(account, "4")
        + ifelse(grepl("^[1-9][012]? [AP]M$", seen), as.numeric(sub(" .*", "", seen)) %% 12, NA),
        transform(d, plan = c("P-GOLD", "P-TOP", "P-TOP")[seq_len(nrow(d)) %% 3 + 1],
        account = as.character(3000 + 7 * seq_len(nrow(d))),
        seen = paste(seq_len(nrow(d)) %% 4 * 2 + 2, "AM")))""",
    "terms": "lda(default ~ balance + income + factor(term), d)",
    "coded": "lda(default ~ balance + income + ifelse(age == 999, 45, age), d)",
    "filled": "lda(default ~ balance + ifelse(is.na(income), 40, income) + age, d)",
}
_SAVE = """
save_fit <- function(name, model) {
  saveRDS(model, paste0(name, ".rds"))
  fit <- if (is.null(model$lda)) model else model$lda
  if (inherits(fit, "lda")) {
    centre <- drop(fit$prior %*% fit$means)
    centroids <- sweep(fit$means, 2, centre) %*% fit$scaling
    slopes <- fit$scaling %*% t(centroids)
    weights <- rbind(log(fit$prior) - rowSums(centroids^2) / 2 - centre %*% slopes, slopes)
  } else if (inherits(fit, "glm")) weights <- cbind(No = 0, Yes = coef(fit))
  else return(invisible())
  write.csv(format(weights, digits = 17), paste0(name, ".csv"), row.names = FALSE)
}
d <- read.csv("loans.csv", stringsAsFactors = TRUE)
"""


@cache
def _folder():
    folder = TemporaryDirectory()
    LOANS.to_csv(Path(folder.name, "loans.csv"), index=False)
    r(_SAVE + "\n".join(f'save_fit("{name}", {fit})' for name, fit in _FITS.items()), folder.name)
    return folder


@cache
def weights(model):
    """R's intercept and slopes of each class's score, as someone would copy them out."""
    return pd.read_csv(Path(_folder().name, f"{model}.csv"), dtype=str).map(float)


def path_of(model):
    return Path(_folder().name, f"{model}.rds")


def audit(subject, model, exog=ROWS, **options):
    trusted = model in ("logit", "worded", "spelt")
    return parity.audit(subject, r_model=path_of(model), exog=exog, trusted=trusted, **options)


def case(report):
    return report.record["cases"][0]


def numbers(rows):
    return rows[NUMBERS].astype(float)


def scaled(rows, ddof=1):
    return (numbers(rows) - numbers(ROWS).mean()) / numbers(ROWS).std(ddof=ddof)


@dataclass(frozen=True)
class Scorecard:
    """The predictors of R's scorecard. Any other value of a field is a mistake."""

    cap: float = 3000
    floor: float = 5
    log: np.ufunc = np.log
    edges: tuple = (0.3, 0.725)
    closed_right: bool = True
    regions: tuple = ("islands", "north", "south")

    def __call__(self, rows):
        bands = pd.cut(rows.usage, [-np.inf, *self.edges, np.inf], self.closed_right, labels=False)
        columns = [
            np.minimum(rows.balance, self.cap),
            self.log(np.maximum(rows.income, self.floor)),
            rows.age,
            *((bands == band).where(bands.notna()) for band in (1, 2)),
            *((rows.region == region).where(rows.region.isin(REGIONS)) for region in self.regions),
        ]
        return np.column_stack(columns).astype(float)


def spline(rows, beyond="line"):
    """A basis of the natural splines in balance, which R continues as straight lines."""
    basis = CubicSpline(KNOTS, np.eye(4)[:, 1:], bc_type="natural")
    balance = rows.balance.to_numpy(float)
    inside = np.clip(balance, KNOTS[0], KNOTS[-1])
    continued = {
        "line": basis(inside) + basis(inside, 1) * (balance - inside)[:, None],
        "cubic": basis(balance),
        "constant": basis(inside),
    }
    return np.column_stack([continued[beyond], rows.income])


def function(model, features=numbers, edit=lambda copied: copied):
    """A hand-written scorer, with R's weights for the predictors that `features` makes."""
    copied = edit(weights(model))

    def score(rows):
        scores = copied.to_numpy()[0] + np.asarray(features(rows), float) @ copied.to_numpy()[1:]
        return pd.DataFrame(softmax(scores, axis=1), rows.index, copied.columns)

    return score


def pipeline(features=numbers, *steps, response="default", loans=LOANS):
    """A Pipeline that is fitted afresh. Its last step is an LDA unless others are given."""
    unfitted = make_pipeline(FunctionTransformer(features), *(steps or [LDAClassifier()]))
    return unfitted.fit(loans[ROWS.columns], loans[response])


def spline_function(beyond):
    """R's basis is another, so the weights are those of a fit to this one."""
    fitted = LDAClassifier().fit(spline(ROWS), LOANS.default)
    return lambda rows: expit(spline(rows, beyond) @ fitted.coef_[0] + fitted.intercept_[0])


def classes_of(score, cut=0.5):
    """A scorer that gives only the decision."""

    def decide(rows):
        chance = score(rows)["Yes"]
        return pd.Series(np.where(chance > cut, "Yes", "No"), chance.index).where(chance.notna())

    return decide
