"""What a tab reports: the page as it stands, and what it has done since the last step."""

from pydantic import BaseModel, Json

from llm_bots.pages.signs import describes


class Target(BaseModel, frozen=True):
    """Something that can be clicked, dragged or dropped on."""

    number: int  # among the elements of this view
    mark: int  # its number in the page's text; 0 for a button that its words tell from all others
    label: str
    context: str  # the words of its row
    submits: bool
    name: str
    value: str
    disabled: bool
    clicks: bool
    drags: bool
    takes_drops: bool
    is_surface: bool  # it matters where it is clicked

    @property
    def title(self) -> str:
        return f"[{self.mark}] {self.label}".strip() if self.mark else f'"{self.label}"'


class Picture(BaseModel, frozen=True):
    number: int
    description: str
    source: str  # so that another image in the same place counts as a change

    @property
    def is_described(self) -> bool:
        return describes(self.description)


class BrowserView(BaseModel, frozen=True):
    html: str
    targets: tuple[Target, ...]
    pictures: tuple[Picture, ...]
    keys: bool  # the page listens to the keyboard
    anywhere: bool  # and to clicks on no element in particular
    reacts: bool  # to what is entered in its fields
    drawn_on: bool  # it has a canvas that follows the pointer
    records: bool  # its form has a field
    required: tuple[str, ...]  # the names of its fields, but for check boxes and optional ones


class Sent(BaseModel):
    """With `url`, the page opens this socket; with `text`, it sends on it."""

    socket: int
    url: str | None = None
    text: str | None = None


class Report(BaseModel):
    sent: list[Sent]
    alerts: list[str]
    errors: list[str]
    posted: list[tuple[str, str]] | None
    went_to: str | None
    rang: bool  # a timer of the app's ran that is no ticking clock
    alarm: float | None  # when the next one is due, in ms after the page was served
    view: Json[BrowserView] | None  # None if it has not changed
