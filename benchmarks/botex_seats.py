"""Run by botex's own Python: play a new session on the given oTree, with the given URL as its model."""

import sys
from importlib import import_module
from typing import Any

otree_url, model_url, seats = sys.argv[1:]
botex, bot = import_module("botex"), import_module("botex.bot")
stock_options = bot.Options


def options_for_loopback() -> Any:
    options = stock_options()
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_argument("--disable-dev-shm-usage")  # as Playwright does; containers have little of it
    return options


vars(bot)["Options"] = options_for_loopback
session = botex.init_otree_session("calculator", int(seats), botex_db="botex.db", otree_server_url=otree_url)
botex.run_bots_on_session(session["session_id"], botex_db="botex.db", api_key="none", api_base=model_url)
