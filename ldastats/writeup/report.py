"""Putting a write-up together, and saving it."""

from pathlib import Path

from ldastats._io.writing import PathLike
from ldastats._render.rich import joined
from ldastats.exceptions import InputError
from ldastats.fitting.procedure import FitRecord
from ldastats.writeup import (
    caveats,
    classification,
    coefficients,
    conclusion,
    description,
    functions,
    methods,
)
from ldastats.writeup.document import Document
from ldastats.writeup.study import Request, Study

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


def write(record: FitRecord, model_name: str, path: PathLike, request: Request) -> None:
    """Write the whole file, or leave an old one as it was."""
    extension = check_path(path)
    document = compose(Study.of(record, model_name, request), request.title)
    if extension == ".docx":
        from ldastats.writeup import word_file  # each library is slow to import

        word_file.write(document, path)
    else:
        from ldastats.writeup import html_file

        html_file.write(document, path)


def compose(study: Study, title: str | None) -> Document:
    """The content of the write-up."""
    from ldastats.writeup import figures  # matplotlib is slow to import

    if title is None:
        analysis = methods.capitalised(methods.analysis_name(study))
        title = f"{analysis} of {study.record.schema.response.name}"
    document = Document(str(title), [methods.paragraph(study)], caveats=caveats.caveats(study))

    of_model = description.add(study, document)
    of_model += conclusion.of_means(study)
    axes = functions.functions_of(study)
    if axes is None:
        of_model += coefficients.add(study, document)
    else:
        of_model += functions.add(study, axes, document)
    of_model += figures.of_model(study, axes, document)
    of_model += caveats.covariance_sentences(study)

    of_accuracy = classification.add(study, document)
    of_accuracy += conclusion.of_accuracy(study)
    of_accuracy += classification.permutation_sentences(study)
    of_accuracy += figures.of_classification(study, document)
    document.results += filter(None, [joined(of_model), joined(of_accuracy)])
    return document
