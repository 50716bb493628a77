"""A client for web APIs, with pagination, rate limits and retries."""

import time
from collections.abc import Callable, Iterator, Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from abreast.errors import InputError, JobError
from abreast.system.secrets import masked
from abreast.system.streams import one_line

# These limits are judgements.
_TRIES = 5
_LONGEST_WAIT = 600.0  # For one request, over all its tries.
_TIMEOUT = httpx.Timeout(30.0, connect=10.0)
_MOST_PAGES = 500
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)

_Check = Callable[[], bool]


class ServiceError(JobError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(masked(one_line(message)))
        self.status = status


class Forbidden(ServiceError):
    """The token lacks the permission, so a retry would not help."""


class _TransientError(Exception):
    def __init__(self, error: ServiceError, wait: float | None = None, *, maybe_done: bool = False) -> None:
        self.error, self.wait, self.maybe_done = error, wait, maybe_done


def pause(seconds: float) -> None:
    time.sleep(seconds)


class Api:
    """One API's root URL and credentials. Messages show `name` and never the URL, as a webhook's URL is a secret."""

    def __init__(self, name: str, root: str, headers: Mapping[str, str], say: Callable[[str], None]) -> None:
        try:
            url = httpx.URL(root)
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise InputError(f"the address of {name} is not a URL; it should start with https://")
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise InputError(f"the token for {name} holds a line break or a character that is not ASCII; set it again")
        self._name, self._root, self._say = name, root, say
        self._headers = {"User-Agent": "abreast", **headers}
        self._tls = httpx.create_ssl_context() if url.scheme == "https" else False

    def get(self, path: str, **query: str | int) -> Any:
        return self._json(self._send("GET", self._url(path, query), None))

    def pages(self, path: str, **query: str | int) -> Iterator[Any]:
        url, seen = self._url(path, query), set()
        while str(url) not in seen:
            seen.add(str(url))
            response = self._send("GET", url, None)
            if not isinstance(items := self._json(response), list) or len(seen) > _MOST_PAGES:
                raise ServiceError(f"{self._name} did not answer with a finite list; check the API's address")
            yield from items
            if items and (next_link := response.links.get("next")):
                # Use only the link's query: the token must not go to another host, and a server may have two names.
                url = url.copy_merge_params(httpx.URL(next_link["url"]).params)

    def set(self, method: str, path: str, body: object = None) -> Any:
        """Send an idempotent request."""
        response = self._send(method, self._url(path, {}), body)
        return self._json(response) if response.content else None

    def create(self, path: str, body: object, has_arrived: _Check | None) -> None:
        """POST at most once. A try that may have arrived is repeated only if `has_arrived` returns False."""
        self._send("POST", self._url(path, {}), body, once=True, has_arrived=has_arrived)

    def _url(self, path: str, query: Mapping[str, str | int]) -> httpx.URL:
        return httpx.URL(self._root + path).copy_merge_params(query) if query else httpx.URL(self._root + path)

    def _send(
        self, method: str, url: httpx.URL, body: object, *, has_arrived: _Check | None = None, once: bool = False
    ) -> httpx.Response:
        tries, waited = 0, 0.0
        while True:
            try:
                return self._try(method, url, body, tries)
            except _TransientError as transient:
                wait = 2.0**tries if transient.wait is None else transient.wait
                tries, waited = tries + 1, waited + wait
                in_doubt = once and transient.maybe_done
                if in_doubt and has_arrived is None:
                    raise ServiceError(f"{transient.error}; it may have arrived, so it was not sent again") from None
                if waited > _LONGEST_WAIT:
                    raise ServiceError(f"{transient.error}, and asks to wait {wait:.0f} s; try again later") from None
                if tries < _TRIES:
                    self._say(f"{transient.error}; trying again in {wait:.0f} s")
                    pause(wait)
                if in_doubt and has_arrived and has_arrived():
                    return httpx.Response(httpx.codes.CREATED)
                if tries == _TRIES:
                    raise ServiceError(f"{transient.error}, {_TRIES} times", transient.error.status) from None

    def _try(self, method: str, url: httpx.URL, body: object, tries: int) -> httpx.Response:
        try:
            with httpx.Client(headers=self._headers, timeout=_TIMEOUT, verify=self._tls) as client:
                response = client.request(method, url, json=body)
                if (moved := response.next_request) and moved.method == method and _is_same_server(moved.url, url):
                    response = client.send(moved)  # The repository was renamed.
        except httpx.RequestError as error:
            failure = ServiceError(f"{self._name} could not be reached ({str(error) or type(error).__name__})")
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise ServiceError(f"{failure}; if it has a private authority, name that in SSL_CERT_FILE") from None
            raise _TransientError(failure, maybe_done=not isinstance(error, _NEVER_SENT)) from None
        if response.is_success:
            return response
        status, detail = response.status_code, _error_text(response)
        message = f"{self._name} answered {status}" + (f" ({detail})" if detail else "")
        wait = _retry_after(response)
        if status == 429 or (status == 403 and (wait is not None or "rate limit" in detail.lower())):
            raise _TransientError(ServiceError(message, status), 60.0 * 2**tries if wait is None else wait)
        if status >= 500 or status == 408:
            is_in_doubt = status != 503 or wait is None  # A 503 with a waiting time means that it was rejected.
            raise _TransientError(ServiceError(message, status), wait, maybe_done=is_in_doubt)
        raise (Forbidden if status == 403 else ServiceError)(message, status)

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise ServiceError(f"{self._name} did not answer with JSON; check the API's address") from None


def _is_same_server(one: httpx.URL, other: httpx.URL) -> bool:
    return (one.scheme, one.netloc) == (other.scheme, other.netloc)


def _error_text(response: httpx.Response) -> str:
    try:
        document = response.json()
    except ValueError:
        return "" if "<" in response.text else response.text.strip()[:100]
    return str(document.get("message") or document.get("error") or "")[:200] if isinstance(document, dict) else ""


def _retry_after(response: httpx.Response) -> float | None:
    """Return the seconds that the server asks to wait, if any. Retry-After holds seconds or a date."""
    headers = response.headers
    try:
        if after := headers.get("retry-after", "").strip():
            seconds = float(after) if after[0].isdigit() else parsedate_to_datetime(after).timestamp() - time.time()
            return max(seconds, 0.0)
        for prefix in ("x-ratelimit", "ratelimit"):
            if headers.get(f"{prefix}-remaining") == "0":
                return max(int(headers.get(f"{prefix}-reset", "")) - time.time(), 0.0) + 1
    except ValueError:
        pass
    return None
