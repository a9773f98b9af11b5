"""A server on loopback that is no language model: it draws valid answers from the schema.

It speaks Chat Completions and Anthropic's Messages.

    with StandIn(latency=0.1, faults=1 / 3) as server:
        settings = ModelSettings(provider="openai", model=MODEL, base_url=server.url)

For benchmarks, `python -m tests.support.standin --latency 1` runs it alone and prints its URL.
"""

import argparse
import asyncio
import contextlib
import inspect
import json
import math
import random
import re
import socket
import threading
import zlib
from collections import Counter
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.billing import text_of

MODEL = "stand-in-not-a-model"
TEXT = "Stand-in text, not from a model."
GARBAGE = "%%% stand-in garbage %%%"
FAULTS = ("rate_limit", "server_error", "drop", "stall", "no_choices", "garbage_body", "garbage_reply")


@dataclass
class Raw:
    """A whole HTTP response. A body that is not bytes is sent as JSON."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


def error(status, message, code=None, headers=None, **more):
    return Raw(status, {"error": {"message": message, "code": code, **more}}, headers or {})


def completion(content, finish_reason="stop", refusal=None, usage=None, headers=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choices = [{"index": 0, "message": message, "finish_reason": finish_reason}]
    body = {"id": "stand-in", "object": "chat.completion", "created": 0, "model": MODEL}
    return Raw(200, body | {"choices": choices, "usage": usage}, headers or {})


def anthropic_message(text, stop_reason="end_turn", usage=None):
    body = {"id": "stand-in", "type": "message", "role": "assistant", "model": MODEL}
    content = [{"type": "text", "text": text}] if isinstance(text, str) else text
    return Raw(200, body | {"content": content, "stop_reason": stop_reason, "usage": usage})


def schema_of(body):
    form = body.get("output_config", {}).get("format") or body.get("response_format", {}).get("json_schema")
    return form and form["schema"]


def draw(schema, rng):
    """A value that the JSON schema allows; null only where nothing else is."""
    if "anyOf" in schema:
        return draw(min(schema["anyOf"], key=lambda option: option.get("type") == "null"), rng)
    if "enum" in schema:
        return rng.choice([value for value in schema["enum"] if value is not None] or [None])
    kind = schema["type"]
    if isinstance(kind, list):
        kind = min(kind, key=lambda name: name == "null")
    if kind == "object":
        return {name: draw(part, rng) for name, part in schema["properties"].items()}
    if kind in ("integer", "number"):
        low = schema.get("minimum", min(0, schema.get("maximum", 0)))
        high = schema.get("maximum", low + 10)
        return rng.randint(math.ceil(low), math.floor(high)) if math.ceil(low) <= high else low
    if kind == "boolean":
        return rng.random() < 0.5
    return TEXT[: schema.get("maxLength")] if kind == "string" else None


def answer_to(body):
    """A valid answer where a request has no schema, from the questions as the default frame words them."""
    page = text_of(body["messages"][-1]["content"])
    rng, answers = random.Random(page), {}
    for key, asked in re.findall(
        r"^Question \((\w+)\):(.*?)(?=^Question \(|\Z)", page, re.MULTILINE | re.DOTALL
    ):
        options = re.findall(r"^• (.*)", asked, re.MULTILINE)
        lowest = re.search(r"lowest allowed is (-?\d+)", asked)
        answers[key] = rng.choice(options) if options else lowest[1] if lowest else "1"
    return answers | {"reason": TEXT}


class StandIn:
    """
    latency: seconds before each response.
    faults: the share of calls that get one of FAULTS, drawn from `seed`. A stall lasts `stall` seconds.
    reply: a function, plain or async, of the request's body. It gives the reply's text, a dict to send as
        that text in JSON, a `Raw` response, or None for the default answer.
    models: the `Raw` response of GET /models.
    pages: further `Raw` responses by path, such as a server's own description.
    slots: how many requests it works on at once. It then queues the others, and finishes abandoned ones too.
    bill: a `Bill` that counts the tokens.
    record: whether to keep each request's body in `requests`, and its headers in `headers`.
    """

    def __init__(
        self,
        latency=0,
        faults=0.0,
        reply=None,
        *,
        seed=0,
        stall=5.0,
        models=None,
        pages=None,
        slots=None,
        bill=None,
        record=True,
        port=0,
    ):
        self.latency, self.faults, self.reply, self.seed, self.stall = latency, faults, reply, seed, stall
        self.models = models or Raw(200, {"data": [{"id": MODEL}]})
        self.pages, self.slots, self.bill, self.record = pages or {}, slots, bill, record
        self._places = asyncio.Semaphore(slots) if slots else contextlib.nullcontext()
        self.requests, self.headers = [], []
        self.calls = self.in_flight = self.most_in_flight = 0
        self.faults_given = Counter()
        self._times_seen = Counter()
        self._socket = socket.create_server(("127.0.0.1", port), backlog=4096)
        self.port = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        self._loop, self._stop = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(
            target=self._loop.run_until_complete, args=(self._serve(),), daemon=True
        )
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        self._loop.close()

    async def _serve(self):
        app = web.Application(client_max_size=2**26)
        app.add_routes([web.post(f"/v1/{path}", self._handle) for path in ("chat/completions", "messages")])
        app.add_routes([web.route("*", "/{path:.*}", self._describe)])
        runner = web.AppRunner(
            app, access_log=None, handler_cancellation=not self.slots, shutdown_timeout=0.1
        )
        await runner.setup()
        await web.SockSite(runner, self._socket, backlog=4096).start()
        await self._stop.wait()
        await runner.cleanup()

    async def _describe(self, request):
        pages = {"/v1/models": self.models} | self.pages
        return _response(pages.get(request.path) or Raw(404))

    async def _handle(self, request):
        data = await request.read()
        body = json.loads(data)
        self.calls += 1
        if self.record:
            self.requests.append(body)
            self.headers.append(dict(request.headers))
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            async with self._places:
                await asyncio.sleep(self.latency)
            return _response(await self._answer(request, body, zlib.crc32(data)))
        finally:
            self.in_flight -= 1

    async def _answer(self, request, body, fingerprint):
        fault = self._draw_fault(body, fingerprint)
        answer = await self._misbehave(fault, request) if fault else self.reply and self.reply(body)
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, Raw):
            return answer
        if answer is None:
            schema = schema_of(body)
            answer = draw(schema, random.Random(fingerprint)) if schema else TEXT
        text = answer if isinstance(answer, str) else json.dumps(answer)
        native = request.path.endswith("messages")
        usage = self.bill.usage(body, text, native) if self.bill else _usage(body, text, native)
        return anthropic_message(text, usage=usage) if native else completion(text, usage=usage)

    def _draw_fault(self, body, fingerprint):
        """Depends on the request and how often it came, not on the order of arrival."""
        if not self.faults:
            return None
        self._times_seen[fingerprint] += 1
        rng = random.Random(f"{self.seed} {fingerprint} {self._times_seen[fingerprint]}")
        if rng.random() >= self.faults:
            return None
        fault = rng.choice(FAULTS)
        if fault == "garbage_reply" and any(
            GARBAGE in text_of(message["content"]) for message in body["messages"][-2:]
        ):
            fault = "garbage_body"  # a model that is asked to correct itself does so
        self.faults_given[fault] += 1
        return fault

    async def _misbehave(self, fault, request):
        if fault == "stall":
            await asyncio.sleep(self.stall)
        if fault in ("stall", "drop"):
            request.transport.abort()
            return Raw()
        return {
            "rate_limit": error(429, "Rate limit reached.", "rate_limit_exceeded", {"Retry-After": "0"}),
            "server_error": error(500, "The server had an error."),
            "no_choices": Raw(200, {"model": MODEL, "choices": None}),
            "garbage_body": Raw(200, b"<html>\xff not JSON"),
            "garbage_reply": GARBAGE,
        }[fault]


def _usage(body, reply, native):
    size = len(body.get("system", "")) + sum(len(text_of(each["content"])) for each in body["messages"])
    read, written = size // 4 + 1, len(reply) // 4 + 1
    if native:
        return {"input_tokens": read, "output_tokens": written}
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


def _response(raw):
    body = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
    return web.Response(status=raw.status, body=body, headers=raw.headers, content_type="application/json")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {
        "latency": 0.0,
        "faults": 0.0,
        "stall": 5.0,
        "seed": 0,
        "port": 0,
        "slots": 0,
    }.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    with StandIn(**vars(parser.parse_args()), record=False) as server, contextlib.suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
