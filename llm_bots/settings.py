"""Every control over a model seat. Files are read by the caller, so that these hold text, never paths."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator

# Request fields that `params` may not set, each with the setting that does.
_OWN_SETTINGS = {name: name for name in ("model", "temperature", "top_p", "seed", "reasoning_effort")} | {
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_tokens",
    "response_format": "reply",
}
_FIXED_FIELDS = ("messages", "system", "stream", "stream_options", "n", "best_of", "models")
_FLEX_TIMEOUT = 900  # seconds, as OpenAI advises

Service = Literal[
    "openai", "azure", "anthropic", "openrouter", "gemini", "deepseek", "mistral", "groq", "ollama"
]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Price(Strict):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)


class OpeningTurn(Strict):
    role: Literal["system", "user", "assistant"]
    content: str


class ModelSettings(Strict):
    # Where the model runs
    provider: Literal["openai", "anthropic", "local"]
    model: str
    base_url: str | None = None  # None: OPENAI_BASE_URL or ANTHROPIC_BASE_URL, else the maker's own
    service: Service | None = None  # who answers behind a gateway; None: as the address tells
    api_key_env: str | None = None  # None: see Address.key_variable
    headers_env: dict[str, str] = {}  # by header, the environment variable that holds its value
    price: Price | None = None
    flex: bool = Field(default=False, strict=True)
    request_timeout: float = Field(default=120, gt=0)
    max_concurrency: int = Field(default=256, ge=1)

    # Sent only when set
    temperature: float | None = Field(default=None, strict=True, ge=0)
    top_p: float | None = Field(default=None, strict=True, gt=0, le=1)
    seed: int | None = Field(default=None, strict=True)
    max_tokens: int | None = Field(default=None, strict=True, ge=1)
    reasoning_effort: str | None = None
    params: dict[str, JsonValue] = {}
    probabilities: bool = Field(default=False, strict=True)

    # The prompt
    system: str | None = None  # a role, added to the participant frame
    persona: str | None = None
    reasoning: Literal["none", "brief", "step_by_step"] = "brief"
    steps: str | None = None  # given steps for step_by_step
    memory: str = "full"
    reply: Literal["schema", "json", "text"] | None = None  # None: what suits the provider
    case: Literal["as_written", "upper", "lower"] = "as_written"
    images: bool | None = Field(default=None, strict=True)  # None: only pictures that no text describes
    opening: tuple[OpeningTurn, ...] = ()
    frame: dict[str, str] = {}  # replacements for entries of frame.toml
    attempts: int = Field(default=3, ge=1, le=10)  # replies for one page before the seat gives it up

    @property
    def service_tier(self) -> str:
        return "flex" if self.flex else str(self.params.get("service_tier", ""))

    @property
    def timeout(self) -> float:
        is_default = "request_timeout" not in self.model_fields_set
        return _FLEX_TIMEOUT if is_default and self.service_tier == "flex" else self.request_timeout

    @field_validator("headers_env")
    @classmethod
    def _header_names(cls, headers: dict[str, str]) -> dict[str, str]:
        for header in headers:
            if not re.fullmatch(r"[A-Za-z0-9_-]+", header):
                raise ValueError('each entry names a header and a variable, as in { X-Team = "TEAM_KEY" }')
        return headers

    @field_validator("memory")
    @classmethod
    def _known_memory(cls, memory: str) -> str:
        if not re.fullmatch(r"full|notes|none|last:[1-9]\d*", memory):
            raise ValueError(
                f'there is no memory "{memory}". Write full, notes, none or last:N, as in last:3.'
            )
        return memory

    @field_validator("params")
    @classmethod
    def _pass_through_only(cls, params: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name in params:
            if name in _OWN_SETTINGS:
                raise ValueError(
                    f"params cannot set {name}; use the seat's own setting {_OWN_SETTINGS[name]}"
                )
            if name in _FIXED_FIELDS:
                raise ValueError(f"params cannot set {name}, since a seat asks one model for one whole reply")
        return params
