"""The `[alerts]` and `[compute]` tables: how a strategy is run. Neither changes a result."""

from pydantic import Field, SecretStr, field_validator

from .settings import Settings


class AlertSettings(Settings):
    webhook: SecretStr | None = Field(default=None, description="Default: the variable COVPOOL_WEBHOOK")

    @field_validator("webhook")
    @classmethod
    def _is_web_address(cls, webhook: SecretStr | None) -> SecretStr | None:
        if webhook is not None and not webhook.get_secret_value().startswith(("https://", "http://")):
            raise ValueError("the address must start with https:// or http://")
        return webhook


class ComputeSettings(Settings):
    workers: int | None = Field(default=None, ge=1, description="Default: the machine's cores")
    windows_per_task: int | None = Field(default=None, ge=1, description="Default: enough for about a second")
    dask: str | None = Field(default=None, description="A scheduler's address, or 'local'")
