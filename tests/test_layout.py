"""What the import contracts in pyproject.toml cannot say."""

from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import bqtools


def test_no_files_import_each_other_in_a_circle():
    """The contract on siblings does not see a circle through a package's own `__init__.py`."""
    graph = grimp.build_graph("bqtools", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "bqtools.project" in imports["bqtools"], "type-only imports count"
    TopologicalSorter(imports).prepare()  # Raises CycleError, which names the files.


def test_few_modules_lie_outside_a_package():
    assert len(list(Path(bqtools.__file__).parent.glob("*.py"))) <= 9
