"""The `[download]` table of a strategy file."""

from datetime import date

from pydantic import Field

from .settings import Settings


class DownloadSettings(Settings):
    """How market data are fetched. Only `start` and `snapshot` can change a result."""

    start: date = Field(default=date(2005, 1, 1), ge=date(1971, 1, 1), description="The first day of history")
    concurrency: int = Field(default=4, ge=1, le=32, description="Requests in flight at once")
    timeout_seconds: float = Field(default=20.0, gt=0, le=600, description="For one request")
    retries: int = Field(default=4, ge=0, le=10, description="After a rate limit, server error or time-out")
    backoff_seconds: float = Field(
        default=2.0, ge=0, le=600, description="The first wait, which then doubles"
    )
    snapshot: str | None = Field(
        default=None,
        pattern=r"^\d{4}-\d\d-\d\d-[0-9a-f]{12}$",
        description="The id of a stored snapshot, to repeat an old run with no download",
    )
