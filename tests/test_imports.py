"""The shape of the package's imports. The layers are in pyproject.toml."""

from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    # The graph counts imports inside functions and under TYPE_CHECKING too.
    graph = grimp.build_graph("ldastats", exclude_type_checking_imports=False, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "ldastats.cli.fitting" in imports["ldastats.cli.commands.fit"]  # inside a function
    assert "ldastats.parity" in imports["ldastats.cli.reports"]  # under TYPE_CHECKING
    TopologicalSorter(imports).prepare()  # its CycleError lists the circle
