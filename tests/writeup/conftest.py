import pytest

from ldastats.writeup import figures
from tests.writeup.reading import read


@pytest.fixture
def drawn(monkeypatch):
    """The axes of each figure. They are not rendered, which is most of a report's time."""
    axes = []

    def keep(ax):
        axes.append(ax)
        return b""

    monkeypatch.setattr(figures, "_png", keep)
    return axes


@pytest.fixture
def report(tmp_path, drawn):
    """Write a model up as HTML, with empty pictures, and read it back."""

    def call(results, **options):
        results.report(tmp_path / "study.html", **options)
        return read(tmp_path / "study.html")

    return call
