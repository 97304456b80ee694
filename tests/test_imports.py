"""The shape of the package's imports. The layers are in pyproject.toml."""

import subprocess
import sys
from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    # The graph counts imports inside functions and under TYPE_CHECKING too.
    graph = grimp.build_graph("ldastats", exclude_type_checking_imports=False, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "ldastats.cli.fitting" in imports["ldastats.cli.commands.fit"]  # inside a function
    assert "ldastats.parity" in imports["ldastats.cli.reports"]  # under TYPE_CHECKING
    TopologicalSorter(imports).prepare()  # its CycleError lists the circle


def test_only_the_modules_for_an_extra_need_it():
    """The tests have every extra, and a user may have none."""
    script = """if True:
        import importlib, pkgutil, sys
        extras = "pyarrow sklearn dask rpy2 duckdb psycopg polars xlrd odf zstandard pytest"
        sys.modules.update(dict.fromkeys(extras.split()))
        import ldastats
        for module in pkgutil.walk_packages(ldastats.__path__, "ldastats."):
            try:
                importlib.import_module(module.name)
            except ImportError:
                print(module.name.removeprefix("ldastats."))
    """
    failed = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    for_extras = {"_data.partitions", "_io.files.parquet", "cli.arrow_lines", "pytest_plugin"}
    assert set(failed) == {*for_extras, "sklearn"}
