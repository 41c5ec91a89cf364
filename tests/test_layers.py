"""Imports run one way, in every module, wherever in it they stand."""

import ast
import graphlib

from conftest import ROOT

PACKAGE = ROOT / "src/diarkit"
LAYERS = """__main__ resident commands training fitting recipe cli __init__ speakers api live stages models export
transcripts corpora scoring kaldi formats audio config files algorithms annotation turn threads arrays paths limits
errors""".split()  # noqa: SIM905
MIGRATIONS = {
    "migration": "config",
    "migration.settings": "config",
    "migration.experiments": "recipe",
    "migration.scores": "recipe",
    "migration.index": "speakers",
}
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imports_of(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in (name.removeprefix("diarkit.") for name in names if name.startswith("diarkit.")):
            yield name if name in MODULES else name.rpartition(".")[0] or "__init__"


GRAPH = {module: set(imports_of(module)) - {module} for module in MODULES}


def depth(module):
    """Each migration lies with what it migrates."""
    return LAYERS.index(MIGRATIONS.get(module, module.partition(".")[0]))


def test_imports_run_down_the_layers():
    assert {module.partition(".")[0] for module in MODULES} == {*LAYERS, "migration"}
    assert [(module, other) for module in GRAPH for other in GRAPH[module] if depth(other) < depth(module)] == []


def test_there_is_no_cycle():
    assert len(list(graphlib.TopologicalSorter(GRAPH).static_order())) == len(MODULES)


def test_the_recipe_plans_without_the_methods():
    planners = [module for module in GRAPH if module.startswith("recipe") and not module.startswith("recipe.programs")]
    used = {other.partition(".")[0] for module in planners for other in GRAPH[module]}
    assert used.isdisjoint({"api", "stages", "models", "algorithms"})
