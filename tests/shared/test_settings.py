import pytest

from askwho.shared.errors import AskwhoError
from askwho.shared.settings import Wave, describe, load_settings


def test_flags_win_over_variables_and_those_over_the_file(tmp_path):
    file = tmp_path / "askwho.toml"
    file.write_text(
        '\ufeffseed = 1\npartitions = 2\ndaily_limit = 4\ngrace = "10m"\nfallback = ["a"]\n'
    )
    settings = load_settings(
        {"seed": "3", "port": None}, {"ASKWHO_SEED": "2", "ASKWHO_PARTITIONS": "5"}, file
    )
    assert (settings.seed, settings.partitions, settings.daily_limit) == (3, 5, 4)
    assert (settings.grace, settings.fallback) == (600, ("a",))


def test_waves_are_read_with_their_delays():
    settings = load_settings({"waves": "1, 2@4h, fallback@1d", "fallback": "mod"}, {})
    assert settings.schedule == [Wave(1, 0), Wave(2, 14400), Wave(None, 86400)]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"grace": "soon"}, "not a duration"),
        ({"daily_limit": "many"}, "daily_limit"),
        ({"daly_limit": 3}, "daly_limit"),
        ({"waves": "1,2"}, "later than the last"),
        ({"waves": "1,fallback@1h"}, "needs the setting `fallback`"),
        ({"webhook_url": "http://127.0.0.1/hook"}, "webhook_secret"),
        ({"slack_url": "file:///secret-path"}, "slack_url"),
        ({"ingest_token": "same", "admin_token": "same"}, "differs"),
    ],
)
def test_a_bad_setting_is_named(flags, cause):
    with pytest.raises(AskwhoError, match=cause) as error:
        load_settings(flags, {})
    assert "secret-path" not in str(error.value)


def test_secrets_stay_out_of_the_repr():
    secrets = {s.name: f"http://hush-{s.name}" for s in describe() if s.secret}
    assert {"database", "kafka_password", "admin_token", "slack_url"} <= set(secrets)
    assert "hush" not in repr(load_settings(secrets, {}))
