"""The strategy: everything that a user decides about a run."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictInt, field_validator, model_validator

from .data_settings import DataSettings, MarketName
from .download_settings import DownloadSettings
from .errors import suggest
from .limits import Limits, refuse_percent
from .operation_settings import AlertSettings, ComputeSettings
from .settings import FilePath, Settings
from .validation_settings import ValidationSettings

DEFAULT_METHODS = ("adaptive", "sector_linpool", "mt_linpool", "hbcme", "rcme", "ledoit_wolf")
# The keys of estimators.METHODS, so that a strategy can be checked without a second of imports.
METHOD_NAMES = (
    *DEFAULT_METHODS,
    *("period_linpool", "mt_linpool_convex", "hbcme_plain", "ell1", "ell2", "sample"),
    *("lw_market", "lw_constant_correlation", "lw_analytical", "qis"),
)
DEFAULT_WINDOW = 756
BASELINE = "equal_weight"
CACHE_FOLDER = "cache"

Every = Literal["month", "week"] | Annotated[StrictInt, Field(ge=1)]
Objective = Literal[
    "min_variance", "mean_variance", "target_return", "max_sharpe", "min_tracking_error", "risk_parity"
]
Name = Annotated[str, Field(pattern=r"^\w[\w .+-]{0,99}$")]
Window = Annotated[StrictInt, Field(ge=5)]


class MethodSettings(Settings):
    """One estimator with its options. A plain name stands for its defaults."""

    name: str
    label: Name | None = None
    window: Window | None = None
    options: dict[str, Any] = Field(default_factory=dict)

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        if ":" not in name and name not in (*METHOD_NAMES, BASELINE):
            raise ValueError(f"unknown method {name!r}. {suggest(name, METHOD_NAMES)}")
        return name

    @property
    def title(self) -> str:
        return self.label or self.name


class EstimationSettings(Settings):
    methods: tuple[MethodSettings, ...] | None = Field(default=None, min_length=1)
    window: Window | None = None
    seed: int = Field(default=0, ge=0)

    @field_validator("methods", mode="before")
    @classmethod
    def _expand_names(cls, methods: Any) -> Any:
        if isinstance(methods, str):
            methods = [methods]
        if not isinstance(methods, list | tuple):
            return methods
        return [{"name": method} if isinstance(method, str) else method for method in methods]

    @property
    def chosen(self) -> tuple[MethodSettings, ...]:
        return self.methods or tuple(MethodSettings(name=name) for name in DEFAULT_METHODS)

    @model_validator(mode="after")
    def _distinct_labels(self) -> Self:
        titles = [method.title for method in self.chosen]
        if repeated := {title for title in titles if titles.count(title) > 1}:
            raise ValueError(f"{min(repeated)!r} is listed twice: give each its own label")
        if any((method.name == BASELINE) != (method.title == BASELINE) for method in self.chosen):
            raise ValueError(f"{BASELINE!r} is the baseline's label, and its only one")
        return self


class ScheduleSettings(Settings):
    every: Every = "month"
    lag: int | None = Field(default=None, ge=0, description="In rows. Default: 1 for daily data, else 0")


class Mandate(Limits):
    """What a portfolio aims at, within which limits and at what cost. Rates and targets are annual."""

    objective: Objective = "min_variance"
    risk_aversion: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    target_return: float | None = Field(
        default=None, gt=-1, le=1, description="In excess of the risk-free rate"
    )
    means: Literal["james_stein", "sample"] = "james_stein"
    cost_bps: float = Field(default=0.0, ge=0, le=1000, description="On each purchase and each sale")
    stamp_duty_bps: float = Field(default=0.0, ge=0, le=1000, description="Added to cost_bps")
    borrow_bps: float = Field(default=0.0, ge=0, le=10_000, description="A year, on short positions")
    cost_penalty: float = Field(
        default=0.0, ge=0, allow_inf_nan=False, description="Weight of costs in the objective"
    )
    capital: float | None = Field(default=None, gt=0, allow_inf_nan=False, description="For max_volume_share")
    write_off_days: int = Field(
        default=63, ge=1, description="Silent trading days until a stock turns into cash"
    )
    haircut: float = Field(default=0.0, ge=0, le=1, description="Share of its last price that is lost then")

    @property
    def trade_cost(self) -> float:
        return (self.cost_bps + self.stamp_duty_bps) / 1e4

    @property
    def limits_trading(self) -> bool:
        """Whether the best portfolio depends on what is held."""
        return bool(
            self.max_turnover is not None or self.max_volume_share or self.cost_penalty * self.trade_cost
        )

    @model_validator(mode="after")
    def _complete_objective(self) -> Self:
        for objective, key in (("mean_variance", "risk_aversion"), ("target_return", "target_return")):
            if self.objective == objective and getattr(self, key) is None:
                raise ValueError(f"objective = {objective!r} needs {key}")
            if self.objective != objective and getattr(self, key) is not None:
                raise ValueError(f"{key} applies only with objective = {objective!r}")
        if self.cost_penalty and not (self.trade_cost or self.borrow_bps):
            raise ValueError("cost_penalty has no cost to weigh: set cost_bps")
        return self


class PortfolioSettings(Mandate):
    method: str | None = None
    benchmark_weights: FilePath | None = None

    @model_validator(mode="after")
    def _has_benchmark(self) -> Self:
        if self.objective == "min_tracking_error" and self.benchmark_weights is None:
            raise ValueError("objective = 'min_tracking_error' needs benchmark_weights")
        return self


class OrderSettings(Settings):
    lots: FilePath | None = None
    min_trade: float = Field(default=0.0, ge=0, allow_inf_nan=False, description="In the market's currency")


class GuardSettings(Settings):
    """Beyond these a live run publishes nothing."""

    max_turnover: float | None = Field(default=None, ge=0)
    max_forecast_vol: float | None = Field(default=None, gt=0, le=2)


class Strategy(Settings):
    name: Name
    market: MarketName | None = None
    simulated: bool = Field(default=False, description="Label the results as made from simulated prices")
    data: DataSettings = DataSettings()
    download: DownloadSettings = DownloadSettings()
    validation: ValidationSettings = ValidationSettings()
    estimation: EstimationSettings = EstimationSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    portfolio: PortfolioSettings = PortfolioSettings()
    orders: OrderSettings = OrderSettings()
    guards: GuardSettings = GuardSettings()
    alerts: AlertSettings = AlertSettings()
    compute: ComputeSettings = ComputeSettings()

    @field_validator("name")
    @classmethod
    def _not_the_cache(cls, name: str) -> str:
        if name.lower() == CACHE_FOLDER:
            raise ValueError(f"{name!r} is the store's folder that is safe to delete: choose another name")
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.data.downloads and self.market is None:
            raise ValueError("there are no prices: set data.prices to a file, or market to 'sp500' or 'hsi'")
        titles = [*(method.title for method in self.estimation.chosen), BASELINE]
        traded, guard = self.portfolio.method, self.guards.max_turnover
        if self.portfolio.min_weight >= 0:
            refuse_percent("guards.max_turnover", guard)
        if (traded or titles[0]) == BASELINE and (ignored := self.portfolio.shaping_limits):
            raise ValueError(f"{BASELINE} cannot be traded, as it does not keep {', '.join(ignored)}")
        if traded is not None and traded not in titles:
            raise ValueError(
                f"portfolio.method {traded!r} is not in estimation.methods. {suggest(traded, titles)}"
            )
        return self
