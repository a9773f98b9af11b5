"""A form beside oTree's chat, without a browser. The markup is that of oTree's template."""

import asyncio
import contextlib
import json

from llm_bots.journal import Journal
from llm_bots.pages.browser.clock import PILOT_START, SessionClock
from llm_bots.seat import Manner, play
from tests.llm_bots.test_browser_visit import Table
from tests.support.pages import NEXT, page

SETTINGS = {"channel": "1", "socket_path": "/chat?c=1", "participant_id": 7, "nickname_signed": "A.signed"}
CHAT = f"""<div class="otree-chat" id="_js-otree-chat-1"><div class="otree-chat__messages"></div>
<textarea class="otree-chat__input"></textarea><button type="button">Send</button></div>
<script>var varsFromDjango = {json.dumps(SETTINGS | {"nickname_i_see_for_myself": "A (Me)"})};
$(".otree-chat__messages")</script>"""
FORM = """<label>Offer <input type=number name=offer required></label><input type=hidden name=kept value=3>
<label>Why <textarea name=why></textarea></label><label><input type=checkbox name=sure checked> Sure</label>
<label>Side <select name=side><option>Left<option>Right</select></label>"""


class TableWithChat(Table):
    @contextlib.asynccontextmanager
    async def socket(self, path, on_message):
        async def send(text, answer):
            self.sent = (path, json.loads(text), answer.source)

        on_message(json.dumps([{"nickname": "B", "body": "<p hidden>Half?", "participant_id": 8}]))
        yield send


def test_every_kind_of_field_is_kept_between_moves_and_posted(tmp_path, monkeypatch):
    monkeypatch.setenv("SEATLAB_BROWSER", "no-such-browser")
    first = {"chat": "Yes", "why": "a</textarea>\nb", "sure": False, "side": "Right", "action": "wait"}
    table = TableWithChat(page(CHAT + FORM + NEXT), [first, {}, {"offer": 5}])
    manner = Manner(SessionClock(PILOT_START, "").seat(1))
    with Journal(tmp_path / "journal") as journal:
        asyncio.run(play(table, table, journal.seat(1), fallback=table, attended=False, manner=manner))
    assert "> B: <p hidden>Half?" in table.screens[0].text
    assert table.sent == ("/chat?c=1", {"body": "Yes", "nickname_signed": "A.signed"}, "model")
    assert table.screens[2].questions[1].error, "Next is held back while the offer is empty"
    assert table.posted == (
        {"offer": "5", "why": "a</textarea>\r\nb", "side": "Right", "kept": "3"},
        "repaired",
    )
