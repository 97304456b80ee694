"""Putting a write-up together, and saving it."""

from pathlib import Path

from ldastats._io.writing import PathLike
from ldastats._render import apa, files
from ldastats._render.formats import FORMAT_OF_EXTENSION
from ldastats._render.rich import joined
from ldastats.exceptions import InputError
from ldastats.fitting.procedure import FitRecord
from ldastats.writeup import caveats, classification, coefficients, description, functions, methods
from ldastats.writeup.draft import Draft
from ldastats.writeup.study import ReportOptions, Study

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


def write(record: FitRecord, model_name: str, path: PathLike, request: ReportOptions) -> None:
    """Write the whole file, or leave an old one as it was."""
    extension = check_path(path)
    draft = compose(Study.of(record, model_name, request), request.title)
    files.write(draft.document(), path, FORMAT_OF_EXTENSION[extension])


def compose(study: Study, title: str | None) -> Draft:
    """The content of the write-up."""
    from ldastats.writeup import figures  # matplotlib is slow to import

    if title is None:
        analysis = apa.capitalised(methods.analysis_name(study))
        title = f"{analysis} of {study.record.schema.response.name}"
    draft = Draft(str(title), [methods.paragraph(study)], caveats=caveats.caveats(study))

    of_model = description.add(study, draft)
    of_model += classification.of_means(study)
    axes = functions.functions_of(study)
    if axes is None:
        of_model += coefficients.add(study, draft)
    else:
        of_model += functions.add(study, axes, draft)
    of_model += figures.of_model(study, axes, draft)
    of_model += caveats.covariance_sentences(study)

    of_accuracy = classification.add(study, draft)
    of_accuracy += classification.of_accuracy(study)
    of_accuracy += classification.permutation_sentences(study)
    of_accuracy += figures.of_classification(study, draft)
    draft.results += filter(None, [joined(of_model), joined(of_accuracy)])
    return draft
