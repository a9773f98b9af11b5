"""The embedded model: mistralrs in a child process."""

import asyncio
import contextlib
import importlib.util
import json
import random
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from llm_bots.chat import ReplyMode
from llm_bots.errors import CannotContinue
from llm_bots.providers.backend import (
    TOO_LONG,
    Call,
    Exchange,
    Parameters,
    ServerFacts,
    Tokens,
    map_values,
    schema_in,
    takes_no_pictures,
)
from llm_bots.settings import ModelSettings

PARAMS = ("top_k", "min_p", "presence_penalty", "frequency_penalty", "repetition_penalty")
FREE_TEXT_TOKENS = 1024  # the output cap where neither the study nor a schema gives one
LONGEST_STRING = 300  # characters
MOST_SKIPPED = 16  # draws of the sampler, before a request
_LARGEST_NUMBER = 10**9
_NUMBER_STEP = 0.0001
_NUMBER_LENGTH = 16


def is_installed() -> bool:
    return importlib.util.find_spec("mistralrs") is not None


def check_local(settings: ModelSettings) -> None:
    if not is_installed():
        raise CannotContinue(
            "local: needs the package mistralrs, which is not made for every computer and is not installed "
            "on this one. Run the model with Ollama or llama-server, and name that as openai:MODEL."
        )
    names = ("seed", "reasoning_effort", "base_url", "api_key_env", "service")
    unmet = [name for name in names if getattr(settings, name) is not None]
    unmet += [name for name in ("headers_env", "flex", "probabilities") if getattr(settings, name)]
    unmet += [f"params.{name}" for name in settings.params if name not in PARAMS]
    if unmet:
        raise CannotContinue(
            f"The embedded model cannot honour {' or '.join(unmet)}; take that out of the study."
        )


def finite(schema: Mapping[str, Any], max_tokens: int | None) -> Parameters:
    """The schema with an end to every string and number, since a small model may never stop by itself."""
    strings, fixed_length = 0, len(json.dumps(list(schema.get("properties", ()))))

    def measure(value: Parameters) -> Parameters:
        nonlocal strings, fixed_length
        strings += value.get("type") == "string" and "enum" not in value
        options = [len(json.dumps(option)) for option in value.get("enum", ())]
        fixed_length += max(
            options, default=_NUMBER_LENGTH if value.get("type") in ("integer", "number") else 4
        )
        return value

    def bound(value: Parameters) -> Parameters:
        kind = None if "enum" in value else value.get("type")
        if kind == "string":
            return value | {"maxLength": min(value.get("maxLength", room), room)}
        if kind in ("integer", "number"):
            step = {"multipleOf": _NUMBER_STEP} if kind == "number" else {}
            low = min(-_LARGEST_NUMBER, value.get("maximum", 0))
            return {"minimum": low, "maximum": max(_LARGEST_NUMBER, value.get("minimum", 0))} | step | value
        return value

    map_values(schema, measure)
    room = LONGEST_STRING
    if max_tokens and strings:
        room = max(1, min(room, (max_tokens - fixed_length) // strings))
    return map_values(schema, bound) | {"x-guidance": {"whitespace_flexible": False}}


class LocalModel:
    preferred_reply: ReplyMode = "schema"
    max_concurrency = 1  # one request already uses every core
    self_hosted = False

    def __init__(self, model: str) -> None:
        self._model = model
        self._process: subprocess.Popen[bytes] | None = None
        # One thread keeps requests and replies paired, even after a caller is cancelled.
        self._thread = ThreadPoolExecutor(1, "embedded-model")

    async def prepare(self, model: str) -> ServerFacts:
        reply = await self._ask({})
        if "error" in reply:
            raise CannotContinue(self._failure(reply).problem)
        return ServerFacts(context=reply["context"])

    def adapt(self, parameters: Parameters, call: Call) -> Parameters:
        sent, schema = dict(parameters), schema_in(parameters)
        # The engine takes no seed and starts every process alike, so the seed decides how far it skips ahead.
        place = random.Random(f"{call.seat} {call.request.index} {call.request.attempt}")
        sent["skipped_draws"] = place.randint(1, MOST_SKIPPED)
        if schema is None:
            sent.setdefault("max_tokens", FREE_TEXT_TOKENS)
        if sent.pop("response_format", None):
            grammar = finite(schema, sent.get("max_tokens")) if schema else {"type": "object"}
            sent |= {"grammar_type": "json_schema", "grammar": json.dumps(grammar)}
        return sent

    async def send(self, parameters: Parameters, call: Call) -> Exchange:
        settings = call.settings
        if any(message.images for message in call.request.messages):
            return Exchange("rejected", problem=takes_no_pictures(call))
        messages = [{"role": message.role, "content": message.text} for message in call.request.messages]
        # The default timeout is meant for servers. This work always ends, but a laptop may take minutes.
        seconds = settings.request_timeout if "request_timeout" in settings.model_fields_set else None
        try:
            async with asyncio.timeout(seconds):
                reply = await self._ask({"messages": messages, **parameters})
        except TimeoutError:
            self._kill()
            problem = f"The embedded model took more than {seconds:g} seconds; raise request_timeout."
            return Exchange("timeout", problem=problem)
        if "error" in reply:
            return self._failure(reply)
        outcome = "cut_off" if reply["finish"] == "length" else "ok"
        tokens = Tokens(reply["input"], reply["output"], reply["cached"])
        return Exchange(
            outcome,
            reply["text"],
            served_model=reply["model"],
            tokens=tokens,
            hidden_reasoning=reply["reasoning"],
        )

    async def close(self) -> None:
        self._kill()
        await asyncio.to_thread(self._thread.shutdown)

    def _failure(self, reply: Mapping[str, Any]) -> Exchange:
        error = reply["error"]
        if not reply["loaded"]:
            problem = (
                f"The embedded model {self._model} did not load ({error}); "
                "check the name or folder, and the connection to Hugging Face."
            )
            return Exchange("server_error", problem=problem)
        if "sequence length is greater" in error:
            return Exchange("too_long", problem=f"The transcript is too long for {self._model}. {TOO_LONG}")
        return Exchange("server_error", problem=f"The embedded model {self._model} failed ({error}).")

    async def _ask(self, request: Parameters) -> dict[str, Any]:
        if self._process is None or self._process.poll() is not None:
            self._kill()
            worker = Path(__file__).with_name("local_worker.py")
            command = [sys.executable, "-P", str(worker), self._model]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        line = json.dumps(request, default=dict).encode("ascii") + b"\n"
        return await asyncio.get_running_loop().run_in_executor(
            self._thread, _round_trip, self._process, line
        )

    def _kill(self) -> None:
        if self._process:
            self._process.kill()
            self._thread.submit(_reap, self._process)
            self._process = None


def _round_trip(process: "subprocess.Popen[bytes]", line: bytes) -> dict[str, Any]:
    assert process.stdin and process.stdout
    try:
        process.stdin.write(line)
        process.stdin.flush()
        reply: dict[str, Any] = json.loads(process.stdout.readline())
    except (OSError, ValueError):
        return {
            "error": f"its process ended with code {process.wait()}, perhaps for lack of memory",
            "loaded": True,
        }
    return reply


def _reap(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(OSError):
        process.communicate()
