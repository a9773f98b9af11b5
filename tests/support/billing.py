"""Counts and bills requests as each provider documents it, independently of Seatlab's own prices."""

import json
import time
import zlib
from dataclasses import dataclass, field

SHORTEST_PREFIX = 1024  # tokens
LOOK_BACK = 20  # blocks before a breakpoint in which Anthropic looks for an earlier one
LIFETIME = 300  # seconds since the last use


def text_of(content):
    return content if isinstance(content, str) else "\n\n".join(part.get("text", "") for part in content)


def tokens_in(text):
    return len(text.encode()) // 4 + 1


@dataclass
class Bill:
    """The default rates are Claude Sonnet 5.6's, in dollars for a million tokens."""

    service: str  # "anthropic", "openrouter" or "openai"
    input: float = 2
    output: float = 10
    read: float = 0.1
    write: float = 2.5
    has_cache: bool = True
    usd: float = 0
    tokens: dict = field(default_factory=lambda: dict.fromkeys(["fresh", "read", "write", "output"], 0))
    _cache: dict = field(default_factory=dict)

    def usage(self, body, reply, native):
        """The `usage` of a response, in the form of Anthropic's own API or of Chat Completions."""
        fresh, read, write = self._split(body, native)
        output = tokens_in(reply)
        usd = (fresh * self.input + read * self.read + write * self.write + output * self.output) / 1e6
        usd *= 0.5 if body.get("service_tier") == "flex" else 1
        self.usd += usd
        for kind, count in zip(self.tokens, (fresh, read, write, output), strict=True):
            self.tokens[kind] += count
        if native:
            counts = {"cache_read_input_tokens": read, "cache_creation_input_tokens": write}
            return {"input_tokens": fresh, "output_tokens": output, **counts}
        total = fresh + read + write
        usage = {"prompt_tokens": total, "completion_tokens": output, "total_tokens": total + output}
        if self.service != "anthropic":
            usage["prompt_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": write}
        return usage | ({"cost": usd} if self.service == "openrouter" else {})

    def _caches(self, body, native):
        if self.service == "openai":
            return body.get("prompt_cache_options", {}).get("mode") != "explicit"
        return "cache_control" in body and (native or self.service == "openrouter")

    def _split(self, body, native):
        """A cache holds whole prompts. The schema comes first, so another one finds none of them."""
        form = body.get("response_format") or body.get("output_config")
        mark = zlib.crc32(json.dumps([body["model"], body.get("prompt_cache_key"), form]).encode())
        prefixes, total = [], 0
        for content in [body.get("system", ""), *(message["content"] for message in body["messages"])]:
            text = text_of(content)
            mark, total = zlib.crc32(text.encode(), mark), total + tokens_in(text)
            prefixes.append((mark, total))
        if not (self.has_cache and self._caches(body, native)) or total < SHORTEST_PREFIX:
            return total, 0, 0
        now = time.monotonic()
        alive = [
            prefix for prefix in prefixes[-LOOK_BACK:] if self._cache.get(prefix, -LIFETIME) > now - LIFETIME
        ]
        read = alive[-1][1] if alive else 0
        self._cache |= dict.fromkeys([*alive[-1:], prefixes[-1]], now)
        return 0, read, total - read
