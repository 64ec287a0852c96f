"""What covpool's own server does to a request before Prefect's application gets it."""

from urllib.parse import urlsplit

import tenacity
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send


def local_pages_only(app: ASGIApp) -> ASGIApp:
    """Refuse requests that a browser makes for another site: the API can start programs."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = {name: value.decode("latin-1") for name, value in scope.get("headers", ())}
        host = headers.get(b"host", "127.0.0.1")
        is_local = urlsplit(f"//{host}").hostname in ("127.0.0.1", "localhost")
        allowed = is_local and headers.get(b"origin", f"http://{host}") == f"http://{host}"
        respond = app if allowed else PlainTextResponse("This server answers only its own pages.", 403)
        await respond(scope, receive, send)

    return guarded


def retry_when_busy(app: ASGIApp) -> ASGIApp:
    """Repeat a request to start a run, which SQLite rolls back if a poll writes in the meantime.

    Prefect answers 503 and raises. Its Python client would try again, but its UI does not.
    """
    from prefect.server.api.server import is_client_retryable_exception

    def is_busy(error: BaseException) -> bool:
        return isinstance(error, Exception) and is_client_retryable_exception(error)

    async def retrying(scope: Scope, receive: Receive, send: Send) -> None:
        if not scope.get("path", "").endswith("/create_flow_run"):
            return await app(scope, receive, send)
        body, reply = await Request(scope, receive).body(), list[Message]()

        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        async def keep(message: Message) -> None:
            reply.append(message)

        try:
            async for attempt in tenacity.AsyncRetrying(
                retry=tenacity.retry_if_exception(is_busy),
                stop=tenacity.stop_after_attempt(8),
                wait=tenacity.wait_exponential(0.02),
                reraise=True,
            ):
                with attempt:
                    reply.clear()
                    await app(dict(scope), replay, keep)
        finally:
            for message in reply:
                await send(message)

    return retrying
