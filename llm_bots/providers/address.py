"""Where a seat's requests go, and which key may go with them. Nothing here uses the network."""

import ipaddress
import os
import urllib.request
from dataclasses import dataclass
from functools import cached_property

from yarl import URL

from llm_bots.errors import CannotContinue
from llm_bots.settings import ModelSettings, Service

HOMES = {"openai": URL("https://api.openai.com/v1"), "anthropic": URL("https://api.anthropic.com")}
DOMAINS: dict[Service, tuple[str, ...]] = {
    "openai": ("openai.com",),
    "azure": ("azure.com", "azure-api.net"),
    "anthropic": ("anthropic.com",),
    "openrouter": ("openrouter.ai",),
    "gemini": ("googleapis.com",),
    "deepseek": ("deepseek.com",),
    "mistral": ("mistral.ai",),
    "groq": ("groq.com",),
}
_OLLAMA_PORT = 11434
_PRIVATE_SUFFIXES = (".local", ".lan", ".internal", ".home.arpa")


@dataclass(frozen=True)
class Address:
    url: URL
    provider: str = "openai"  # whose API it speaks
    api_key_env: str | None = None
    headers_env: tuple[tuple[str, str], ...] = ()
    named_service: Service | None = None

    @classmethod
    def of(cls, settings: ModelSettings) -> "Address":
        url = _parse(settings.base_url, "base_url") if settings.base_url else _default_url(settings.provider)
        if settings.provider == "anthropic":  # its client adds these itself
            url = url.with_path(url.path.removesuffix("/messages").removesuffix("/v1"), keep_query=True)
        headers_env = tuple(settings.headers_env.items())
        return cls(url, settings.provider, settings.api_key_env, headers_env, settings.service)

    def __str__(self) -> str:
        return str(self.url.with_query(None))

    @property
    def host(self) -> str:
        return self.url.host or ""

    @cached_property
    def service(self) -> Service | None:
        """Who answers here, as far as the study or the address tells."""
        if self.named_service:
            return self.named_service
        for service, domains in DOMAINS.items():
            if any(self.host == domain or self.host.endswith(f".{domain}") for domain in domains):
                return service
        return "ollama" if self.url.port == _OLLAMA_PORT else None

    @property
    def loopback(self) -> bool:
        number = _ip(self.host)
        return number.is_loopback if number else self.host == "localhost"

    @cached_property
    def private(self) -> bool:
        number = _ip(self.host)
        return (
            not number.is_global if number else "." not in self.host or self.host.endswith(_PRIVATE_SUFFIXES)
        )

    @property
    def self_hosted(self) -> bool:
        """A private address may also be a gateway to a hosted service."""
        return self.private and self.service not in DOMAINS

    def proxy(self) -> str | None:
        if self.loopback or urllib.request.proxy_bypass(self.host):
            return None
        proxy = urllib.request.getproxies().get(self.url.scheme)
        return f"http://{proxy}" if proxy and "://" not in proxy else proxy

    @cached_property
    def trusted(self) -> bool:
        """A study file from elsewhere must not be able to collect the user's key by naming a base_url."""
        own = (HOMES[self.provider], _default_url(self.provider))
        return self.loopback or self.url.origin() in [url.origin() for url in own]

    @property
    def key_variable(self) -> str | None:
        return self.api_key_env or (self._default_key if self.trusted else None)

    @property
    def _default_key(self) -> str:
        return f"{self.provider.upper()}_API_KEY"

    def key(self) -> str | None:
        name = self.key_variable
        key = _secret_in(name) if name else ""
        if key or ((self.private or self.headers_env) and not self.api_key_env):
            return key or None
        if name is None:
            raise CannotContinue(
                f"{self.host} is not sent {self._default_key} unasked; "
                "set api_key_env to the name of the environment variable that holds its key."
            )
        _check_is_a_name(name, "api_key_env")
        raise CannotContinue(f"There is no key for {self.host}; set the environment variable {name}.")

    def further_headers(self) -> dict[str, str]:
        headers = {header: _secret_in(name) for header, name in self.headers_env}
        for header, name in self.headers_env:
            if not headers[header]:
                _check_is_a_name(name, f"headers_env.{header}")
                raise CannotContinue(
                    f"The header {header} has no value; set the environment variable {name}."
                )
        return headers

    def secrets(self) -> list[str]:
        return [self.key() or "", *self.further_headers().values()]


def outside_host(settings: ModelSettings) -> str | None:
    """The host that is sent this seat's pages, or None when they stay on this computer."""
    if settings.provider == "local":
        return None
    address = Address.of(settings)
    if not address.loopback:
        return address.host
    return DOMAINS[address.service][0] if address.service in DOMAINS else None


def _secret_in(name: str) -> str:
    secret = os.environ.get(name, "").strip()
    if not (secret.isascii() and secret.isprintable()):
        raise CannotContinue(f"The key in {name} holds characters that no key has; copy it again.")
    return secret


def _check_is_a_name(name: str, setting: str) -> None:
    if not name.isupper():  # perhaps the key itself, so it is not repeated
        raise CannotContinue(f"{setting} must be the name of an environment variable that holds the key.")


def _default_url(provider: str) -> URL:
    variable = f"{provider.upper()}_BASE_URL"
    named = os.environ.get(variable)
    return _parse(named, variable) if named else HOMES[provider]


def _parse(text: str, source: str) -> URL:
    try:
        url = URL(text.strip())
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise CannotContinue(f"{source} must be a web address such as {HOMES['openai']}.")
    if url.user or url.password:
        raise CannotContinue(f"{source} must hold no user name or password; name a key with api_key_env.")
    return url.with_path(url.path.rstrip("/").removesuffix("/chat/completions"), keep_query=True)


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
