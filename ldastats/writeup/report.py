"""Putting a write-up together, and saving it."""

from pathlib import Path

from ldastats._io.writing import PathLike
from ldastats._render import apa, files
from ldastats._render.formats import FORMAT_OF_EXTENSION
from ldastats._render.rich import joined
from ldastats.exceptions import InputError
from ldastats.fitting.procedure import FitRecord
from ldastats.writeup import (
    cases,
    caveats,
    classification,
    coefficients,
    description,
    functions,
    markers,
    methods,
)
from ldastats.writeup.draft import Draft
from ldastats.writeup.study import ReportOptions, Study, is_wide

_EXTENSIONS = (".docx", ".html")


def check_path(path: PathLike) -> str:
    """The extension of a file that a report can be written to."""
    extension = Path(path).suffix.lower()
    if extension not in _EXTENSIONS:
        raise InputError(
            f"A report cannot be written as {Path(path).name!r}.",
            "End the name in .docx or .html.",
        )
    return extension


def write(record: FitRecord, model_name: str, path: PathLike, options: ReportOptions) -> None:
    """Write a paper, whole, or leave an old file as it was."""
    extension = check_path(path)
    draft = _paper(Study.of(record, model_name, options), options)
    files.write(draft.document(), path, FORMAT_OF_EXTENSION[extension])


def write_cases(record: FitRecord, model_name: str, path: PathLike, options: ReportOptions) -> None:
    """Write a report on the `cases` alone."""
    extension = check_path(path)
    draft = _case_report(Study.of(record, model_name, options), options)
    files.write(draft.document(), path, FORMAT_OF_EXTENSION[extension])


def _paper(study: Study, options: ReportOptions) -> Draft:
    unknown = [] if options.cases is None else cases.cases_of(study, options.cases)
    analysis = apa.capitalised(methods.analysis_name(study))
    usual_title = f"{analysis} of {study.record.schema.worded_response}"
    title = usual_title if options.title is None else str(options.title)
    draft = Draft(title, [methods.paragraph(study)], caveats=caveats.caveats(study))
    parts = (_of_accuracy, _of_model) if study.is_applied else (_of_model, _of_accuracy)
    draft.results += filter(None, [joined(part(study, draft)) for part in parts])
    if unknown:
        draft.methods.append(cases.method(unknown))
    for case in unknown:
        draft.results.append(joined(cases.sentences(case)))
    return draft


def _of_model(study: Study, draft: Draft) -> list[str]:
    from ldastats.writeup import figures  # matplotlib is slow to import

    axes = functions.functions_of(study)
    sentences = [] if study.is_wide else description.add(study, draft)
    if is_wide(study.record.candidates):
        sentences += markers.add(study, axes, draft)
    sentences += classification.of_means(study)
    sentences += classification.of_pairs(study, draft)
    sentences += (
        coefficients.add(study, draft) if axes is None else functions.add(study, axes, draft)
    )
    return [*sentences, *figures.of_model(study, axes, draft), *caveats.covariance_sentences(study)]


def _of_accuracy(study: Study, draft: Draft) -> list[str]:
    from ldastats.writeup import figures

    return [
        *classification.add(study, draft),
        *classification.permutation_sentences(study),
        *figures.of_classification(study, draft),
    ]


def _case_report(study: Study, options: ReportOptions) -> Draft:
    from ldastats.writeup import figures

    assert options.cases is not None
    unknown = cases.cases_of(study, options.cases)
    subject = unknown[0].name if len(unknown) == 1 else f"{len(unknown)} cases"
    usual_title = f"Classification of {subject} by {study.record.schema.worded_response}"
    title = usual_title if options.title is None else str(options.title)
    draft = Draft(title, [methods.paragraph(study), cases.method(unknown)])
    for case in unknown:
        own = case.study
        cited = {
            "has the classes in order": cases.add_classes(case, draft),
            "has its measurements": cases.add_measurements(case, draft),
        }
        if own.is_in_memory:
            cited["shows it among the known observations"] = figures.scores(
                own, functions.functions_of(own), draft, case.row
            )
        citations = [f"{label} {words}." for words, label in cited.items() if label]
        draft.results.append(joined([*cases.sentences(case), *citations]))
    studies = {id(case.study): case.study for case in unknown}.values()
    draft.caveats = list(dict.fromkeys(each for own in studies for each in caveats.of_a_case(own)))
    return draft
