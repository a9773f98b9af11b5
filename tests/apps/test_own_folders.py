"""All that is particular to a game lies in its own folder, and reads like an oTree app."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

from data_export.errors import SeatlabError
from data_export.game_rules import built_in_games
from seatlab.bridge.startup import load_project
from seatlab.kit.configs import configs_of
from seatlab.project import SESSION_CONFIGS

ROOT = Path(__file__).parents[2]
APPS = sorted(path.name for path in ROOT.glob("*_app"))
# The papers' analyses and the importer of one lab's file are about their games.
ABOUT_A_GAME = ("data_export/analysis/", "data_export/report/", "data_export/importers/lab")


def sources(*packages):
    paths = (path for package in packages for path in (ROOT / package).rglob("*.py"))
    return {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in paths}


def test_no_general_module_names_a_game():
    configs = [config["name"] for config in SESSION_CONFIGS]
    # A config's name may be plain English too, so only a whole string counts.
    named = re.compile("|".join([*built_in_games(), *(f"[\"']{name}[\"']" for name in configs)]))
    general = sources("seatlab", "llm_bots", "data_export")
    found = {path: named.findall(text) for path, text in general.items() if not path.startswith(ABOUT_A_GAME)}
    assert {path: names for path, names in found.items() if names} == {}


def test_the_configs_keep_their_order():
    first = "flipvote pd stag_hunt ultimatum dictator guess el_farol divide_dollar public_goods"
    released = f"{first} diners_dilemma auction battle_royale pirate survey".split()
    assert [config["name"] for config in SESSION_CONFIGS][: len(released)] == released


@pytest.mark.parametrize("app", APPS)
def test_an_app_declares_its_pages_and_has_their_templates(app):
    load_project()
    from otree.api import Page
    from otree.common import get_pages_module

    own = [page for page in get_pages_module(app).page_sequence if page.__module__.startswith(app)]
    code = "".join(sources(app).values())
    assert own
    for page in own:
        assert f"class {page.__name__}(" in code
        assert not issubclass(page, Page) or (ROOT / app / f"{page.__name__}.html").is_file()


def test_no_class_of_the_kit_shares_its_name():
    def classes(*packages):
        trees = map(ast.parse, sources(*packages).values())
        return Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))

    everywhere = classes("seatlab", "llm_bots", "data_export", *APPS)
    assert [name for name in classes("seatlab/kit") if everywhere[name] > 1] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('family = "pair"\n[configs.mine]', 'no family "pair".*pairs'),
        ("[config.mine]\nrounds = 1", r"needs a table \[configs.NAME\]"),
        ("[configs]\nrounds = 1", r"needs a table \[configs.NAME\]"),
        ("defaults = 1\n[configs.mine]", r"\[defaults\]"),
        ("rounds = 3\n[configs.mine]", r'"rounds".*\[configs.NAME\]'),
        ("[configs.mine]\nrounds = ", "not valid TOML"),
    ],
)
def test_a_mistake_in_a_games_file_is_named(text, message, tmp_path):
    (tmp_path / "game.toml").write_text(text, "utf-8")
    with pytest.raises(SeatlabError, match=message):
        configs_of(tmp_path)
