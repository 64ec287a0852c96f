import pytest

from covpool.core.errors import GuardError, InputError, StaleDataError
from covpool.core.strategy_file import load_strategy
from covpool.tasks import watchdog
from covpool.tasks.alerts import Alerts, alert_on_failure
from support.operation import SECRET, webhook


def write_strategy(folder, url, more=""):
    path = folder / "mine.toml"
    path.write_text(f'name = "fund"\n{more}\n[data]\nprices = "p.csv"\n[alerts]\nwebhook = "{url}"\n')
    return path


@pytest.mark.parametrize(
    ("error", "event", "message"),
    [
        (StaleDataError("Old."), "stale_data", "Old."),
        (GuardError("Too much."), "guard", "Too much."),
        (InputError("No file."), "failed", "No file."),
        (KeyError("x"), "failed", "KeyError: 'x'"),
        (SystemExit(1), "crashed", "It was stopped from outside (SystemExit)."),
    ],
)
def test_nested_blocks_send_one_alert_that_names_the_event(tmp_path, error, event, message):
    with webhook() as hook:
        strategy = load_strategy(write_strategy(tmp_path, hook.url))
        with (
            pytest.raises(type(error)),
            alert_on_failure(strategy, "rebalance"),
            alert_on_failure(strategy, "ingest"),
        ):
            raise error
    (alert,) = hook.received
    assert message in alert.pop("text")
    assert alert == {"event": event, "strategy": "fund", "action": "rebalance", "message": message}


def test_success_and_ctrl_c_send_nothing(tmp_path):
    with webhook() as hook:
        strategy = write_strategy(tmp_path, hook.url)
        with alert_on_failure(strategy, "backfill"):
            pass
        with pytest.raises(KeyboardInterrupt), alert_on_failure(strategy, "backfill"):
            raise KeyboardInterrupt
    assert hook.received == []


def test_a_mistake_in_the_strategy_file_reaches_its_webhook(tmp_path):
    with webhook() as hook:
        strategy = write_strategy(tmp_path, hook.url, more="markte = 'hsi'")
        with pytest.raises(InputError), alert_on_failure(strategy, "rebalance"):
            load_strategy(strategy)
    assert "unknown key 'markte'" in hook.received[0]["message"]


def test_ready_strategies_take_the_webhook_from_the_environment_and_text_stays_text(monkeypatch):
    with webhook() as hook:
        monkeypatch.setenv("COVPOOL_WEBHOOK", hook.url)
        Alerts.of("hsi", "rebalance").send("failed", "<!channel>")
    assert hook.received[0]["text"] == "covpool: the rebalance of hsi failed. &lt;!channel&gt;"


@pytest.mark.parametrize(
    ("statuses", "attempts", "problem"), [([503, 429], 3, None), ([404], 1, "404"), ([500] * 3, 3, "500")]
)
def test_passing_faults_are_retried_and_the_address_is_never_logged(
    monkeypatch, caplog, statuses, attempts, problem
):
    monkeypatch.setattr(watchdog.time, "sleep", lambda _: None)
    with webhook(statuses) as hook:
        Alerts("fund", "rebalance", hook.url).send("failed", "Why.")
    assert len(hook.received) == attempts
    assert problem in caplog.text if problem else not caplog.text
    assert SECRET not in caplog.text


def test_the_address_shows_neither_in_the_settings_nor_in_their_errors(tmp_path):
    strategy = load_strategy(write_strategy(tmp_path, f"https://127.0.0.1/{SECRET}"))
    assert SECRET not in repr(strategy) + strategy.model_dump_json()
    with pytest.raises(InputError, match="must start with https") as refusal:
        load_strategy(write_strategy(tmp_path, SECRET))
    assert SECRET not in str(refusal.value)
