"""Imports run one way, between packages and inside them."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
APPS = sorted(path.name for path in ROOT.glob("*_app"))
# Games also run on plain oTree, where the bridge is not loaded.
PATCHES_FOR_GAMES = "seatlab.kit.currency imports otree"
BRIDGE_FOR_KIT = ("seatlab.bridge.roles", "seatlab.bridge.rounds")  # they import nothing of ours
# From the bottom up. A part may import those on earlier lines, and none on its own.
LAYERS = {
    "seatlab": [
        "errors",
        "kit",
        "project",
        "storage",
        "bridge",
        "study",
        "runs",
        "lab",
        "api importing starter",
        "cli",
        "__main__",
    ],
    "seatlab.bridge": [
        "environment roles rounds",
        "catalog named_files",
        "fingerprint",
        "questioning monitor embed",
        "fixes speed",
        "patches",
        "startup",
    ],
    "llm_bots": [
        "errors settings chat",
        "screen",
        "agent",
        "transport journal scripted",
        "pages prompts providers",
        "seat http model_agent",
    ],
    "data_export": [
        "errors",
        "files",
        "game_rules",
        "numbers",
        "dataset",
        "formats importers exhibits",
        "analysis",
        "report",
    ],
}


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def imports(node, package):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        start = package[: len(package) - node.level + 1] if node.level else ()
        yield from (".".join(filter(None, [*start, node.module, name.name])) for name in node.names)
    elif not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child, package)


IMPORTS = {
    module_name(path): set(imports(ast.parse(path.read_text("utf-8")), path.relative_to(ROOT).parts[:-1]))
    for package in ("seatlab", "llm_bots", "data_export", *APPS)
    for path in (ROOT / package).rglob("*.py")
}


def within(name, *packages):
    return any(name == package or name.startswith(f"{package}.") for package in packages)


def offending(package, forbidden, allowed=()):
    modules = [module for module in IMPORTS if within(module, package)]
    assert modules
    return [
        f"{module} imports {name}"
        for module in modules
        for name in IMPORTS[module]
        if within(name, *forbidden) and not within(name, *allowed)
    ]


@pytest.mark.parametrize("package", LAYERS)
def test_each_part_imports_only_those_below_it(package):
    height = {f"{package}.{part}": at for at, line in enumerate(LAYERS[package]) for part in line.split()}
    assert set(height) == {module for module in IMPORTS if module.rpartition(".")[0] == package}
    found = [
        line
        for part in height
        for line in offending(part, [other for other in height if height[other] >= height[part]], [part])
        if not (part == "seatlab.kit" and within(line.split()[-1], *BRIDGE_FOR_KIT))
    ]
    assert found == []


def test_no_modules_import_each_other_in_a_circle():
    def module_of(name):
        return name if name in IMPORTS else name.rpartition(".")[0]

    graph = {module: set(map(module_of, names)) - {module} for module, names in IMPORTS.items()}
    assert set(TopologicalSorter(graph).static_order()) >= set(IMPORTS)


@pytest.mark.parametrize("package", ["seatlab", "llm_bots", "data_export"])
def test_a_package_has_a_dozen_loose_modules_at_most(package):
    assert len(list((ROOT / package).glob("*.py"))) <= 12


@pytest.mark.parametrize("module", BRIDGE_FOR_KIT)
def test_what_the_kit_takes_from_the_bridge_knows_only_otree(module):
    assert offending(module, ["seatlab", "llm_bots", "data_export"]) == []


def test_bots_know_no_game_no_otree_and_no_lab():
    assert offending("llm_bots", ["otree", "seatlab", "data_export", *APPS]) == []


def test_analyses_read_datasets_only():
    assert offending("data_export", ["otree", "sqlalchemy", "seatlab", "llm_bots", *APPS]) == []


@pytest.mark.parametrize("package", [*APPS, "seatlab.kit"])
def test_games_know_only_otrees_interface_and_the_kit(package):
    plumbing = ["data_export.errors", "data_export.files", "llm_bots.prompts.template"]
    allowed = [package, "otree.api", "seatlab.kit", *plumbing]
    if package == "seatlab.kit":
        allowed += [*BRIDGE_FOR_KIT, "data_export.game_rules"]
    found = offending(package, ["otree", "llm_bots", "data_export", "seatlab", *APPS], allowed)
    assert [line for line in found if not line.startswith(PATCHES_FOR_GAMES)] == []


@pytest.mark.parametrize("rules", [f"{app}.rules" for app in APPS if f"{app}.rules" in IMPORTS])
def test_rules_are_pure(rules):
    assert offending(rules, ["otree", "seatlab", *APPS], [rules]) == []


def test_only_the_bridge_touches_otrees_private_parts():
    found = offending("seatlab", ["otree"], ["otree.api"])
    assert found
    assert [line for line in found if not line.startswith(("seatlab.bridge.", PATCHES_FOR_GAMES))] == []


def test_general_methods_know_no_paper_and_no_papers_analysis_knows_its_report():
    folders = (ROOT / "data_export/analysis").glob("*/__init__.py")
    papers = [module_name(path) for path in folders]
    general = [name for name in IMPORTS if within(name, "data_export") and not within(name, *papers)]
    assert len(papers) > 5
    assert [(module, name) for module in general for name in IMPORTS[module] if within(name, *papers)] == []
    display = [name for name in IMPORTS if name.endswith((".section", ".parts", ".charts", ".findings"))]
    assert [(paper, name) for paper in papers for name in IMPORTS[paper] if within(name, *display)] == []
