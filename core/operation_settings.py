"""The `[alerts]` and `[compute]` tables: how a strategy is run. Neither changes a result."""

from pydantic import Field

from .settings import Settings


class AlertSettings(Settings):
    webhook: str | None = None


class ComputeSettings(Settings):
    workers: int | None = Field(default=None, ge=1, description="Default: the machine's cores")
    windows_per_task: int | None = Field(default=None, ge=1, description="Default: enough for about a second")
    dask: str | None = Field(default=None, description="A scheduler's address, or 'local'")
