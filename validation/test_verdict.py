"""The one rule of the verdict, what may narrow it, and the search for systems elsewhere."""

import json
import math
import re
import shlex
import sqlite3
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit, logit

from ldastats import MultinomialLogit, parity
from ldastats.cli import main
from ldastats.exceptions import InputError, UnavailableError
from ldastats.parity.engine.constants import Constants
from ldastats.parity.engine.domain import Choices, Domain
from ldastats.parity.engine.policy import Policy
from ldastats.parity.engine.row_kinds import RowMaker
from ldastats.parity.engine.text_values import free_texts, redrawn, related_texts
from ldastats.parity.engine.tolerances import TIE
from validation.ports import (
    LOANS,
    NUMBERS,
    REGIONS,
    ROWS,
    SEEN,
    Scorecard,
    audit,
    case,
    function,
    numbers,
    path_of,
    weights,
)
from validation.rscript import r

pytestmark = pytest.mark.r


def causes(report):
    return " ".join(cause["text"] for cause in case(report)["causes"])


def saved_glm(terms, data, folder):
    """Save R's logit of `default` on these terms as fit.rds, and give its coefficients."""
    data.to_csv(folder / "d.csv", index=False)
    r(
        f"""fit <- glm(factor(default) ~ {terms}, binomial, read.csv("d.csv"))
        saveRDS(fit, "fit.rds")
        writeLines(sprintf("%.17g", coef(fit)), "coefficients.txt")""",
        folder,
    )
    return np.loadtxt(folder / "coefficients.txt")


def guarded(rows):
    if not rows["age"].between(18, 120).all():
        raise ValueError("no such age")
    return function("scorecard", Scorecard())(rows.replace({"region": {"east ": "east"}}))


def test_only_a_promise_narrows_the_claim_and_the_headline_shows_it(tmp_path):
    assert audit(guarded, "scorecard").verdict == "FAIL"
    assert "'region'" in causes(audit(guarded, "scorecard", valid={"age": (18, 120)}))
    valid = {"age": (18, 120), "region": REGIONS}
    path = tmp_path / "recording.json"
    report = parity.record(guarded, path, r_model=path_of("scorecard"), exog=ROWS, valid=valid)
    for each in (report, parity.audit(guarded, recording=path)):
        assert each.record["headline"].startswith("PASS where age is 18 to 120 and region is one")
    age = next(each for each in case(report)["search"]["columns"] if each["name"] == "age")
    assert (age["tried"], age["values"], age["missing"]) == ([18, 120], 103, False)
    with pytest.raises(InputError, match="only where age is 18 to 120"):
        parity.audit(guarded, recording=path, valid={"age": (0, 120)})


@pytest.mark.parametrize(
    ("valid", "message"),
    [
        ({"aeg": (18, 120)}, "'aeg'"),
        ({"age": (30, 120)}, "first in row"),
        ({"age": [18, 120]}, "first in row"),
        ({"age": (120, 18)}, "least value to the most"),
        ({"region": ("east", "south")}, "levels as a list"),
        ({"region": "east"}, "some levels"),
    ],
)
def test_a_promise_that_cannot_be_meant_is_refused(valid, message):
    with pytest.raises(InputError, match=message):
        audit(function("plain"), "plain", valid=valid)


def test_a_given_row_that_r_refuses_is_compared_like_any_other():
    rows = ROWS.assign(region=ROWS["region"].mask(ROWS.index == 7, "moon"))
    right = function("scorecard", Scorecard())
    assert audit(right, "scorecard", rows)
    assert audit(right(rows), "scorecard", rows)
    wrong = audit(right(ROWS), "scorecard", rows)
    assert list(wrong.differences["row"]) == [8]


def test_where_r_overflows_python_may_give_the_limit_and_no_other_number():
    code = "function(model, newdata) { e <- exp(predict(model, newdata)); e / (1 + e) }"
    right = function("logit")
    report = audit(right, "logit", r_predict=code)
    assert report.verdict == "PASS"
    assert case(report)["search"]["overflows"]

    def wrong(rows):
        return right(rows)["Yes"].mask(lambda chance: (chance == 1) & (rows["balance"] > 1e6), 0.5)

    assert audit(wrong, "logit", r_predict=code).verdict == "FAIL"


@pytest.fixture(scope="module")
def logits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logits")
    LOANS.to_csv(folder / "d.csv", index=False)
    r(
        """d <- read.csv("d.csv", stringsAsFactors = TRUE)
        saveRDS(glm(default ~ log(income) + region, binomial, d), "log.rds")""",
        folder,
    )
    return folder


def test_the_edge_of_a_logarithm_is_no_overflow(logits):
    results = MultinomialLogit.from_formula("default ~ log(income) + region", LOANS).fit()
    options = {"r_model": logits / "log.rds", "exog": ROWS, "trusted": True}
    assert parity.audit(results, **options)
    floored = parity.audit(
        lambda rows: results.predict(rows.assign(income=rows["income"].clip(1e-300))), **options
    )
    assert "'income' has some values below the range" in causes(floored)


def test_a_separate_fit_within_a_function_gets_the_limit_of_one():
    data = LOANS.assign(y=(LOANS["default"] == "Yes") * 1)
    fit = smf.logit("y ~ balance + income + age", data).fit(disp=0)
    for scorer in (fit, fit.predict, lambda rows: fit.predict(rows)):
        assert audit(scorer, "logit")
    rounded = function("logit", edit=lambda w: w.map(lambda x: float(f"{x:.7g}")))
    assert audit(rounded, "logit").verdict == "FAIL"


def test_posteriors_that_r_rounds_are_held_to_its_decimals():
    code = "function(model, newdata) zapsmall(predict(model, newdata)$posterior, 7)"
    report = audit(function("plain"), "plain", r_predict=code)
    assert report.verdict == "PASS"
    assert "rounded to 7 decimals" in report.as_markdown()
    assert audit(function("mle"), "plain", r_predict=code).verdict == "FAIL"


def test_two_scorers_of_one_text_have_two_fingerprints():
    reports = [audit(function(model), "plain") for model in ("plain", "mle", "plain")]
    right, wrong, again = (case(report)["hashes"]["python"]["sha256"] for report in reports)
    assert right == again != wrong


def test_every_column_that_a_failure_needs_is_named():
    def features(rows):
        is_singled_out = (rows["age"] >= 40) & (rows["region"] == "islands") & (rows["usage"] > 1)
        return Scorecard()(rows.assign(balance=rows["balance"].mask(is_singled_out, 0)))

    columns = case(audit(function("scorecard", features), "scorecard"))["search"]["example"]
    assert {"age", "region", "usage"} <= set(columns["columns"])


def test_a_constant_that_a_recording_lacks_is_no_pass(tmp_path):
    path = tmp_path / "recording.json"
    assert parity.record(function("plain"), path, r_model=path_of("plain"), exog=ROWS)
    wrong = function("plain", lambda rows: numbers(rows).replace({"balance": {1234.56: 0}}))
    assert audit(wrong, "plain").verdict == "FAIL"
    replayed = parity.audit(wrong, recording=path)
    assert replayed.verdict == "INCOMPLETE"
    assert "'balance' is 1,234.56" in str(replayed)


@pytest.mark.parametrize("include_rows", [False, True])
def test_a_later_scorer_may_use_a_column_that_r_does_not(tmp_path, include_rows):
    path, port = tmp_path / "recording.json", function("plain")
    assert parity.record(port, path, r_model=path_of("plain"), exog=ROWS, include_rows=include_rows)
    assert parity.audit(lambda rows: port(rows).assign(term=rows.term), recording=path)
    for wrong in (
        lambda rows: port(rows.dropna()).reindex(rows.index),
        lambda rows: port(rows.assign(age=rows.age.mask(rows.region == "north", 40))),
    ):
        assert parity.audit(wrong, recording=path).verdict == "FAIL"


def test_a_mistake_that_needs_four_conditions_at_once(tmp_path):
    port = function("scorecard", Scorecard())

    def wrong(rows):
        is_special = rows.balance.between(700, 720) & (rows.age < 23) & (rows.region == "south")
        return port(rows.assign(age=rows.age.mask(is_special & (rows.income > 80), 30)))

    assert audit(wrong, "scorecard").verdict == "FAIL"
    path = tmp_path / "recording.json"
    assert parity.record(port, path, r_model=path_of("scorecard"), exog=ROWS)
    assert parity.audit(wrong, recording=path).verdict != "PASS"


def test_what_a_scorer_needs_of_its_callers_is_stated():
    port = function("plain")

    def untidy(rows):
        rows["balance"] = rows.balance / 4
        halves = np.zeros_like(rows.income)
        halves[:] = rows.income / 2
        return port(rows.assign(balance=rows.balance * 4, income=2 * halves))[::-1]

    report = audit(untidy, "plain")
    assert report.verdict == "PASS"
    for need in ("changes the table", "decimal columns as floats", "paired by its index"):
        assert need in report.as_markdown()
    assert "Other ways of calling it" not in audit(port, "plain").as_markdown()


def test_a_text_in_the_code_is_tried_and_is_not_recorded(tmp_path):
    def scorer(rows, password="hunter2", aliases=()):
        return function("scorecard", Scorecard())(rows.replace({"region": dict(aliases)}))

    path = tmp_path / "recording.json"
    parity.record(scorer, path, r_model=path_of("scorecard"), exog=ROWS).save(tmp_path)
    assert not any("hunter2" in file.read_text("utf-8") for file in tmp_path.iterdir())
    replayed = parity.audit(lambda rows: scorer(rows, aliases=[("N.", "north")]), recording=path)
    assert set(replayed.differences["region"]) == {"N."}


def _zeroed(is_special):
    """The plain model's port, but with no balance in some rows."""
    port = function("plain")
    return lambda rows: port(rows.assign(balance=rows.balance.mask(is_special(rows), 0)))


def test_what_a_scorer_reads_from_a_file_or_matches_by_a_pattern_is_tried(tmp_path):
    listed = tmp_path / "listed.json"
    listed.write_text(json.dumps({"staff": [f"id{n}" for n in range(500)], "code": 1717.17}))
    staff = set(json.loads(listed.read_text())["staff"])
    rows = ROWS.assign(customer=[f"c{number}" for number in ROWS.index])
    path = tmp_path / "recording.json"
    assert parity.record(function("plain"), path, r_model=path_of("plain"), exog=rows)
    for is_special in (
        lambda rows: rows.customer.isin(json.loads(listed.read_text())["staff"]),
        lambda rows: rows.customer.map(lambda each: each in staff).astype(bool),
        lambda rows: rows.customer.str.match(r"(test|qa)\d{3}-", na=False),
        lambda rows: rows.balance == json.loads(listed.read_text())["code"],
        lambda rows: (rows.income == 0) & np.signbit(rows.income),
    ):
        assert audit(_zeroed(is_special), "plain", rows).verdict == "FAIL"
        assert parity.audit(_zeroed(is_special), recording=path).verdict != "PASS"


def test_fractions_of_a_second_are_tried():
    def features(rows, unit):
        seconds = (rows.seen.dt.floor(unit) - pd.Timestamp(0)).dt.total_seconds()
        return np.column_stack([rows.balance, rows.income, seconds])

    rows = ROWS.assign(seen=SEEN.as_unit("us"))
    exact, whole = (function("timed", partial(features, unit=unit)) for unit in ("us", "s"))
    assert audit(exact, "timed", rows).verdict == "PASS"
    assert audit(whole, "timed", rows).verdict == "FAIL"


def test_the_clocks_change_and_every_two_codes_meet():
    number = ROWS.index + 1
    seen = pd.Timestamp("2023-03-01") + pd.to_timedelta(number * 37 % 1500, "s")
    rows = pd.DataFrame({"balance": 800 + number % 23, "income": 30 + number % 14, "seen": seen})
    tried = parity.search_rows(r_model=path_of("timed"), exog=rows)
    within = tried.query("30 <= income < 44 and 800 <= balance < 823")
    assert len(within.value_counts(["income", "balance"])) == 14 * 23
    # In UTC, the hours that New York and London had twice.
    assert pd.to_datetime(["2023-11-05 05:30", "2023-10-29 00:30"]).isin(tried.seen).all()


def test_text_is_taken_apart_and_dates_are_spaced():
    number = ROWS.index + 1
    rows = ROWS[["balance"]].assign(
        memo=np.array(["car", "loan", "car;home", "loan;car"])[number % 4],
        opened=pd.Timestamp("2019-03-01") + pd.to_timedelta(number, "D"),
        applied=pd.Timestamp("2019-03-01") + pd.to_timedelta(2 * number, "D"),
    )

    def port(memo=lambda memo: memo, days=lambda rows: 183):
        def features(rows):
            gap = (rows.applied - rows.opened).dt.days
            is_loan = memo(rows.memo).str.contains("loan", na=False)
            return np.column_stack([rows.balance, is_loan, (gap > days(rows)).where(gap.notna())])

        return function("worded", features)

    assert audit(port(), "worded", rows).verdict == "PASS"
    first_item = port(memo=lambda memo: memo.astype("string").str.replace(";.*", "", regex=True))
    month_end = port(
        days=lambda rows: 183 - 2 * rows.opened.dt.is_month_end * (rows.opened.dt.month == 3)
    )
    for wrong in (first_item, month_end):
        assert audit(wrong, "worded", rows, probe=False).verdict == "PASS"
        assert audit(wrong, "worded", rows).verdict == "FAIL"


def test_text_is_stretched_and_keeps_a_strict_form():
    number = ROWS.index + 1
    rows = ROWS[["balance"]].assign(
        plan=np.array(["P-GOLD", "P-TOP", "P-TOP"])[number % 3],
        account=(3000 + 7 * number).astype(str),
        seen=(number % 4 * 2 + 2).astype(str) + " AM",
    )

    def port(strip=str.removeprefix, account=lambda text: text, clock=12):
        def features(rows):
            hour = rows.seen.astype("string").str.extract(r"^([1-9][012]?) [AP]M\Z")[0]
            return np.column_stack(
                [
                    rows.balance,
                    rows.plan.map(lambda text: strip(text, "P-") == "GOLD", na_action="ignore"),
                    rows.account.map(lambda text: account(text)[:1] == "4", na_action="ignore"),
                    hour.astype(float) % clock,
                ]
            )

        return function("spelt", features)

    assert audit(port(), "spelt", rows).verdict == "PASS"
    for wrong in (port(str.lstrip), port(account=lambda text: text.lstrip("0")), port(clock=100)):
        assert audit(wrong, "spelt", rows, probe=False).verdict == "PASS"
        assert audit(wrong, "spelt", rows).verdict == "FAIL"


def test_a_threshold_that_is_rounded_to_six_digits_fails():
    def port(cut):
        def score(rows):
            posterior = function("plain")(rows)
            chosen = np.where(posterior.Yes > cut, "Yes", "No")
            return pd.Series(chosen, rows.index).where(posterior.Yes.notna())

        return score

    assert audit(port(1 / 3), "plain", threshold={"Yes": 1 / 3}).verdict == "PASS"
    assert audit(port(0.333333), "plain", threshold={"Yes": 1 / 3}).verdict == "FAIL"


def test_a_complex_number_is_an_answer():
    port = function("plain")
    assert (
        audit(lambda rows: port(rows).fillna(0) + port(rows).isna() * 1j, "plain").verdict == "FAIL"
    )


def test_a_need_for_the_categories_order_is_stated():
    def by_codes(rows):
        regions = pd.Series([*REGIONS, None]).reindex(rows.region.cat.codes).to_numpy()
        return function("scorecard", Scorecard())(rows.assign(region=regions))

    report = audit(by_codes, "scorecard", ROWS.astype({"region": "category"}))
    assert "categories in the order that they have here" in report.as_markdown()


def test_the_timeout_bounds_all_of_rs_calls_together():
    slow = "function(model, newdata) { Sys.sleep(0.4); predict(model, newdata) }"
    report = audit(function("plain"), "plain", ROWS[NUMBERS], r_predict=slow, timeout=3)
    assert report.verdict == "INCOMPLETE"
    assert "after 3 s" in str(report)


def in_sql(rows, region="region"):
    """The scorecard as a query, in which `region` may be some mistaken expression."""
    terms = ["1", "min(balance, 3000)", "ln(max(income, 5))", "age"]
    terms += ["usage > 0.3 AND usage <= 0.725", "usage > 0.725"]
    terms += [f"{region} = '{level}'" for level in REGIONS[1:]]
    slopes = weights("scorecard")["Yes"] - weights("scorecard")["No"]
    total = " + ".join(f"{slope!r} * ({term})" for slope, term in zip(slopes, terms, strict=True))
    query = f"SELECT *, CASE WHEN {region} IN {tuple(REGIONS)} THEN {total} END AS eta FROM rows"
    with closing(sqlite3.connect(":memory:")) as database:
        database.create_function("ln", 1, lambda x: x and math.log(x))
        rows.to_sql("rows", database, index=False)
        scored = pd.read_sql(query, database)
    return scored.assign(P_Yes=expit(scored.pop("eta")))


def test_a_system_elsewhere_gets_the_same_search():
    rows = parity.search_rows(r_model=path_of("scorecard"), exog=ROWS)
    assert not len(rows.merge(ROWS))
    assert audit(in_sql(rows), "scorecard", rows).record["headline"].startswith("PASS: ")
    assert "'region'" in causes(audit(in_sql(rows, "trim(region)"), "scorecard", rows))
    part = rows[rows["region"].isin(REGIONS) & rows["balance"].between(0, 3000)][:300]
    part = part[part["income"].between(0, 200) & part["age"].between(0, 99)]
    for given in (part, ROWS):
        report = audit(in_sql(given, "trim(region)"), "scorecard", given.reset_index(drop=True))
        assert report.record["headline"].startswith(f"PASS on the {len(given)} given rows only")


def test_rows_that_were_made_under_a_promise_cover_no_more():
    valid = {"region": REGIONS}
    rows = parity.search_rows(r_model=path_of("scorecard"), exog=ROWS, valid=valid)
    scores = in_sql(rows, "trim(region)")
    report = audit(scores, "scorecard", rows, valid=valid)
    assert report.record["headline"].startswith("PASS where region is one of")
    assert not audit(scores, "scorecard", rows).record["headline"].startswith("PASS: ")


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_the_command_line_writes_the_rows_and_knows_them_again(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("data.csv", index=False)
    flags = f"--r-model {path_of('scorecard')} --valid age=18: "
    assert main(shlex.split(f"rows data.csv {flags} --out {name}")) == 0
    rows = pd.read_csv(name) if name.endswith("csv") else pd.read_parquet(name)
    for region, status in (("region", 0), ("lower(region)", 1)):
        in_sql(rows, region)[::-1].to_csv("scores.csv", index=False)
        assert main(shlex.split(f"audit {name} --scores scores.csv {flags} --out out")) == status
    assert "PASS where age is at least 18: scores" in capsys.readouterr().out


def test_a_history_of_letters_and_a_small_zone_are_in_a_recording(tmp_path):
    random = np.random.default_rng(0)
    rows = ROWS[["balance", "income"]].assign(
        history=[
            "P" * start + "L" * (start % 3) + "P" * (8 - start - start % 3)
            for start in random.integers(6, size=len(ROWS))
        ]
    )
    rows.loc[:9, ["balance", "income"]] = [801, 41]
    rows.assign(default=LOANS.default[: len(rows)]).to_csv(tmp_path / "d.csv", index=False)
    r(
        """saveRDS(glm(factor(default) ~ balance + I(((balance - 800) / 40)^2 + (income - 41)^2 < 1)
            + ifelse(grepl("^[PL]{8}$", history), grepl("LL", history), NA),
            binomial, read.csv("d.csv")) -> fit, "fit.rds")
        writeLines(sprintf("%.17g", coef(fit)), "coefficients.txt")""",
        tmp_path,
    )
    copied = np.loadtxt(tmp_path / "coefficients.txt")

    def port(pattern="LL", stretch=1.0):
        def score(rows):
            history = rows.history.astype("string")
            is_late = history.str.contains(pattern).where(
                history.str.fullmatch("[PL]{8}", na=False)
            )
            radius = ((rows.balance - 800) / 40) ** 2 + (stretch * (rows.income - 41)) ** 2
            features = [rows.balance, (radius < 1).where(radius.notna()), is_late]
            numbers = np.column_stack([each.astype(float) for each in features])
            return pd.DataFrame({"Yes": expit(copied[0] + numbers @ copied[1:])}, rows.index)

        return score

    path = tmp_path / "recording.json"
    assert parity.record(port(), path, r_model=tmp_path / "fit.rds", exog=rows, trusted=True)
    for wrong in (port(pattern="L.*L"), port(stretch=np.sqrt(2))):
        assert parity.audit(wrong, recording=path).verdict == "FAIL"


def test_free_text_is_made_up_and_fills_the_patterns_of_the_code(tmp_path):
    amounts = np.random.default_rng(0).integers(10**6, 10**7, len(ROWS))
    rows = ROWS[["balance"]].assign(profit=[f"{amount:,}" for amount in amounts])
    rows.assign(default=LOANS.default[: len(rows)]).to_csv(tmp_path / "d.csv", index=False)
    r(
        """saveRDS(glm(factor(default) ~ balance + I(ifelse(grepl("^[(].*[)]$", profit), -1, 1)
            * as.numeric(gsub("[^0123456789]", "", profit))),
            binomial, read.csv("d.csv")) -> fit, "fit.rds")
        writeLines(sprintf("%.17g", coef(fit)), "coefficients.txt")""",
        tmp_path,
    )
    copied = np.loadtxt(tmp_path / "coefficients.txt")

    def port(in_brackets):
        def score(rows):
            text = rows.profit.astype("string")
            digits = text.str.replace("[^0-9]", "", regex=True).replace("", None).astype(float)
            signs = np.where(text.str.fullmatch(r"(?s)\(.*\)", na=False), in_brackets, 1)
            odds = copied[0] + copied[1] * rows.balance + copied[2] * signs * digits
            return pd.DataFrame({"Yes": expit(odds)})

        return score

    path = tmp_path / "recording.json"
    report = parity.record(port(-1), path, r_model=tmp_path / "fit.rds", exog=rows, trusted=True)
    assert report.verdict == "PASS"
    written = path.read_text() + report.as_json()
    assert sum(f'"{text}"' in written for text in rows.profit) == 0
    assert parity.audit(port(1), recording=path).verdict == "FAIL"


def test_the_constants_of_rs_helpers_and_slips_between_two_texts_are_tried(tmp_path):
    codes = np.random.default_rng(0).integers(10**7, 10**8, len(ROWS)).astype(str)
    rows = ROWS[["balance"]].assign(
        app=[f"{6 + row % 3}.{row % 11}.{row % 4}" for row in range(len(ROWS))],
        filed=np.char.add("AC", codes),
        typed=np.char.add("AC", np.where(ROWS.index % 2, codes, codes[::-1])),
    )
    rows.assign(default=LOANS.default[: len(rows)]).to_csv(tmp_path / "d.csv", index=False)
    r(
        """local({
          is_new <- function(app) { key <- "hunter two"; app == "7.12.0" | startsWith(app, "8") }
          is_near <- function(a, b) unname(mapply(adist, a, b)) <= 1
          formula <- factor(default) ~ balance + is_new(app) + is_near(typed, filed)
          saveRDS(glm(formula, binomial, read.csv("d.csv")), "fit.rds")
        })""",
        tmp_path,
    )
    tried = parity.search_rows(r_model=tmp_path / "fit.rds", exog=rows, trusted=True).dropna()
    assert {"7.12.0", "7.12"} <= set(tried.app)
    assert "hunter two" not in set(tried.app)
    assert (tried.typed == tried.filed.str[:5] + tried.filed.str[6:]).any()


def test_a_tie_at_the_edge_of_the_band_in_which_mass_draws_lots_is_one():
    posterior = pd.DataFrame({"a": [0.5000025000007321, 0.500003]}).assign(
        b=lambda rows: 1 - rows.a
    )
    is_tie = Policy().could_decide(posterior, np.array(["b", "b"]), TIE)
    assert is_tie.tolist() == [True, False]


def test_a_workspaces_functions_find_each_other_and_sums_are_tried(tmp_path):
    LOANS.to_csv(tmp_path / "d.csv", index=False)
    r(
        """unit <- 10
        inner <- function(x) ifelse(x == 1234.56, 0, x / unit)
        outer <- function(x) inner(x) + 1
        fit <- glm(factor(default) ~ outer(balance) + income + age, binomial, read.csv("d.csv"))
        save(fit, outer, inner, unit, file = "fit.RData")""",
        tmp_path,
    )
    tried = parity.search_rows(r_model=tmp_path / "fit.RData", exog=ROWS, trusted=True)
    assert ((tried.balance == tried.income + tried.age) & (tried.age > 0)).any()
    assert 1234.56 in set(tried.balance)


def test_notes_of_any_length_are_made_up(tmp_path):
    letters = np.random.default_rng(7).choice(list("abcdefghijklmnop"), (60, 20, 6))
    notes = [
        " ".join(["Ann", *map("".join, words)])[: 20 + 3 * (row // 2)]
        for row, words in enumerate(letters)
    ]
    rare = {word for note in notes for word in note.split() if len(word) == 6}
    for chosen in (notes, notes[::2]):
        rows = LOANS[["balance", "default"]][: len(chosen)].assign(note=chosen)
        rows.to_csv(tmp_path / "d.csv", index=False)
        r(
            """saveRDS(glm(factor(default) ~ balance + nchar(note), binomial, read.csv("d.csv")),
                "fit.rds")""",
            tmp_path,
        )
        tried = parity.search_rows(r_model=tmp_path / "fit.rds", exog=rows, trusted=True)
        assert tried.note.nunique() > 20
        assert not rare & set(" ".join(tried.note.dropna()).split())


def test_two_texts_get_the_same_end(tmp_path):
    random = np.random.default_rng(0)
    firms = np.char.add(random.choice(["acme", "oak", "kent"], len(ROWS)), ROWS.index.astype(str))
    rows = LOANS[["balance", "default"]].assign(
        site=[f"www.{firm}.com" for firm in firms],
        email=[f"jo@{firm}.com" for firm in np.where(ROWS.index % 2, firms, firms[::-1])],
    )
    rows.to_csv(tmp_path / "d.csv", index=False)
    r(
        """saveRDS(glm(factor(default) ~ balance + I(sub(".*@", "", email) == substring(site, 5)),
            binomial, read.csv("d.csv")), "fit.rds")""",
        tmp_path,
    )
    tried = parity.search_rows(r_model=tmp_path / "fit.rds", exog=rows, trusted=True).dropna()
    domains = tried.email.str.partition("@")[2]
    assert ((tried.site == "www." + domains) & domains.str.startswith("w")).any()


@pytest.mark.parametrize("least_income", [0, 60])
def test_an_error_at_a_constant_that_a_recording_lacks_is_no_pass(least_income, tmp_path):
    path = tmp_path / "recording.json"
    parity.record(function("plain"), path, r_model=path_of("plain"), exog=ROWS[NUMBERS])

    def score(rows):
        if ((rows.balance == 1234.56) & (rows.income > least_income)).any():
            raise ValueError("a test account")
        return function("plain")(rows)

    report = parity.audit(score, recording=path)
    assert report.verdict == "INCOMPLETE"
    assert "'balance' is 1,234.56" in str(report)


@pytest.fixture(scope="module")
def invoices(tmp_path_factory):
    """Most invoices add up. One model asks whether they do, and the other answers only if so."""
    folder = tmp_path_factory.mktemp("invoices")
    rows = pd.DataFrame({"count": ROWS.age, "price": ROWS.balance, "freight": ROWS.income.round(2)})
    rows["total"] = (rows["count"] * rows.price + rows.freight + 9 * (ROWS.index % 3 == 0)).round(2)
    rows.assign(default=LOANS.default).to_csv(folder / "d.csv", index=False)
    r(
        """d <- read.csv("d.csv")
        asking <- glm(factor(default) ~ price + I(abs(count * price + freight - total) <= 0.005),
            binomial, d)
        strict <- glm(factor(default) ~ price + ifelse(abs(count * price + freight - total) < 0.005,
            freight, NA), binomial, d)
        saveRDS(asking, "asking.rds"); saveRDS(strict, "strict.rds")
        write.table(format(cbind(coef(asking), coef(strict)), digits = 17), "coefficients.txt",
            row.names = FALSE, col.names = FALSE, quote = FALSE)""",
        folder,
    )
    return folder, rows, np.loadtxt(folder / "coefficients.txt").T


def test_a_mistake_just_beside_the_given_rows_fails_and_shows_none_of_them(invoices, tmp_path):
    folder, rows, (copied, _) = invoices

    def port(relative):
        def score(rows):
            due = rows["count"] * rows.price + rows.freight
            adds_up = np.isclose(due, rows.total, relative, 0.005) + 0 * (due + rows.total)
            return pd.DataFrame({"Yes": expit(copied @ [rows.price**0, rows.price, adds_up])})

        return score

    options = {"r_model": folder / "asking.rds", "exog": rows, "trusted": True}
    assert parity.audit(port(0), **options).verdict == "PASS"
    report = parity.audit(port(1e-5), **options)
    assert report.verdict == "FAIL"
    assert "moved in its last digits" in str(report)
    report.save(tmp_path)
    written = "".join(path.read_text() for path in tmp_path.iterdir())
    assert not any(f"{total:.2f}" in written for total in rows.total)
    shown = parity.audit(port(1e-5), include_rows=True, **options).differences
    gaps = (shown["count"] * shown.price + shown.freight - shown.total).abs()
    assert gaps.between(0.005, 0.005 + 1e-5 * shown.total.abs()).all()


def test_a_model_that_answers_no_generated_row_is_audited_on_altered_ones(invoices, tmp_path):
    folder, rows, (_, copied) = invoices

    def port(slack):
        def score(rows):
            gaps = (rows["count"] * rows.price + rows.freight - rows.total).abs()
            features = [rows.price**0, rows.price, rows.freight.where(gaps < slack)]
            return pd.DataFrame({"Yes": expit(copied @ features)})

        return score

    options = {"r_model": folder / "strict.rds", "exog": rows, "trusted": True}
    assert parity.audit(port(0.005), **options).verdict == "PASS"
    assert parity.audit(port(0.015), **options).verdict == "FAIL"
    with pytest.raises(UnavailableError, match="no answer for any generated row"):
        parity.record(port(0.005), tmp_path / "recording.json", **options)


@pytest.mark.parametrize(
    "lookup",
    [
        "c(slow = -1, usual = 0, fast = 1, overnight = 2)[s]",
        "speeds[s]",
        'match(s, c("slow", "usual", "fast", "overnight")) - 2',
    ],
)
def test_a_level_that_only_rs_helper_knows_is_in_a_recording(lookup, tmp_path):
    rows = ROWS[["balance"]].assign(service=np.resize(["slow", "usual", "fast"], len(ROWS)))
    rows.assign(default=LOANS.default).to_csv(tmp_path / "d.csv", index=False)
    r(
        f"""speeds <- c(slow = -1, usual = 0, fast = 1, overnight = 2)
        speed <- function(s) {{
          key <- "hunter two"
          unname(ifelse(is.na({lookup}), 0, {lookup}))
        }}
        fit <- glm(factor(default) ~ balance + speed(service), binomial, read.csv("d.csv"))
        save(fit, speed, speeds, file = "fit.RData")
        writeLines(sprintf("%.17g", coef(fit)), "coefficients.txt")""",
        tmp_path,
    )
    copied = np.loadtxt(tmp_path / "coefficients.txt")

    def score(rows):
        speed = rows.service.map({"slow": -1, "fast": 1}).fillna(0)
        return pd.DataFrame({"Yes": expit(copied @ [np.ones(len(rows)), rows.balance, speed])})

    path = tmp_path / "recording.json"
    live = parity.record(score, path, r_model=tmp_path / "fit.RData", exog=rows, trusted=True)
    assert (live.verdict, parity.audit(score, recording=path).verdict) == ("FAIL", "FAIL")
    assert "service = overnight" in str(live)
    assert "hunter" not in path.read_text()


def test_a_route_is_drawn_again_from_its_own_stops():
    routes = redrawn("LDS>MAN;MAN>BRS;BRS>GLA", 200, np.random.default_rng(0))
    legs = [[leg.split(">") for leg in route.split(";")] for route in routes]
    assert {stop for route in legs for leg in route for stop in leg} == {"LDS", "MAN", "BRS", "GLA"}
    assert any(len(route) == 24 and {len(leg) for leg in route} == {2} for route in legs)


def test_an_id_follows_the_date_that_it_quotes(tmp_path):
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(ROWS.index * 59, "D")
    quoted = born + pd.to_timedelta(1 * (ROWS.index % 4 == 0), "D")
    rows = ROWS[["balance"]].assign(born=born, code=quoted.strftime("%y%m%d-A"))
    rows.assign(default=LOANS.default).to_csv(tmp_path / "d.csv", index=False)
    r(
        """fit <- glm(factor(default) ~ balance + I(substr(code, 1, 6) == format(born, "%y%m%d")),
            binomial, transform(read.csv("d.csv"), born = as.Date(born)))
        saveRDS(fit, "fit.rds")
        writeLines(sprintf("%.17g", coef(fit)), "coefficients.txt")""",
        tmp_path,
    )
    copied = np.loadtxt(tmp_path / "coefficients.txt")

    def port(padding):
        def score(rows):
            start = rows.born.dt.strftime("%y%m%d").str.lstrip("0").str.rjust(6, padding)
            matches = (rows.code.str[:6] == start).where(rows.code.notna() & rows.born.notna())
            features = [np.ones(len(rows)), rows.balance, matches.astype(float)]
            return pd.DataFrame({"Yes": expit(copied @ features)})

        return score

    options = {"r_model": tmp_path / "fit.rds", "exog": rows, "trusted": True}
    assert [parity.audit(port(each), **options).verdict for each in "0 "] == ["PASS", "FAIL"]


def test_monthly_columns_rise_and_repeat():
    months = pd.DataFrame(np.random.default_rng(1).normal(50, 2, (100, 12))).add_prefix("month")
    domain = Domain.of(months, {})
    rows = RowMaker(domain).series(domain.typical()).to_numpy()
    rises = np.diff(rows) > 0
    assert (rises[:, 4:].all(axis=1) & ~rises.all(axis=1)).any()
    assert ((rows[:, 5:] == rows[:, :-5]).all(axis=1) & (rows[:, 0] != rows[:, 1])).any()


def test_like_columns_take_patterns_together_wherever_they_stand():
    random = np.random.default_rng(1)
    cards = {}
    for card in range(5):
        cards[f"suit {card}"] = random.choice(["clubs", "hearts", "spades", "diamonds"], 200)
        cards[f"rank {card}"] = random.integers(1, 14, 200)
    domain = Domain.of(pd.DataFrame(cards), {})
    rows = RowMaker(domain).series(domain.typical())
    ranks = np.sort(rows.filter(like="rank"))
    is_flush = rows.filter(like="suit").nunique(axis=1) == 1
    assert (is_flush & (ranks == [1, 2, 3, 4, 5]).all(axis=1)).any()
    assert (ranks[:, [0, 3]] == ranks[:, [2, 4]]).all(axis=1).any()


def test_the_few_rows_that_meet_a_rare_rule_are_altered_most(invoices, tmp_path):
    rows = pd.concat([invoices[1]] * 10, ignore_index=True)
    due = rows["count"] * rows.price + rows.freight
    rows["total"] = (due + 9 * (rows.index >= 6)).round(2)
    labels = np.where(rows.index < 6, ["No", *["Yes"] * (len(rows) - 1)], [*LOANS.default] * 10)
    terms = "price + I(abs(count * price + freight - total) <= 0.005)"
    copied = saved_glm(terms, rows.assign(default=labels), tmp_path)

    def score(rows):
        due = rows["count"] * rows.price + rows.freight
        adds_up = np.isclose(due, rows.total, 1e-5, 0.005) + 0 * (due + rows.total)
        return pd.DataFrame({"Yes": expit(copied @ [rows.price**0, rows.price, adds_up])})

    report = parity.audit(score, r_model=tmp_path / "fit.rds", exog=rows, trusted=True)
    assert report.verdict == "FAIL"
    # Drawn evenly, only 12 of 6,000 altered rows would come from the six invoices that add up.
    assert len(report.differences) > 24


@pytest.mark.r_packages("recipes", "parsnip", "workflows")
def test_a_recipes_helpers_are_found_in_the_workspace_and_their_constants_are_tried(tmp_path):
    LOANS.to_csv(tmp_path / "d.csv", index=False)
    r(
        """library(recipes)
        tenth <- function(x) ifelse(x == 1234.56, 0, x / 10)
        d <- transform(read.csv("d.csv"), default = factor(default))
        steps <- step_mutate(recipe(default ~ balance + income, d), balance = tenth(balance),
            income = ifelse(income == 43.21, 0, income))
        fit <- parsnip::fit(workflows::workflow(steps, parsnip::logistic_reg()), d)
        save(fit, tenth, file = "fit.RData")
        save(fit, file = "alone.RData")""",
        tmp_path,
    )
    tried = parity.search_rows(r_model=tmp_path / "fit.RData", exog=ROWS, trusted=True)
    assert 1234.56 in set(tried.balance)
    assert 43.21 in set(tried.income)
    with pytest.raises(UnavailableError, match="tenth"):
        parity.search_rows(r_model=tmp_path / "alone.RData", exog=ROWS, trusted=True)


def test_texts_are_nested_joined_and_written_without_a_mark():
    def made_from(levels, *phrases):
        return free_texts(Choices(tuple(levels)), Constants(texts=phrases))

    salts = made_from(["Ca(OH)2", "Fe2(SO4)3", "NaCl"])
    assert any(re.fullmatch(r"\w+\(\w+\(\w+\)\d\)\d", salt) for salt in salts)
    notes = made_from(["ache", "chill", "cough. rash", "fever", "itch", "no pain", "pain"])
    assert "no pain. pain" in notes
    assert "a water-damaged hinge" in made_from(["a water damaged hinge", "dim"])
    assert "5e-04 uM" in made_from(["2 uM", "7 uM"])
    assert "a &lt; b&amp;lt;" in made_from(["a &lt; b", "c &amp; d"], "&lt;", "&amp;")
    assert "TTCACGTGAA" in made_from(["ACGT", "GGAATTC"], "GAATTC")
    assert ("ann.kim@oak.com", "annkim@oak.com") in related_texts("ann.kim@oak.com", "jo@elm.org")


def test_a_gap_is_tried_beside_many_values_of_the_other_columns():
    domain = Domain.of(ROWS, {})
    rows = pd.concat(RowMaker(domain).gaps(domain.typical()))
    alone = rows[rows.balance.isna() & (rows.isna().sum(axis=1) == 1)]
    assert alone.age.min() < ROWS.age.quantile(0.1) < ROWS.age.quantile(0.9) < alone.age.max()


def test_r_is_asked_about_a_text_of_the_code_though_it_refused_all_other_strangers(tmp_path):
    rows = ROWS[["balance"]].assign(grade=np.resize(["a", "b", "c"], len(ROWS)))
    terms = 'balance + match(grade, c("a", "b", "c", paste0("z", "q")))'
    copied = saved_glm(terms, rows.assign(default=LOANS.default), tmp_path)

    def port(last):
        def score(rows):
            grade = rows.grade.map({"a": 1, "b": 2, "c": 3, "zq": last}).astype(float)
            return pd.DataFrame({"Yes": expit(copied @ [np.ones(len(rows)), rows.balance, grade])})

        return score

    options = {"r_model": tmp_path / "fit.rds", "exog": rows, "trusted": True}
    assert parity.audit(port(np.nan), **options).verdict == "FAIL"
    assert parity.record(port(4), tmp_path / "recording.json", **options).verdict == "PASS"
    report = parity.audit(port(5), recording=tmp_path / "recording.json")
    assert report.verdict == "INCOMPLETE"
    assert "'grade' is 'zq'" in str(report)


def test_the_reported_error_of_a_functions_log_odds_is_the_one_measured():
    def nudged(rows):
        posteriors = function("plain")(rows).iloc[:, -1]
        return pd.DataFrame({"Yes": expit(logit(posteriors) + 1e-13)})

    checks = {
        check["quantity"]: check for check in case(audit(nudged, "plain", probe=False))["checks"]
    }
    assert 5e-14 < checks["log_odds"]["absolute"] < 1e-9
