"""Write the sample reports again. Run it from the root, with R, MASS, caret and scikit-learn."""

import contextlib
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from ldastats import LDA, datasets, parity
from ldastats.cli import main
from ldastats.sklearn import LDAClassifier

PREDICTORS = ["mean_radius", "mean_texture", "mean_smoothness", "mean_concavity", "area_error"]
TRAIN_IN_R = """
rows <- read.csv("rows.csv", stringsAsFactors = TRUE)
model <- caret::train(diagnosis ~ ., rows, method = "lda", preProcess = c("center", "scale"),
                      trControl = caret::trainControl(method = "none"))
saveRDS(model, "approved.rds")
"""


def capped(rows: pd.DataFrame) -> pd.DataFrame:
    """The mistake: a guard against outliers that the approved model does not have."""
    return rows.assign(mean_concavity=rows["mean_concavity"].clip(upper=0.15))


def failing_audit() -> parity.Report:
    """A Pipeline that would match the caret model, but for one step added after it was fitted."""
    rows = datasets.load("breast_cancer")[[*PREDICTORS, "diagnosis"]]
    fitted = make_pipeline(StandardScaler(), LDAClassifier())
    fitted.fit(rows[PREDICTORS], rows["diagnosis"])
    guard = FunctionTransformer(capped).fit(rows[PREDICTORS])
    deployed = make_pipeline(guard, *fitted.named_steps.values())
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(Path(folder, "rows.csv"), index=False)
        subprocess.run(["Rscript", "-e", TRAIN_IN_R], cwd=folder, check=True)
        return parity.audit(
            deployed,
            endog=rows["diagnosis"],
            exog=rows[PREDICTORS],
            r_model=Path(folder, "approved.rds"),
            trusted=True,
            threshold={"malignant": 0.3},
            title="Breast cancer triage",
            notes="A sample, with a mistake planted in the Pipeline. reports/make.py writes it.",
        )


def write_up() -> None:
    """The write-up of three cultivars of wine, from five of their measurements."""
    formula = "cultivar ~ alcohol + malic_acid + flavanoids + color_intensity + proline"
    results = LDA.from_formula(formula, datasets.load("wine")).fit()
    Path("reports/writeup").mkdir(exist_ok=True)
    results.report("reports/writeup/wine.docx", title="Three cultivars of wine", permutation=999)


def case_report() -> None:
    """One wine, taken as unknown, with eight of its thirteen measurements removed."""
    wines = datasets.load("wine")
    kept = ["alcohol", "malic_acid", "ash", "magnesium", "hue"]
    results = LDA.from_formula("cultivar ~ .", wines.drop(index=70), prior="equal").fit()
    results.case_report(wines.loc[[70], kept].set_axis(["Bottle 71"]), "reports/writeup/case.docx")


def held_out_study() -> None:
    """A rule for which a missed cancer costs five false alarms, tested on every third row."""
    rows = datasets.load("breast_cancer")[[*PREDICTORS, "diagnosis"]]
    is_held_out = rows.index % 3 == 0
    results = LDA.from_formula("diagnosis ~ .", rows[~is_held_out]).fit()
    results.report(
        "reports/writeup/held_out.docx",
        title="Diagnosing breast cancer from five measurements of cell nuclei",
        test=rows[is_held_out],
        costs={("malignant", "benign"): 5},
        variable_labels={name: name.replace("_", " ") for name in PREDICTORS},
    )


def export_audit() -> None:
    """The example of docs/export.md, as that page has it."""
    page = Path("docs/export.md").read_text()
    blocks = dict(reversed(re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)))
    kept = Path("reports/export_audit").resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        exec(blocks["pycon"].replace(">>> ", ""), {})
        subprocess.run(["Rscript", "-e", blocks["r"]], check=True)
        for command in blocks["console"].splitlines():
            assert main(shlex.split(command)[2:]) == 0
        shutil.copytree("audit", kept, dirs_exist_ok=True)
        shutil.copy("score.sql", kept)


if __name__ == "__main__":
    write_up()
    case_report()
    held_out_study()
    export_audit()
    failing_audit().save("reports/failing_audit")
    main(["audit", "--example", "wine", "--out", "reports/audit"])
    main(["parity", "--out", "reports/parity"])
