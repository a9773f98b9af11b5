"""Asks a self-hosted server for its context length and its own sampling defaults."""

import json
from typing import Any

from llm_bots.providers.backend import Exchange, ServerFacts
from llm_bots.providers.connection import PREFLIGHT_SECONDS, Connection, Response

_LOADING_SECONDS = 120
_SAMPLING = (
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "repeat_penalty",
    "presence_penalty",
    "frequency_penalty",
)
# What Ollama's compatible endpoint applies where neither the request nor the Modelfile says otherwise.
_OLLAMA_SAMPLING = {"top_k": 40, "repeat_penalty": 1.1}
_OLLAMA_OVERRIDES = {"temperature": 1, "top_p": 1}


async def ask_server(connection: Connection, model: str, models: Response) -> ServerFacts:
    listed = _listed(_at(_json(models), "data"), "id", model)
    url = connection.address.url
    root = str(url.with_path(url.path.removesuffix("/v1"))).rstrip("/")
    if context := _count(listed, "max_model_len"):  # vLLM
        return ServerFacts(context=context)
    if _at(listed, "owned_by") == "llamacpp":
        return _llama_server(_json(await connection.get(f"{root}/props")))
    if _at(_json(await connection.get(f"{root}/api/version")), "version"):
        shown = _json(await connection.post(f"{root}/api/show", {"model": model}, PREFLIGHT_SECONDS))
        # An empty prompt only loads the model, which is when Ollama settles on its context.
        await connection.post(f"{root}/api/generate", {"model": model, "stream": False}, _LOADING_SECONDS)
        return _ollama(model, shown, _json(await connection.get(f"{root}/api/ps")))
    return ServerFacts()


def _llama_server(props: Any) -> ServerFacts:
    settings = _at(props, "default_generation_settings")
    values = {name: _at(settings, "params", name) for name in _SAMPLING}
    sampling = {name: round(value, 4) for name, value in values.items() if isinstance(value, int | float)}
    return ServerFacts("llama-server", _count(settings, "n_ctx"), _count(props, "total_slots"), sampling)


def _ollama(model: str, shown: Any, running: Any) -> ServerFacts:
    lines = (line.split() for line in str(_at(shown, "parameters") or "").splitlines())
    own = {words[0]: _json_value(words[1]) for words in lines if len(words) == 2}
    sampling = {name: own[name] for name in _SAMPLING if isinstance(own.get(name), int | float)}
    loaded = _listed(_at(running, "models"), "name", model, or_only=False)
    context = _count(loaded, "context_length") or _count(own, "num_ctx")
    abilities = _at(shown, "capabilities")
    return ServerFacts(
        "ollama",
        context,
        sampling=_OLLAMA_SAMPLING | sampling | _OLLAMA_OVERRIDES,
        drops_images=isinstance(abilities, list) and "vision" not in abilities,
    )


def _listed(entries: Any, key: str, model: str, *, or_only: bool = True) -> Any:
    """A server of one model answers to any name."""
    entries = entries if isinstance(entries, list) else []
    named = [entry for entry in entries if _at(entry, key) in (model, f"{model}:latest")]
    return next(iter(named or (entries if or_only and len(entries) == 1 else [])), None)


def _json(response: Response | Exchange) -> Any:
    return _json_value(response.body) if isinstance(response, Response) and response.status == 200 else None


def _json_value(text: str | bytes) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return None


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _count(value: Any, key: str) -> int | None:
    count = _at(value, key)
    return count if isinstance(count, int) and count > 0 else None
