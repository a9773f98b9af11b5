"""The console's addresses. The server's front lets only the logged-in admin reach them."""

import asyncio
import json
import mimetypes
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from data_export.errors import SeatlabError
from llm_bots.errors import BotError
from seatlab.lab import desk
from seatlab.lab.console import handouts, studies
from seatlab.lab.console.alerts import for_console
from seatlab.lab.console.cost import check_cost
from seatlab.lab.console.preflight import preflight
from seatlab.lab.console.state import Watch
from seatlab.lab.desk import Terms
from seatlab.lab.lab import Lab
from seatlab.storage.folder import lab_seed
from seatlab.storage.stored import Closed
from seatlab.study.load import Study

# No form can send this header, and a browser lets no other site's script send it without our consent.
GUARD_HEADER = "x-seatlab-console"

_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": (
        "default-src 'self'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
}
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript"}

Handler = Callable[[Request], Awaitable[Any]]  # gives a Response, or anything to send as JSON
Id = Annotated[int, Field(ge=1, lt=2**31)]
Asked = TypeVar("Asked", bound=BaseModel)


class _Choice(BaseModel):
    study: str
    model: str = ""


class _One(BaseModel):
    id: Id


class _Unfolded(BaseModel):
    ids: set[Id]


class _Takeover(BaseModel):
    seats: dict[Id, Terms]


class _Closing(_One):
    why: Closed
    came: int


class _Paid(_One):
    amount: str | None


class _Pause(BaseModel):
    paused: bool


class _Budget(BaseModel):
    usd: float | None = Field(gt=0, allow_inf_nan=False)


def console(lab: Lab) -> ASGIApp:
    return _Console(lab)


class _Console:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._watch = lab, Watch(lab)
        self._reporting = asyncio.Lock()
        reads: dict[str, Handler] = {
            "": self._page,
            **{path.name: self._asset for path in handouts.WEB.iterdir() if path.suffix in _MEDIA_TYPES},
            "state": self._state,
            "studies": self._studies,
            "qr": self._qr_code,
            "sheet": self._sheet,
            "receipts": self._receipts,
            "report": self._report,
            "dataset.zip": self._dataset,
            "payments.csv": self._payments,
        }
        commands: dict[str, Handler] = {
            "preflight": self._preflight,
            "check-study": self._check_study,
            "estimate": self._estimate,
            "open-study": self._open_study,
            "take-over": self._take_over,
            "move-seat": self._move_seat,
            "close": self._close,
            "free-computers": self._free_computers,
            "paid": self._paid,
            "use-fallbacks": self._use_fallbacks,
            "pause": self._pause,
            "retry-models": self._retry_models,
            "budget": self._budget,
        }
        self._handlers = {"GET": reads, "POST": commands}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._respond(Request(scope, receive))
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        if not (handler := self._handlers.get(request.method, {}).get(_name(request).partition("/")[0])):
            return _json({"error": "The console has no such address."}, 404)
        if request.method == "POST" and GUARD_HEADER not in request.headers:
            return _json({"error": "Only the console's own page may send this."}, 403)
        try:
            result = await handler(request)
        except (SeatlabError, BotError) as error:
            return _json({"error": for_console(str(error))}, 400)
        return result if isinstance(result, Response) else _json(result)

    async def _page(self, request: Request) -> Response:
        return HTMLResponse((handouts.WEB / "console.html").read_bytes())

    async def _asset(self, request: Request) -> Response:
        path = handouts.WEB / _name(request).partition("/")[0]
        return Response(path.read_bytes(), media_type=_MEDIA_TYPES[path.suffix])

    async def _state(self, request: Request) -> Any:
        return await self._watch.state(_read(_Unfolded, {"ids": request.query_params.getlist("id")}).ids)

    async def _studies(self, request: Request) -> Any:
        offers = await asyncio.to_thread(studies.offers)
        return [
            {"name": name, "preset": offer.preset, "about": offer.about, "for_people": offer.for_people}
            for name, offer in offers.items()
        ]

    async def _qr_code(self, request: Request) -> Any:
        """Of a seat's link or, without an id, of the address for the room."""
        if "id" not in request.query_params:
            return {"image": handouts.qr_code(self._lab.address)}
        return {"image": handouts.seat_qr_code(self._lab, _read(_One, dict(request.query_params)).id)}

    async def _sheet(self, request: Request) -> Response:
        session = _read(_One, dict(request.query_params)).id
        return HTMLResponse(await asyncio.to_thread(handouts.sheet, self._lab, session))

    async def _receipts(self, request: Request) -> Response:
        session = _read(_One, dict(request.query_params)).id
        return HTMLResponse(await asyncio.to_thread(handouts.receipts, self._lab, session))

    async def _report(self, request: Request) -> Response:
        async with self._reporting:
            path = await asyncio.to_thread(handouts.report_file, self._lab, _name(request).partition("/")[2])
        # The report's own script must not act as the admin.
        headers = {"content-security-policy": "sandbox allow-scripts allow-downloads"}
        return Response(
            path.read_bytes(), headers=headers, media_type=mimetypes.guess_type(path.name)[0] or "text/plain"
        )

    async def _dataset(self, request: Request) -> Response:
        return Response(
            await asyncio.to_thread(handouts.dataset_zip, self._lab), media_type="application/zip"
        )

    async def _payments(self, request: Request) -> Response:
        return Response(await asyncio.to_thread(handouts.payments_csv, self._lab), media_type="text/csv")

    async def _preflight(self, request: Request) -> Any:
        return {"checks": await preflight(self._lab)}

    async def _check_study(self, request: Request) -> Any:
        study = await self._chosen_study(request)
        again = study.name in self._lab.folder.state()["studies"]
        return studies.size_of(study) | {"again": again, "checks": await preflight(self._lab, study)}

    async def _estimate(self, request: Request) -> Any:
        study, choice = await self._chosen_study(request), _read(_Choice, await request.body())
        cap, spent = self._lab.budget_with(study), self._lab.pool.budget.spent_usd
        left = None if cap is None else cap - spent
        return await asyncio.to_thread(check_cost, study, choice.study, choice.model.strip(), left)

    async def _open_study(self, request: Request) -> Any:
        study = await self._chosen_study(request)
        for check in await preflight(self._lab, study):
            if check.result == "failed":
                raise SeatlabError(f"{check.name}: {check.detail}")
        return {"opened": await self._lab.open_study(study, again=True)}

    async def _chosen_study(self, request: Request) -> Study:
        choice = _read(_Choice, await request.body())
        seed = lab_seed(self._lab.folder.secret("secret_key"))
        study = await asyncio.to_thread(studies.load_offer, choice.study, choice.model.strip(), seed)
        self._lab.check_study(study)
        return study

    async def _take_over(self, request: Request) -> None:
        await desk.take_over(self._lab, _read(_Takeover, await request.body()).seats)

    async def _move_seat(self, request: Request) -> None:
        await desk.move_seat(self._lab, _read(_One, await request.body()).id)

    async def _close(self, request: Request) -> None:
        closing = _read(_Closing, await request.body())
        await desk.close_session(self._lab, closing.id, closing.why, closing.came)

    async def _free_computers(self, request: Request) -> None:
        await desk.free_computers(self._lab, _read(_One, await request.body()).id)

    async def _paid(self, request: Request) -> None:
        paid = _read(_Paid, await request.body())
        await desk.mark_paid(self._lab, paid.id, paid.amount)

    async def _pause(self, request: Request) -> None:
        await self._lab.pause(_read(_Pause, await request.body()).paused)

    async def _use_fallbacks(self, request: Request) -> None:
        self._lab.outages.use_fallbacks()

    async def _retry_models(self, request: Request) -> None:
        self._lab.pool.resume()

    async def _budget(self, request: Request) -> None:
        await self._lab.change_budget(_read(_Budget, await request.body()).usd)


def _name(request: Request) -> str:
    return str(request.scope["path"]).removeprefix("/console").removeprefix("/")


def _read(kind: type[Asked], given: bytes | dict[str, Any]) -> Asked:
    try:
        return kind.model_validate_json(given) if isinstance(given, bytes) else kind.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise SeatlabError(
            f"The request is not valid. {' '.join(map(str, first['loc']))}: {first['msg']}."
        ) from None


def _json(content: Any, status: int = 200) -> Response:
    return Response(
        json.dumps(content, default=vars, separators=(",", ":")), status, media_type="application/json"
    )
