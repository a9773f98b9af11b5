"""Let an app in the older format name its live method, as in `live_method = "live_bid"`.

oTree 5 calls the Player's method of that name. oTree 6 shows the page, and then fails on every message.
"""

from typing import Any

from otree import live


def install() -> None:
    call = live.call_live_method_compat  # as other patches have left it

    def call_named(method: Any, player: Any, payload: object) -> Any:
        return call(getattr(type(player), method) if isinstance(method, str) else method, player, payload)

    live.call_live_method_compat = call_named
