"""Seats that talk to a model directly, with no game."""

import asyncio
from contextlib import asynccontextmanager

from llm_bots.chat import Message, Request
from llm_bots.journal import Journal
from llm_bots.providers.limiter import RetryPolicy
from llm_bots.providers.pool import ModelPool
from llm_bots.settings import ModelSettings
from tests.support.standin import MODEL

QUICK = RetryPolicy(first_wait=0.001, longest_wait=0.01)
SCHEMA = {
    "type": "object",
    "properties": {
        "vote": {"type": "string", "enum": ["Yes", "No"]},
        "offer": {"type": "integer", "minimum": 2, "maximum": 9},
        "reason": {"type": "string"},
    },
    "required": ["vote", "offer", "reason"],
    "additionalProperties": False,
}


def request(*texts, index=1, attempt=1, reply="schema", schema=SCHEMA):
    messages = [Message.of("user", text) for text in texts or ["Vote."]]
    return Request(messages, reply, schema if reply == "schema" else None, "app", "Vote", index, attempt)


def model_at(server, **settings):
    return ModelSettings(**{"provider": "openai", "model": MODEL, "base_url": server.url} | settings)


def in_turn(*responses):
    """A stand-in's `reply` that gives these responses, and then its own answers."""
    remaining = iter(responses)
    return lambda body: next(remaining, None)


@asynccontextmanager
async def seats(path, settings, count=1, **options):
    with Journal(path) as journal:
        async with ModelPool(**{"retry": QUICK} | options) as pool:
            yield pool, [pool.chat(settings, journal.seat(number)) for number in range(1, count + 1)]


def ask(path, settings, *requests, prepared=False, **options):
    """One seat's last reply."""

    async def run():
        async with seats(path, settings, **options) as (pool, [chat]):
            if prepared:
                await pool.prepare(settings)
            return [await chat.complete(each) for each in requests or [request()]][-1]

    return asyncio.run(run())


def prepare(settings, **options):
    async def run():
        async with ModelPool(**options) as pool:
            await pool.prepare(settings)
            return pool.facts(settings)

    return asyncio.run(run())


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)
