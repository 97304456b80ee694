"""What a report shows, in HTML, Markdown and CSV, for each kind of scorer."""

import hashlib
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ldastats import LDA, QDA, datasets, parity
from ldastats.parity import cases, suite
from ldastats.sklearn import LDAClassifier
from validation import ports
from validation.rscript import r

IRIS = datasets.load("iris")
X = IRIS.drop(columns="Species")
FIT = LDA.from_formula("Species ~ .", IRIS).fit()


class Parsed(HTMLParser):
    """A page's tables, as rows of text, and its tags with their attributes."""

    def __init__(self, html):
        super().__init__()
        self.tables, self.tags, self.in_cell = [], [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.in_cell = tag in ("td", "th")
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif self.in_cell:
            self.tables[-1][-1].append("")

    def handle_endtag(self, tag):
        self.in_cell = False

    def handle_data(self, data):
        if self.in_cell:
            self.tables[-1][-1][-1] += data

    def table_with(self, title):
        header, *rows = next(table for table in self.tables if title in table[0])
        return pd.DataFrame(rows, columns=header)


def both_forms(report):
    return report.as_html(), report.as_markdown()


def first_page(report):
    return report.as_markdown().partition("## Appendix")[0]


def not_tried(report):
    return first_page(report).partition("## What was not tried")[2]


def counts_in(report):
    shown = Parsed(report.as_html()).table_with("Source").set_index("Source")
    return shown.map(lambda text: None if text == "\N{EN DASH}" else int(text.replace(",", "")))


def capped(rows):
    return FIT.predict(rows.assign(**{"Petal.Length": rows["Petal.Length"].clip(upper=5)}))


@pytest.fixture(scope="module")
def r_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    r('saveRDS(lda(Species ~ ., iris), "fit.rds")', folder)
    return folder / "fit.rds"


@pytest.fixture(scope="module")
def small_suite():
    wanted = ("iris: lda", "big_offset", "tiny_units", "far_class")
    chosen = [case for case in cases.CASES if case.name.startswith(wanted)]
    return suite.run(chosen, recorded=True)


@pytest.mark.r
@pytest.mark.parametrize(
    "scorer",
    [
        FIT,
        capped,
        lambda rows: FIT.predict(rows).idxmax(axis=1),
        FIT.predict(X),
        make_pipeline(StandardScaler(), LDAClassifier()).fit(X, IRIS["Species"]),
    ],
    ids=["results", "function", "classes", "scores", "pipeline"],
)
def test_every_kind_of_scorer_is_named_and_has_no_blank_column(scorer, r_model):
    report = parity.audit(scorer, exog=X, r_model=r_model, title="Iris 7", notes="Ask Ann")
    python_hash = report.record["cases"][0]["hashes"]["python"]["sha256"]
    file_hash = hashlib.sha256(r_model.read_bytes()).hexdigest()
    for text in both_forms(report):
        for expected in ("Iris 7", "Ask Ann", python_hash, file_hash, "Production rule"):
            assert expected in text
        assert "Missing values" in text and "Search on generated rows" in text
        assert str(r_model.parent) not in text
    assert not re.search(r"\b(None(?! may)|nan|referee|witness)\b", report.as_markdown())
    for header, *rows in Parsed(report.as_html()).tables:
        assert all(header)
        assert all(set(column) - {"", "\N{EN DASH}"} for column in zip(*rows, strict=True))


@pytest.mark.r
def test_coefficients_stand_side_by_side(r_model):
    mle = FIT.model.fit(method="mle")
    shown = Parsed(parity.audit(mle, r_model=r_model).as_html()).table_with("Term")
    slopes = shown[shown["Term"] != "const"]
    assert len(shown) == 10 and set(slopes["Term"]) == set(X)
    # The divisor n, for n - K, scales every slope by their ratio.
    ratios = slopes["Python"].astype(float) / slopes["R"].astype(float)
    np.testing.assert_allclose(ratios, 150 / 147, rtol=1e-8)


@pytest.mark.r
def test_a_qda_shows_its_means_and_a_refit_has_both_hashes():
    page = Parsed(parity.audit(QDA.from_formula("Species ~ .", IRIS).fit()).as_html())
    shown = page.table_with("Predictor").set_index(["Class", "Predictor"])["R"].astype(float)
    means = IRIS.groupby("Species", observed=True).mean().stack()
    assert shown.to_dict() == pytest.approx(means.to_dict())
    hashes = page.table_with("Item").set_index("Item").loc["SHA-256"]
    assert hashes.str.match("[0-9a-f]{64}, of ").all()


@pytest.mark.r
def test_every_differing_row_is_in_the_csv_and_a_stale_one_goes(r_model, tmp_path):
    rows = X.rename(lambda place: f"=row\r{place}")
    parity.audit(capped, exog=rows, r_model=r_model, include_rows=True).save(tmp_path)
    written = pd.read_csv(tmp_path / "differences.csv")
    given = written[written["source"] == "given"]
    assert list(given["index"]) == [f"'{name}" for name in rows.index[rows["Petal.Length"] > 5]]
    assert (written["Petal.Length"] > 5).all() and len(written) > len(given)
    assert f"{len(written):,} rows" in (tmp_path / "report.md").read_text("utf-8")
    parity.audit(capped, exog=rows, r_model=r_model, include_rows=False).save(tmp_path)
    by_position = pd.read_csv(tmp_path / "differences.csv").query("source == 'given'")
    assert list(by_position.dropna(axis=1)) == ["source", "row", "Python class", "R class"]
    assert list(by_position["row"]) == list(given["row"])
    parity.audit(FIT, r_model=r_model).save(tmp_path)
    assert not (tmp_path / "differences.csv").exists()


@pytest.mark.r
def test_the_rule_missing_values_and_a_search_turned_off_are_shown(r_model):
    rows = X.copy()
    rows.iloc[:3, 0] = np.nan
    report = parity.audit(
        lambda given: FIT.predict(given.fillna(5)),
        exog=rows,
        r_model=r_model,
        abstain=0.85,
        probe=False,
    )
    assert any("turned off" in item for item in report.record["attention"])
    for text in both_forms(report):
        assert re.search(r"Production rule: .*0\.85", text) and "No search was made" in text
    counts = Parsed(report.as_html()).table_with("Scored by R")
    assert counts.to_numpy().tolist() == [["Given", "3", "3", "0"]]


@pytest.mark.r
def test_a_title_is_only_text(r_model):
    title = 'exog= probe=False "}</style><b>|\\'
    report = parity.audit(FIT, r_model=r_model, title=title, notes=["<i>x</i>"])
    assert report.record["attention"] == [] and "scored" not in report.record["cases"][0]["data"]
    html, markdown = both_forms(report)
    assert html.count("</style>") == 1 and "<i>" not in html
    assert "<b>" not in markdown.splitlines()[0]


@pytest.mark.r
def test_only_wider_limits_qualify_a_pass(r_model):
    def rounded(rows):
        return FIT.predict(rows).round(6)

    options = {"exog": X, "r_model": r_model}
    assert parity.audit(rounded, **options).verdict == "FAIL"
    wider = parity.audit(rounded, tolerances={"posterior": 1e-5}, **options)
    assert wider.as_markdown().startswith("# PASS under the user's own wider limits")
    assert re.search('"banner">PASS under the user.*s own wider limits</p>', wider.as_html())
    narrower = parity.audit(FIT, tolerances={"posterior": 1e-11}, **options)
    assert '"banner">PASS</p>' in narrower.as_html()


@pytest.mark.r
def test_the_first_page_says_what_was_tried_and_leaves_the_digits_to_the_appendix():
    score, seen = ports.function("scorecard", ports.Scorecard()), []

    def watched(rows):
        seen.append(rows)
        return score(rows)

    report = ports.audit(watched, "scorecard", valid={"usage": (0, 1)})
    assert report.verdict == "PASS", str(report)
    tried = Parsed(report.as_html()).table_with("Values tried").set_index("Column")
    assert list(tried.index) == ["balance", "income", "age", "usage", "region"]
    sent = pd.concat(seen)
    for name in ("balance", "income", "age", "usage"):
        ends = f"{sent[name].min():,.10g} to {sent[name].max():,.10g}"
        assert tried.at[name, "Values tried"].endswith(ends)
    unseen = len(set(sent["region"].dropna()) - set(ports.REGIONS))
    assert tried.at["region", "Values tried"] == f"4 levels, and {unseen} unseen or respelt"
    assert (tried["Missing value"] == "tried").to_dict() == sent[tried.index].isna().any().to_dict()
    for expected in ("Fractions in 'age'", "Values of 'usage'", "Infinities", "Any other column"):
        assert expected in not_tried(report)
    page, whole = first_page(report), report.as_markdown()
    assert "alone (" in page and "No answer changed" in page and "term" not in page
    for detail in ("Agreeing digits", "Largest relative", "Deliberate error", "predict(model"):
        assert detail in whole and detail not in page
    assert "<svg" not in report.as_html().partition('<div class="appendix">')[0]


@pytest.mark.r
def test_every_row_is_counted_and_a_difference_is_said_once():
    score = ports.function("plain")
    rows = ports.ROWS.assign(income=ports.ROWS["income"].where(ports.ROWS.index >= 7))
    lost = int(((rows["age"] >= 60) & rows["income"].notna()).sum())
    report = ports.audit(
        lambda given: score(given.assign(age=given["age"].where(given["age"] < 60))), "plain", rows
    )
    counts = counts_in(report)
    assert counts.loc["Given"].tolist() == [300, 293, lost, 7, 0, 0]
    parts = counts[["Compared", "Answered by neither", "Not compared"]]
    assert parts.sum(axis=1).equals(counts["In all"])
    assert counts["Differing"].sum() == len(report.differences)
    assert str(report).splitlines()[1] == (
        f"300 given rows: 293 compared, {lost} differing, 7 answered by neither side."
    )
    for text in (str(report), first_page(report)):
        assert f"For {lost}, R gives an answer and Python none" in text
        assert not re.search(r"infinite|\(none\)|Checks|limit", text)


@pytest.mark.r
def test_answers_that_depend_on_the_batch_are_counted_beside_rows_that_agree():
    score, mean = ports.function("plain"), ports.ROWS["income"].mean()
    report = ports.audit(
        lambda rows: score(rows.assign(income=rows["income"] - rows["income"].mean() + mean)),
        "plain",
    )
    assert str(report).splitlines()[1].endswith("0 differing, 300 changed when scored again.")
    assert "alone (40 of 40 changed)" in first_page(report)
    assert "Rows other than the given ones" in not_tried(report)


@pytest.mark.r
def test_a_table_of_scores_and_a_scorer_s_needs_are_in_the_scope(r_model):
    report = parity.audit(FIT.predict(X), exog=X, r_model=r_model)
    assert "the audit cannot run that code" in not_tried(report)
    assert "Rows other than the given ones" in not_tried(report)
    assert "## What was tried" not in first_page(report)
    by_place = parity.audit(
        lambda rows: FIT.predict(rows.set_axis(X.columns, axis=1)), exog=X, r_model=r_model
    )
    assert "no error, if the columns are in another order" in not_tried(by_place)


@pytest.mark.r
def test_many_columns_are_grouped_and_listed_in_the_appendix():
    random = np.random.default_rng(0)
    wide = pd.DataFrame(random.normal(size=(90, 14))).add_prefix("<b>band ")
    wide["dummy"] = np.arange(90) % 2
    fitted = LDA(pd.Series(np.arange(90) % 3, name="y"), wide).fit()
    report = parity.audit(fitted, valid=dict.fromkeys(wide.columns[:11], (-9, None)))
    assert "and 9 more columns" in report.record["banner"]
    page = Parsed(report.as_html())
    assert list(page.table_with("Columns")["Missing value"]) == ["not tried", "tried", "tried"]
    assert list(page.table_with("Values tried")["Column"]) == list(wide)
    assert "Values other than 0 and 1 in 'dummy'" in not_tried(report)
    assert "band 10" not in first_page(report) and "band 10 is at least -9" in report.as_markdown()
    outside_code = re.sub(r"(?s)```.*?```", "", report.as_markdown())
    assert "<b>band" not in report.as_html() + outside_code


@pytest.mark.slow
def test_a_recording_s_own_limits_are_in_the_scope():
    recording = Path(__file__).parents[1] / "tests/formats/recording_2.json"
    rows = IRIS[50:].astype({"Species": str})
    fitted = LDA.from_formula("Species ~ log(Petal.Length) + I(Sepal.Width > 3)", rows).fit()
    report = parity.audit(fitted, recording=recording)
    assert counts_in(report).at["Given", "Compared"] == 100
    assert "R did not run" in first_page(report)
    assert "constant in Python's code that the recording lacks" in not_tried(report)
    report.record["cases"][0]["search"]["columns"][0] |= {"name": "x", "missing": False}
    assert "A missing value in 'x': the recording has no such row" in not_tried(report)


@pytest.mark.slow
def test_each_printed_page_has_its_number_and_the_hash_of_the_json(small_suite, tmp_path):
    small_suite.save(tmp_path)
    identifier = hashlib.sha256((tmp_path / "report.json").read_bytes()).hexdigest()[:12]
    html = (tmp_path / "report.html").read_text("utf-8")
    assert re.search(f"@bottom-left.*{identifier}", html) and "counter(pages)" in html


def test_limitations_are_counted_in_cases_everywhere(small_suite):
    html, markdown = both_forms(small_suite)
    page = Parsed(html)
    count = len(page.table_with("What MASS does"))
    assert 0 < count < small_suite.record["totals"]["MASS limitation"]
    assert (page.table_with("Fewest in")["Result"] == "MASS limitation").sum() == count
    limitations = "Cases with a known MASS limitation"
    assert page.table_with(limitations)[limitations].tolist() == [str(count)]
    assert f"In {count} cases" in markdown and f"{count} MASS limitation" in repr(small_suite)


def test_no_passing_mark_is_beyond_the_line(small_suite):
    checks = [check for case in small_suite.record["cases"] for check in case["checks"]]
    assert any(check["status"] == "pass" and check["error"] > 1e-9 for check in checks)
    tags = Parsed(small_suite.as_html()).tags
    (line,) = (float(each["x1"]) for _, each in tags if each.get("class") == "limit")
    assert min(float(attributes["cx"]) for tag, attributes in tags if tag == "circle") >= line
