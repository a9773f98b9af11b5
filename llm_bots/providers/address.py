"""Where a seat's requests go, and which key may go with them. Nothing here uses the network."""

import ipaddress
import os
import urllib.request
from dataclasses import dataclass

from yarl import URL

from llm_bots.errors import CannotContinue
from llm_bots.settings import ModelSettings

OPENAI = URL("https://api.openai.com/v1")
DEFAULT_KEY = "OPENAI_API_KEY"
_PRIVATE_SUFFIXES = (".local", ".lan", ".internal", ".home.arpa")


@dataclass(frozen=True)
class Address:
    url: URL
    api_key_env: str | None = None

    @classmethod
    def of(cls, settings: ModelSettings) -> "Address":
        url = _parse(settings.base_url, "base_url") if settings.base_url else _default_url()
        return cls(url, settings.api_key_env)

    def __str__(self) -> str:
        return str(self.url.with_query(None))

    @property
    def host(self) -> str:
        return self.url.host or ""

    def is_at(self, *domains: str) -> bool:
        return any(self.host == domain or self.host.endswith(f".{domain}") for domain in domains)

    @property
    def loopback(self) -> bool:
        number = _ip(self.host)
        return number.is_loopback if number else self.host == "localhost"

    @property
    def self_hosted(self) -> bool:
        number = _ip(self.host)
        return (
            not number.is_global if number else "." not in self.host or self.host.endswith(_PRIVATE_SUFFIXES)
        )

    def route(self, path: str) -> URL:
        return (self.url / path).with_query(self.url.query)

    def proxy(self) -> str | None:
        if self.loopback or urllib.request.proxy_bypass(self.host):
            return None
        proxy = urllib.request.getproxies().get(self.url.scheme)
        return f"http://{proxy}" if proxy and "://" not in proxy else proxy

    @property
    def key_variable(self) -> str | None:
        """A study file from elsewhere must not be able to collect OPENAI_API_KEY by naming a base_url."""
        if self.api_key_env:
            return self.api_key_env
        trusted = self.loopback or self.url.origin() in (OPENAI.origin(), _default_url().origin())
        return DEFAULT_KEY if trusted else None

    def key(self) -> str | None:
        name = self.key_variable
        key = os.environ.get(name, "").strip() if name else ""
        if not (key.isascii() and key.isprintable()):
            raise CannotContinue(f"The key in {name} holds characters that no key has; copy it again.")
        if key or (self.self_hosted and not self.api_key_env):
            return key or None
        if name is None:
            raise CannotContinue(
                f"{self.host} is not sent {DEFAULT_KEY} unasked; "
                "set api_key_env to the name of the environment variable that holds its key."
            )
        if not name.isupper():  # perhaps the key itself, so it is not repeated
            raise CannotContinue(
                "api_key_env must be the name of an environment variable that holds the key."
            )
        raise CannotContinue(f"There is no key for {self.host}; set the environment variable {name}.")


def outside_host(settings: ModelSettings) -> str | None:
    """The host that is sent this seat's pages, or None when they stay on this computer."""
    if settings.provider == "local":
        return None
    address = Address.of(settings)
    return None if address.loopback else address.host


def _default_url() -> URL:
    named = os.environ.get("OPENAI_BASE_URL")
    return _parse(named, "OPENAI_BASE_URL") if named else OPENAI


def _parse(text: str, source: str) -> URL:
    try:
        url = URL(text.strip())
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise CannotContinue(f"{source} must be a web address such as {OPENAI}.")
    if url.user or url.password:
        raise CannotContinue(f"{source} must hold no user name or password; name a key with api_key_env.")
    return url.with_path(url.path.rstrip("/").removesuffix("/chat/completions"), keep_query=True)


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
