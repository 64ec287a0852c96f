"""A small process that reports a run's death, which the run cannot do itself after SIGKILL.

Each line of its standard input is a JSON list of requests that replaces the one before. When the input ends,
it sends the last list. A run that ends in good order leaves an empty one.
"""

import json
import sys
import time
from typing import Any, NotRequired, TypedDict

ATTEMPTS = 3
TIMEOUT_SECONDS = 10


class Request(TypedDict):
    url: str
    body: dict[str, Any]
    headers: NotRequired[dict[str, str]]


def post(request: Request) -> str | None:
    """Send JSON, retrying what may pass. Returns what went wrong, without the address, which is a secret."""
    import httpx

    problem = None
    for pause_seconds in range(ATTEMPTS):
        time.sleep(pause_seconds)
        try:
            url = httpx.URL(request["url"])
            response = httpx.post(
                url,
                json=request["body"],
                headers=request.get("headers"),
                timeout=TIMEOUT_SECONDS,
                trust_env=url.host not in ("127.0.0.1", "localhost"),
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            problem = type(error).__name__
            continue
        problem = None if response.is_success else f"HTTP {response.status_code}"
        if not response.is_server_error and response.status_code != httpx.codes.TOO_MANY_REQUESTS:
            break
    return problem


def main() -> None:
    requests: list[Request] = []
    for line in sys.stdin:
        requests = json.loads(line)
    for request in requests:
        post(request)


if __name__ == "__main__":
    main()
