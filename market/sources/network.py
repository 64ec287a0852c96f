"""What all downloads share: the mirror, retries with back-off, and plain HTTP."""

import os
import threading
import time
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

import httpx
import tenacity

from ...core.download_settings import DownloadSettings
from ...core.errors import InputError

ResultT = TypeVar("ResultT")

MIRROR_VARIABLE = "COVPOOL_MIRROR"
_LONGEST_WAIT_SECONDS = 120.0
_FAILURES_THAT_END_RETRIES = 3
_FAILURES_THAT_END_REQUESTS = 12


class RequestError(Exception):
    """A request got no usable answer. This says nothing about the stock that it asked for."""

    def __init__(self, cause: str, *, transient: bool = False, pause_seconds: float | None = None) -> None:
        super().__init__(cause)
        self.transient = transient
        self.pause_seconds = pause_seconds
        """Set by a rate limit: the least time for which all requests must wait."""


class NotFoundError(RequestError):
    """The source answered that it has no such thing."""


def status_error(status: int, retry_after: str = "") -> RequestError:
    """The error that an HTTP status stands for."""
    if status == 429:
        pause_seconds = float(retry_after) if retry_after.isdecimal() else 0.0
        return RequestError("rate limited (HTTP 429)", transient=True, pause_seconds=pause_seconds)
    return RequestError(f"HTTP {status}", transient=status >= 500 or status == 408)


def mirror_address() -> str | None:
    address = os.environ.get(MIRROR_VARIABLE, "").rstrip("/")
    if address and not address.startswith(("http://", "https://")):
        raise InputError(f"{MIRROR_VARIABLE} must start with http:// or https://, or be unset.")
    return address or None


def through_mirror(url: str, mirror: str | None) -> str:
    return url if mirror is None else f"{mirror}/{url.partition('://')[2]}"


class Retrier:
    """Retries the requests to one source, from any number of threads.

    A rate limit pauses every thread. When requests keep failing with no success between them, the source is
    taken to be down: first the retries stop, then the requests.
    """

    def __init__(self, settings: DownloadSettings) -> None:
        self._attempts = settings.retries + 1
        self._backoff = tenacity.wait_exponential(settings.backoff_seconds, max=_LONGEST_WAIT_SECONDS)
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._paused_until = 0.0
        self._failures_in_a_row = 0

    def run(self, request: Callable[[], ResultT]) -> ResultT:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._is_worth_retrying),
            stop=tenacity.stop_after_attempt(self._attempts),
            wait=self._backoff,
            before_sleep=self._share_pause,
            sleep=self._sleep,
            reraise=True,
        )
        failed = False
        try:
            return retrying(lambda: self._attempt(request))
        except RequestError as error:
            failed = not isinstance(error, NotFoundError)
            raise
        finally:
            with self._lock:
                self._failures_in_a_row = self._failures_in_a_row + 1 if failed else 0
                if self._failures_in_a_row >= _FAILURES_THAT_END_REQUESTS:
                    self.stop()

    def stop(self) -> None:
        """Wake the waiting threads, and send nothing more."""
        self._stopped.set()

    def _attempt(self, request: Callable[[], ResultT]) -> ResultT:
        self._sleep(self._paused_until - time.monotonic())
        if self._stopped.is_set():
            raise RequestError("not requested, as the source kept failing")
        return request()

    def _is_worth_retrying(self, error: BaseException) -> bool:
        transient = isinstance(error, RequestError) and error.transient
        return transient and self._failures_in_a_row < _FAILURES_THAT_END_RETRIES

    def _share_pause(self, state: tenacity.RetryCallState) -> None:
        error = state.outcome and state.outcome.exception()
        if isinstance(error, RequestError) and error.pause_seconds is not None:
            pause_seconds = min(max(error.pause_seconds, state.upcoming_sleep), _LONGEST_WAIT_SECONDS)
            with self._lock:
                self._paused_until = max(self._paused_until, time.monotonic() + pause_seconds)

    def _sleep(self, seconds: float) -> None:
        self._stopped.wait(max(seconds, 0.0))


class Web:
    """Plain HTTP, for the lists and the rates."""

    def __init__(self, settings: DownloadSettings) -> None:
        self._mirror = mirror_address()
        self._retrier = Retrier(settings)
        # A client that is given a transport ignores the proxy variables and keeps the CA ones.
        self._client = httpx.Client(
            timeout=settings.timeout_seconds,
            follow_redirects=self._mirror is None,
            transport=httpx.HTTPTransport() if self._mirror else None,
        )

    def close(self) -> None:
        self._client.close()

    def get(self, url: str, parse: Callable[[str], ResultT]) -> ResultT:
        """The parsed reply. An error names the host."""
        try:
            return self._retrier.run(lambda: self._get_once(url, parse))
        except RequestError as error:
            raise type(error)(f"{urlsplit(url).hostname}: {error}") from None

    def _get_once(self, url: str, parse: Callable[[str], ResultT]) -> ResultT:
        try:
            response = self._client.get(through_mirror(url, self._mirror))
        except httpx.HTTPError as error:
            raise RequestError(str(error) or type(error).__name__, transient=True) from None
        if response.status_code == 404:
            raise NotFoundError("HTTP 404")
        if response.status_code != 200:
            raise status_error(response.status_code, response.headers.get("Retry-After", ""))
        try:
            return parse(response.text)
        except (ValueError, LookupError, TypeError):
            raise RequestError("the reply is not in the expected format", transient=True) from None
