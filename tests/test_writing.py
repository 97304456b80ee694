"""No input or protected file is replaced, scratch files are private, and labels stay as written."""

import os
import signal
import stat
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from ldastats import LDA, plots
from ldastats._io.writing import replacing
from ldastats.cli import main
from ldastats.exceptions import InputError
from ldastats.plots.style import fallback_fonts

PROJECT = Path(__file__).resolve().parents[1]


@pytest.fixture
def folder(tmp_path, monkeypatch, iris, res):
    monkeypatch.chdir(tmp_path)
    iris.to_csv("in.csv", index=False)
    res.save("model.json")
    return tmp_path


def mode_of(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def python(script, **options):
    environment = os.environ | {"PYTHONPATH": str(PROJECT), "PYTHONDONTWRITEBYTECODE": "1"}
    environment.pop("PYTHONUNBUFFERED", None)  # with which Python itself ignores a short write
    return subprocess.run(
        [sys.executable, "-c", script],
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def test_standard_input_is_not_replaced(folder, monkeypatch, capsys):
    before = Path("in.csv").read_bytes()
    with open("in.csv") as rows:
        monkeypatch.setattr(sys, "stdin", rows)
        assert main(["predict", "model.json", "-", "--out", "in.csv"]) == 2
        assert "would be overwritten" in capsys.readouterr().err
        assert main(["predict", "model.json", "-", "--out", "out.csv"]) == 0
    assert Path("in.csv").read_bytes() == before


@pytest.mark.parametrize("target", ["parts/site=a/part-0.parquet", "soft", "hard"])
def test_a_file_of_an_input_folder_is_not_replaced(target, folder, iris, capsys):
    part = Path("parts/site=a/part-0.parquet")
    part.parent.mkdir(parents=True)
    iris.to_parquet(part)
    Path("soft").symlink_to(part)
    Path("hard").hardlink_to(part)
    before = part.read_bytes()
    assert main(["fit", "parts", "--response", "Species", "--save", target]) == 2
    assert "would be overwritten" in capsys.readouterr().err
    assert Path(target).read_bytes() == before


@pytest.mark.parametrize("name", ["kept.json", "kept.xlsx", "kept.docx", "kept.html"])
def test_a_write_protected_file_is_not_replaced(name, folder, res, capsys):
    Path(name).write_text("signed")
    Path(name).chmod(0o444)
    for write in (res.save, res.summary().save):
        with pytest.raises(InputError, match="write-protected"):
            write(name)
    assert main(["fit", "--example", "iris", "--save", "new.json", "--out", name]) == 2
    assert "write-protected" in capsys.readouterr().err
    assert Path(name).read_text() == "signed"
    assert sorted(os.listdir()) == ["in.csv", name, "model.json"]


@pytest.mark.parametrize("umask", [0o022, 0o077, 0o002])
def test_a_scratch_file_is_private_and_the_result_has_the_usual_mode(umask, tmp_path):
    target = tmp_path / ("n" * 250)
    handler = signal.getsignal(signal.SIGTERM)
    before = os.umask(umask)
    try:
        with replacing(target) as scratch:
            assert mode_of(scratch) == 0o600
    finally:
        os.umask(before)
    assert mode_of(target) == 0o666 & ~umask
    target.chmod(0o640)
    with replacing(target):
        pass
    assert mode_of(target) == 0o640
    assert list(tmp_path.iterdir()) == [target]
    assert signal.getsignal(signal.SIGTERM) == handler


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_scratch_file(name, tmp_path):
    (tmp_path / "old").write_text("old")
    script = f"""if True:
        import signal
        from ldastats._io.writing import text_output
        signal.signal(signal.{name}, signal.SIG_DFL)
        with text_output("old") as first, text_output("new"):
            print("rows", file=first, flush=True)
            signal.raise_signal(signal.{name})
    """
    assert python(script, cwd=tmp_path).returncode == -getattr(signal, name)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "old"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["out.xlsx", "out.docx", "-"])
def test_a_write_with_no_room_ends_in_one_line(name, tmp_path):
    script = f"""if True:
        import resource, sys
        from ldastats.cli import main
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
        sys.exit(main(["fit", "--example", "iris", "--out", "{name}"]))
    """
    with (tmp_path / "printed").open("w") as printed:
        done = python(script, cwd=tmp_path, stdout=printed)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "File too large. Make room" in line
    assert os.listdir(tmp_path) == ["printed"]


def relabelled(iris, labels, column):
    names = dict(zip(["setosa", "versicolor", "virginica"], labels, strict=True))
    x = iris.iloc[:, :4].rename(columns={"Sepal.Width": column})
    return LDA(iris["Species"].astype(str).map(names).rename(column), x).fit()


def text_of(path):
    if not zipfile.is_zipfile(path):
        return path.read_text("utf-8")
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist() if ".xml" in name)


SPACED = ["5\u00a0mg", "\u0645\u06cc\u200c\u0631\u0648\u0645", "10\u202fmg"]


@pytest.mark.parametrize("extension", ["docx", "xlsx", "html", "md", "txt"])
def test_spaces_and_joiners_stay_in_a_label(extension, iris, tmp_path):
    path = tmp_path / f"summary.{extension}"
    relabelled(iris, SPACED, "dose\u00a0(g)").summary(full=True).save(path)
    text = text_of(path)
    assert all(
        label in text or label.encode("ascii", "xmlcharrefreplace").decode() in text
        for label in SPACED
    )
    assert not any(escape in text for escape in (r"\xa0", r"\u200c", r"\u202f"))


@pytest.mark.slow
def test_spaces_and_joiners_stay_in_a_write_up(iris, tmp_path):
    relabelled(iris, SPACED, "dose\u00a0(g)").report(tmp_path / "study.docx")
    text = text_of(tmp_path / "study.docx")
    assert all(label in text for label in SPACED)
    assert not any(escape in text for escape in (r"\xa0", r"\u200c", r"\u202f"))


def test_latex_has_its_own_no_break_space_and_a_reversal_is_shown(iris):
    summary = relabelled(iris, ["5\u00a0mg", "a\u202eb", "c\x07"], "x").summary()
    assert "5~mg" in summary.as_latex()
    assert r"a\u202eb" in summary.as_text() and r"c\x07" in summary.as_text()


@pytest.mark.slow
@pytest.mark.parametrize("plot", ["scores", "confusion", "coefficients", "loadings", "roc"])
def test_chinese_japanese_and_korean_labels_are_drawn(plot, iris):
    if not fallback_fonts("\u82b1", ["DejaVu Sans"]):
        pytest.skip("needs a font with Chinese characters, such as fonts-noto-cjk")
    results = relabelled(
        iris, ["\u5c71\u9e22\u5c3e", "\u3042\u3084\u3081", "\ubd93\uaf43"], "\u82b1"
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        getattr(plots, plot)(results, ax=Figure().subplots()).savefig(os.devnull, format="png")
