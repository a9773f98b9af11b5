"""A tab without a browser, for a page whose only script is oTree's chat. It does what that script would."""

import json
import math
from collections.abc import Sequence
from html import escape

from pydantic import BaseModel
from selectolax.lexbor import LexborHTMLParser

from llm_bots.pages import mechanics
from llm_bots.pages.browser.moves import CHAT
from llm_bots.pages.browser.tab import OnDialog, Tab
from llm_bots.pages.browser.view import BrowserView, Report, Sent, Target
from llm_bots.pages.reading.cascade import inlined, rules_of
from llm_bots.pages.reading.controls import offered_options, pair_of, sort_controls
from llm_bots.pages.reading.nodes import Node, attribute, control_type, option_value, remove, shown_option
from llm_bots.pages.styles import with_styles
from llm_bots.transport import ServedPage, Transport

_SETTINGS = "var varsFromDjango = "
_BOX = "A message for the chat, which is sent at once"
_TICKED = ("radio", "checkbox")


class _Chat(BaseModel):
    """As oTree writes it into the page."""

    channel: str
    socket_path: str
    participant_id: int
    nickname_signed: str
    nickname_i_see_for_myself: str


class ChatTab(Tab):
    """Its elements are numbered: the chats' boxes, as their sockets are, then the fields, then Next."""

    def __init__(self, transport: Transport) -> None:
        self._transport, self.origin = transport, "http://seat.localhost"

    async def load(
        self, page: ServedPage, name: str, now: float, seed: int, on_dialog: OnDialog | None
    ) -> None:
        html = (await with_styles(page, self._transport)).html
        tree = LexborHTMLParser(html)
        declared, redirect = _chats_of(tree), tree.css_first("#websocket-redirect[data-socket-url]")
        on_advance = [attribute(redirect, "data-socket-url")] if redirect else []
        rules = rules_of(tree)
        tree = self._tree = inlined(html, rules) if rules else tree
        controls = sort_controls(tree, timed=False)
        self._boxes = tree.css(".otree-chat")
        self._chats = [declared[box.id] for box in self._boxes]
        self._said = ["" for _ in self._chats]
        self._fields = dict(enumerate((n for it in controls.groups for n in it.nodes), len(self._chats)))
        for number, node in self._fields.items():
            node.attrs["data-seat"] = str(number)
        self._fixed = controls.fixed
        self._buttons = tuple(
            _next_button(len(self._chats) + len(self._fields), it) for it in controls.submits[-1:]
        )
        for button in controls.submits:
            remove(button)
        seconds = mechanics.seconds_left(page)
        self._end = math.inf if seconds is None else seconds
        paths = [*(chat.socket_path for chat in self._chats), *on_advance]
        self._sent = [Sent(socket=at, url=self.origin + path) for at, path in enumerate(paths)]
        self._posted: list[tuple[str, str]] | None = None
        self._view: BrowserView | None = None
        self._objection: tuple[int, str] | None = None

    async def step(self, to: float, messages: Sequence[tuple[int, str | None]] = (), *, look: bool) -> Report:
        went_to = None
        for socket, text in messages:
            if socket < len(self._chats):
                self._said[socket] += _quoted(self._chats[socket], text or "[]")
            elif text and json.loads(text).get("auto_advanced"):
                went_to = self.origin
        if self._posted is None and to >= self._end:
            self._posted = [*self._form(), *mechanics.TIMEOUT_FORM]
        before = self._view
        if look or messages:
            self._view = self._look()
        sent, posted, self._sent, self._posted = self._sent, self._posted, [], None
        news = None if self._view == before else self._view
        return Report.model_construct(
            sent=sent, alerts=[], errors=[], posted=posted, went_to=went_to, rang=False, alarm=None, view=news
        )

    async def enter(self, number: int, value: str) -> None:
        node = self._fields.get(number)
        if node is None:
            message = {"body": value, "nickname_signed": self._chats[number].nickname_signed}
            self._sent.append(Sent(socket=number, text=json.dumps(message)))
        elif node.tag == "textarea":
            node.inner_html = escape(value)
        elif node.tag == "select":
            chosen = next(it for it in offered_options(node) if option_value(it) == value)
            _mark_only(chosen, node.css("option"), "selected")
        else:
            node.attrs["value"] = value

    async def tick_box(self, number: int) -> None:
        node = self._fields[number]
        if control_type(node) == "radio":
            _mark_only(node, self._named_like(node), "checked")
        elif "checked" in node.attrs:
            del node.attrs["checked"]
        else:
            node.attrs["checked"] = ""

    async def aim(self, number: int) -> dict[str, float]:
        return {"x": 0, "y": 0, "width": 0, "height": 0, "is_free": True}

    async def click(self, x: float, y: float) -> None:
        """On the Next button, since there is nothing else."""
        filled = {name for name, value in self._form() if value}
        required = ((number, node) for number, node in self._fields.items() if "required" in node.attrs)
        empty = [number for number, node in required if attribute(node, "name") not in filled]
        self._objection = (empty[0], "Please fill out this field.") if empty else None
        self._posted = None if empty else self._form()

    async def objection(self) -> tuple[int, str] | None:
        return self._objection

    def _look(self) -> BrowserView:
        for number, (box, said) in enumerate(zip(self._boxes, self._said, strict=True)):
            box.inner_html = (
                f'{said}<textarea name="{CHAT}" data-seat="{number}" aria-label="{_BOX}"></textarea>'
            )
        optional = {node.mem_id for node in self._tree.css("[type=checkbox], ._formfield :not([required])")}
        required = [attribute(it, "name") for it in self._fields.values() if it.mem_id not in optional]
        return BrowserView(
            html=self._tree.html or "",
            targets=self._buttons,
            pictures=(),
            keys=False,
            anywhere=False,
            reacts=False,
            drawn_on=False,
            records=bool(self._fields or self._fixed),
            required=tuple(required),
        )

    def _named_like(self, node: Node) -> list[Node]:
        return [it for it in self._fields.values() if attribute(it, "name") == attribute(node, "name")]

    def _form(self) -> list[tuple[str, str]]:
        entered = [
            it for it in self._fields.values() if control_type(it) not in _TICKED or "checked" in it.attrs
        ]
        return [*((attribute(node, "name"), _value(node)) for node in entered), *self._fixed]


def _chats_of(tree: LexborHTMLParser) -> dict[str | None, _Chat]:
    """By the id of their element."""
    codes = (script.text().partition(_SETTINGS)[2] for script in tree.css("script"))
    chats = (_Chat.model_validate(json.JSONDecoder().raw_decode(code)[0]) for code in codes if code)
    return {f"_js-otree-chat-{chat.channel}": chat for chat in chats}


def _quoted(chat: _Chat, messages: str) -> str:
    quotes = []
    for message in json.loads(messages):
        is_own = message["participant_id"] == chat.participant_id
        line = f"{chat.nickname_i_see_for_myself if is_own else message['nickname']}: {message['body']}"
        quotes.append("<blockquote>{}</blockquote>".format(escape(line).replace("\n", "<br>")))
    return "".join(quotes)


def _next_button(number: int, node: Node) -> Target:
    return Target(
        number=number,
        mark=0,
        label=" ".join(node.text().split()) or attribute(node, "value"),
        context="",
        submits=True,
        name="",
        value="",
        disabled=False,
        clicks=True,
        drags=False,
        takes_drops=False,
        is_surface=False,
    )


def _mark_only(chosen: Node, among: list[Node], mark: str) -> None:
    for node in among:
        if mark in node.attrs:
            del node.attrs[mark]
    chosen.attrs[mark] = ""


def _value(node: Node) -> str:
    if control_type(node) in _TICKED:
        return pair_of(node)[1]
    if node.tag == "select":
        shown = shown_option(node)
        return option_value(shown) if shown else ""
    return node.text().replace("\n", "\r\n") if node.tag == "textarea" else attribute(node, "value")
