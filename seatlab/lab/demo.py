"""A short session for one person and two model seats."""

import asyncio
import os
import secrets
import webbrowser
from datetime import datetime
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from data_export.game_rules import built_in_games
from llm_bots.journal import read_turns
from llm_bots.providers.local_model import is_installed
from seatlab.bridge.embed.closing import has_open_page
from seatlab.lab.server import serving
from seatlab.storage.folder import Folder
from seatlab.study.load import load_study
from seatlab.study.resume import check_unchanged

EMBEDDED_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"

_LONGEST_RELOAD = 3  # seconds
_NO_MODEL = "scripted:random"
_NO_MODEL_NOTE = (
    "These seats answer at random. The embedded model needs the package mistralrs, which is not made for "
    "every computer. For a model, use --model openai:MODEL."
)
_SMALL_MODEL_NOTE = (
    "The small embedded model gives valid answers but plays badly, and takes some seconds for each. "
    "For a capable one, use --model openai:MODEL."
)


async def play_demo(model: str | None, out: str | Path | None, port: int, browser: bool) -> Path:
    console = Console(highlight=False, soft_wrap=True, markup=False)
    model = model or os.environ.get("SEATLAB_MODEL") or (EMBEDDED_MODEL if is_installed() else _NO_MODEL)
    folder = Folder(out or f"seatlab-demo-{datetime.now():%Y%m%d-%H%M%S}")
    earlier = folder.state()["studies"].get("demo") if folder.in_use else None
    game = next(game for game in built_in_games().values() if "demo" in game)
    name, config = next(iter(game["configs"].items()))
    data = {
        "config": name,
        "name": "demo",
        "seed": earlier["study"]["seed"] if earlier else secrets.randbelow(10_000),
        "settings": game["demo"],
        "seats": [{"agent": "human"}, {"agent": "model", "count": 2}],
    }
    study = load_study(data, model=model)
    check_unchanged(folder, study, alone=True)  # a demo must not end up in a study's data
    console.print(f"{config['display_name']}: you and two seats played by {model}.")
    if model.startswith("local:HuggingFaceTB/SmolLM2"):
        console.print(_SMALL_MODEL_NOTE)
    if model == _NO_MODEL and not is_installed():
        console.print(_NO_MODEL_NOTE)
    key = secrets.token_urlsafe(32)
    async with serving(study, folder, host="127.0.0.1", port=port, url=None, secret_key=key) as started:
        [link] = await started.lab.write_links()
        console.print(f"\nOpen this link to play:  {link['url']}\n")
        if browser:
            await asyncio.to_thread(webbrowser.open, link["url"])
        await started.lab.all_finished.wait()
        console.print(_decisions(folder.journal(link["session"])), soft_wrap=False)
        console.print(f"The dataset is in {folder.path}")
        page = await asyncio.to_thread(_report, folder)
        console.print(f"The report is {page}")
        if browser:
            await asyncio.to_thread(webbrowser.open, page)
        console.print("A demo pays nothing. It ends when you close the game's page, or with Ctrl-C.")
        await _until_page_is_closed(link["url"].rpartition("/")[2])
    return folder.path


def _report(folder: Folder) -> str:
    from data_export.report import write_report  # slow to load, so not before the link is shown

    return write_report([folder.path], folder.report).as_uri()


async def _until_page_is_closed(seat_code: str) -> None:
    """The last page asks to be left open, so it must still load."""
    seconds_closed = 0
    while seconds_closed < _LONGEST_RELOAD:
        await asyncio.sleep(1)
        seconds_closed = 0 if has_open_page(seat_code) else seconds_closed + 1


def _decisions(journal: Path) -> Table:
    table = Table("Page", "Seat", "Answer", "Source", "Reason", title="What the bots decided, and why")
    last_tries = {(turn.screen.index, seat): turn for seat, turn in read_turns(journal) if turn.answer}
    for (_, seat), turn in sorted(last_tries.items()):
        assert turn.answer
        title = next(
            (b.text.lstrip("# ") for b in turn.screen.blocks if b.kind == "heading"), turn.screen.page
        )
        cells = (title, str(seat), turn.chosen(), turn.answer.source, turn.answer.reason)
        table.add_row(*(Text("".join(filter(str.isprintable, " ".join(cell.split())))) for cell in cells))
    return table
