"""What a study would make and cost."""

import asyncio
import contextlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from data_export.errors import SeatlabError
from llm_bots.errors import BotError
from llm_bots.providers.address import Address
from llm_bots.providers.pool import ModelPool, check_offline
from llm_bots.providers.prices import tariff_of
from llm_bots.providers.treatments import check_treatment
from llm_bots.settings import ModelSettings
from seatlab.bridge import catalog
from seatlab.bridge.embed import sessions as stored_sessions
from seatlab.bridge.embed.host import Host
from seatlab.runs.browser_pages import browser_pages, check_pages
from seatlab.runs.context_fit import outgrown
from seatlab.runs.rehearsal import Rehearsal, Usage, first_request, rehearse, scratch_host
from seatlab.runs.volumes import Measured, ModelSeats, Volume, measure
from seatlab.storage import snapshot
from seatlab.storage.export import imbalances_of
from seatlab.storage.folder import Folder
from seatlab.storage.stored import StoredSession
from seatlab.study.design import Cell
from seatlab.study.load import Study

_MOST_REHEARSED = 6
_REHEARSED_SEATS = 12
_MOST_LISTED = 24
_MOST_CREATED = 20
_COUNTS = ("sessions", "seats", "groups", "rows", "calls")


@dataclass
class CellEstimate:
    name: str
    named_cell: str  # the one under [cells] that it belongs to, if any
    sessions: int = 0
    seats: int = 0
    groups: int = 0  # in one round
    rows: int = 0  # seats times rounds, in the game's table
    calls: float = 0
    input_tokens: float = 0
    output_tokens: float = 0
    cost_usd: float | None = 0  # on the seats' route, with its cache; None if a model's price is not known
    uncached_cost_usd: float | None = 0  # if the cache served nothing


@dataclass
class Estimate:
    study: str
    cells: list[CellEstimate]
    seat_kinds: dict[str, int]
    rehearsed_cells: int
    first_prompt: list[dict[str, str]] = field(default_factory=list)
    budget_usd: float | None = None
    notices: list[str] = field(default_factory=list)
    longest_prompt: int = 0  # tokens
    measured_sessions: int = 0

    def total(self, name: str) -> float | None:
        values = [getattr(cell, name) for cell in self.cells]
        return None if None in values else sum(values)

    def __str__(self) -> str:
        prompt = [f"--- {message['role']} ---\n{message['content']}\n" for message in self.first_prompt]
        return "\n".join(
            [*(["The first prompt of a model seat:\n", *prompt] if prompt else []), *self._summary()]
        )

    def _summary(self) -> list[str]:
        named: dict[str, list[CellEstimate]] = defaultdict(list)
        for cell in self.cells:
            named[cell.named_cell].append(cell)
        table = [["cell", *_COUNTS], *(_row(cell.name, [cell]) for cell in self.cells[:_MOST_LISTED])]
        if rest := self.cells[_MOST_LISTED:]:
            table.append(_row(f"{len(rest):,} more", rest))
        if 1 < len(named) < len(self.cells):
            table += [_row(f"all of {name}", cells) for name, cells in named.items()]
        table.append(_row("total", self.cells))
        widths = [max(len(row[column]) for row in table) for column in range(len(table[0]))]
        lines = [f'The study "{self.study}" is valid. It has {len(self.cells):,} cell(s).', ""]
        lines += ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in table]
        lines += ["", "Seats:   " + ", ".join(f"{count:,} {kind}" for kind, count in self.seat_kinds.items())]
        if self.total("calls"):
            tokens = f"about {self.total('input_tokens'):,.0f} in and {self.total('output_tokens'):,.0f} out"
            tokens += f"; the longest prompt has about {self.longest_prompt:,}"
            lines += [f"Tokens:  {tokens}", f"Cost:    {self._cost()}", "", self._method()]
        return lines + [f"Note: {notice}" for notice in self.notices]

    def _cost(self) -> str:
        cost, uncached = self.total("cost_usd"), self.total("uncached_cost_usd")
        if cost is None or uncached is None:
            return (
                "unknown. Give the seats price = { input = ..., output = ... }, in dollars a million tokens."
            )
        text = f"about ${cost:,.2f}"
        if cost < uncached:
            text += f" with the provider's cache and its writes (${uncached:,.2f} without)"
        if self.budget_usd is not None:
            text += f"; the budget is ${self.budget_usd:,.2f}" + (
                ", which is less" if self.budget_usd < cost else ""
            )
        return text

    def _method(self) -> str:
        rehearsed = (
            f"Calls and tokens come from {self.rehearsed_cells} rehearsed session(s) with random answers"
        )
        if self.measured_sessions:
            return (
                f"{rehearsed},\ncorrected by the tokens, cache hits and hidden reasoning that were measured "
                f"in {self.measured_sessions} finished session(s)."
            )
        return (
            f"{rehearsed}.\nThey count four bytes a token and every quiz attempt.\n"
            "Retries and a model's hidden reasoning come on top, and can multiply the cost.\n"
            "To measure them, run a slice with --scale, and check again with its --out."
        )


def _row(name: str, cells: list[CellEstimate]) -> list[str]:
    return [name, *(f"{sum(getattr(cell, count) for cell in cells):,.0f}" for count in _COUNTS)]


async def estimate(study: Study, out: Folder | None = None) -> Estimate:
    """The finished sessions in `out` correct what the rehearsal shows."""
    measured = measure(study, out) if out else Measured()
    notices = await asyncio.to_thread(_before_running, study)
    about_pages = check_pages(study.cells)
    chosen = _to_rehearse(study.cells)
    with scratch_host() as (host, folder):
        with_models = next((cell for cell in study.cells if any(t.seat.model for t in cell.tables)), None)
        first = await first_request(with_models, host, folder) if with_models else None
        unbalanced = await _imbalances(study, host)
        seats = _REHEARSED_SEATS // len(chosen)
        rehearsals = {cell.key: await rehearse(cell, seats, host, folder) for cell in chosen}
    usages: dict[str, list[Usage]] = defaultdict(list)  # by config, for the cells that were not rehearsed
    for cell in chosen:
        usages[cell.study.config] += itertools.chain(*rehearsals[cell.key].by_table.values())
    played = {
        cell.key: list(_model_seats(cell, rehearsals.get(cell.key), usages[cell.study.config]))
        for cell in study.cells
    }
    corrections = measured.against(played)
    kinds: Counter[str] = Counter()
    cells: dict[str, CellEstimate] = {}
    for cell in study.cells:
        sessions = study.session_count(cell)
        total = cells.setdefault(
            cell.name, CellEstimate(cell.name, cell.name.split()[0] if cell.study.cells else "")
        )
        _add_cell(total, cell, sessions)
        for seats_alike in played[cell.key]:
            _add_calls(
                total,
                seats_alike.model,
                seats_alike.volume(sessions, corrections.get(seats_alike.model.model)),
            )
        for table in cell.tables:
            kinds[table.seat.kind] += table.table.count * sessions
    all_seats = list(itertools.chain(*played.values()))
    notices |= {notice for rehearsal in rehearsals.values() for notice in rehearsal.notices}
    notices |= await _from_own_servers(all_seats)
    if out:
        unmeasured = {each.model.model for each in all_seats} - measured.by_model.keys()
        notices |= {f"{out.path} has no finished session of this study with {name}." for name in unmeasured}
    return Estimate(
        study=study.name,
        cells=list(cells.values()),
        seat_kinds=dict(+kinds),
        rehearsed_cells=len(chosen),
        first_prompt=[{"role": each.role, "content": each.text} for each in first.messages] if first else [],
        budget_usd=study.limits.budget_usd,
        notices=[
            *study.warnings(),
            *_about_browser(study, list(rehearsals.values())),
            *about_pages,
            *unbalanced,
            *sorted(notices),
        ],
        longest_prompt=max((each.longest_prompt for each in all_seats), default=0),
        measured_sessions=measured.sessions.total() if measured.by_model else 0,
    )


async def _imbalances(study: Study, host: Host) -> list[str]:
    """Those of the sessions that a server would open. Without a seed, each lab folder draws its own."""
    attended = ((cell, number) for cell, number in study.sessions() if cell.people and "seed" in study.data)
    created: list[StoredSession] = []
    async with host.turn():
        for cell, number in itertools.islice(attended, _MOST_CREATED):
            session = stored_sessions.create(host, replace(cell.plan(number), name=f"balance {len(created)}"))
            created.append(snapshot.session_with_id(host.connection, session.id))
    return imbalances_of(created)


def _about_browser(study: Study, rehearsals: list[Rehearsal]) -> list[str]:
    calls = sum((rehearsal.browser_calls for rehearsal in rehearsals), Counter[str]())
    seats = sum(len(usages) for rehearsal in rehearsals for usages in rehearsal.by_table.values())
    pages = {name: name for name in calls} | {page.name: str(page) for page in browser_pages(study.cells)}
    heading = "Bots play these pages in a browser or, where there is only a chat, over its socket:"
    lines = [
        f"\n  {words}" + (f": {calls[name] / seats:.1f} call(s) a model seat" if seats else "")
        for name, words in pages.items()
    ]
    return [heading + "".join(lines)] if lines else []


def _to_rehearse(cells: list[Cell]) -> list[Cell]:
    """A few cells spread over the design, and one of each game."""
    count = min(len(cells), _MOST_REHEARSED)
    spread = [cells[place * len(cells) // count] for place in range(count)]
    played = {cell.study.config for cell in spread}
    return spread + list({c.study.config: c for c in cells if c.study.config not in played}.values())


def _before_running(study: Study) -> set[str]:
    """A study can be valid without this computer having its key, but not with a cap or treatment in vain."""
    notices = set()
    for settings in study.models():
        if settings.provider != "local":
            _check_treatment(settings)
            notices |= _about_the_route(settings)
        try:
            check_offline(settings)
        except BotError as error:
            notices.add(str(error))
        if study.limits.budget_usd and not tariff_of(settings):
            raise SeatlabError(
                f"budget_usd needs the price of {settings.model}, which is not known. Give its seats "
                "price = { input = ..., output = ... }, in dollars for a million tokens."
            )
    return notices


def _check_treatment(settings: ModelSettings, software: str | None = None) -> None:
    try:
        check_treatment(settings, software)
    except BotError as error:
        raise SeatlabError(str(error)) from error


def _about_the_route(settings: ModelSettings) -> set[str]:
    if settings.provider == "openai" and Address.of(settings).service == "anthropic":
        return {f"This endpoint has no prompt cache. anthropic:{settings.model} has, and costs far less."}
    return set()


def _is_on_own_server(model: ModelSettings) -> bool:
    return model.provider != "local" and Address.of(model).self_hosted and Address.of(model).trusted


async def _from_own_servers(all_seats: list[ModelSeats]) -> set[str]:
    """Only the user's own server is asked, since the study may be a stranger's. It need not be running."""
    own = [seats for seats in all_seats if _is_on_own_server(seats.model)]
    own.sort(key=lambda seats: seats.longest_prompt)
    notices: set[str] = set()
    async with ModelPool() as pool:
        for seats in {(each.model.model, each.model.base_url): each for each in own}.values():
            with contextlib.suppress(BotError):
                facts = await pool.ask_about(seats.model)
                notices.update(outgrown(seats.model, facts, seats.longest_prompt))
        for seats in own:
            _check_treatment(seats.model, pool.facts(seats.model).software)
    return notices


def _add_cell(result: CellEstimate, cell: Cell, sessions: int) -> None:
    layout = [entry for entry in cell.game.layout(cell.seed(0)) if catalog.has_round_fields(entry["app"])]
    seats = sessions * cell.seats
    result.sessions += sessions
    result.seats += seats
    result.groups += seats // (cell.game.seats_in_a_group() or cell.seats)
    result.rows += seats * sum(entry["rounds"] for entry in layout)


def _model_seats(cell: Cell, rehearsal: Rehearsal | None, all_usages: list[Usage]) -> Iterator[ModelSeats]:
    for index, table in enumerate(cell.tables):
        usages = rehearsal.by_table.get(index) if rehearsal else all_usages
        if table.seat.model and usages:
            yield ModelSeats(table.seat.model, table.table.count, usages)


def _add_calls(result: CellEstimate, model: ModelSettings, volume: Volume) -> None:
    result.calls += volume.calls
    result.input_tokens += volume.input
    result.output_tokens += volume.output
    tariff = tariff_of(model)
    if not tariff or result.cost_usd is None or result.uncached_cost_usd is None:
        result.cost_usd = result.uncached_cost_usd = None
    else:
        result.cost_usd += volume.cost(tariff)
        result.uncached_cost_usd += volume._replace(cached=0, cache_write=0).cost(tariff)
