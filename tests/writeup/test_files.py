"""The two formats of a write-up, and what is refused."""

import docx
import matplotlib.pyplot as plt
import pytest

from ldastats import LDA, MultinomialLogit
from ldastats.exceptions import InputError
from tests.support import gaussian
from tests.writeup.reading import Page, read

LABELS = {"a": "<b>R&D</b>", "b": "*{n}* $\\x$"}
NAMES = ["<script>x</script>", "{{ 1 + 1 }}", "=A1 *b*", "$_{"]
TITLE = '</title> "Größe" & {title}'


@pytest.mark.slow
@pytest.mark.parametrize("model", [LDA, MultinomialLogit])
def test_word_and_html_say_the_same_and_keep_users_text(model, tmp_path):
    y, x = gaussian((20, 25), apart=0.4)
    res = model(y.map(LABELS), x.set_axis(NAMES, axis=1)).fit()
    res.report(tmp_path / "study.DOCX", title=TITLE)
    res.report(str(tmp_path / "study.html"), title=TITLE)
    word = read(tmp_path / "study.DOCX")
    page = Page(tmp_path / "study.html")
    assert word == page.written
    assert word.paragraphs[0] == TITLE
    assert list(word.rows("Means and Standard Deviations by Class"))[2:] == NAMES
    assert all(text in word.section("Method") for text in (*NAMES, *LABELS.values()))
    assert not page.tags & {"script", "link"}
    assert len(page.addresses) == len(word.pictures) > 0
    assert all(address.startswith("data:image/png;base64,iVBOR") for address in page.addresses)
    assert not plt.get_fignums()


def test_symbols_are_in_italics_and_control_characters_are_shown(iris, tmp_path):
    res = LDA(iris["Species"], iris.iloc[:, :4].add_suffix("\x01")).fit()
    res.report(tmp_path / "study.docx")
    document = docx.Document(tmp_path / "study.docx")
    italics = {run.text for each in document.paragraphs for run in each.runs if run.italic}
    assert italics == {"N", "n", "p", "r", "M", "SD", "F", "D", "Note."}
    assert "Petal.Width\\x01" in read(tmp_path / "study.docx").text


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("study.pdf", {}, "End the name in .docx or .html"),
        ("study", {}, "End the name in .docx or .html"),
        ("study.html", {"positive": "rose"}, "'rose' is not a class"),
        ("study.html", {"digits": -1}, "digits"),
        ("study.html", {"permutation": True}, "permutation"),
        ("study.html", {"permutation": 0}, "permutation"),
    ],
)
def test_refusals_write_nothing(res, tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        res.report(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_the_old_file(res, tmp_path, monkeypatch):
    def fill_the_disk(scratch, path):
        raise OSError(28, "No space left on device")

    path = tmp_path / "study.docx"
    path.write_text("old")
    monkeypatch.setattr("os.replace", fill_the_disk)
    with pytest.raises(OSError, match=r"study\.docx"):
        res.report(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"
