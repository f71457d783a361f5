"""Every setting, once. Each is a flag, an `ASKWHO_*` variable and a key in one TOML file."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from askwho.shared.errors import AskwhoError
from askwho.shared.time_units import DAY, HOUR, MINUTE

Mode = Literal["live", "shadow", "paused"]

_UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY}


class Duration(float):
    """Seconds, written as a number or with a unit: `90`, `30s`, `10m`, `4h`, `2d`."""

    @classmethod
    def parse(cls, value: object) -> "Duration":
        if not (match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhd]?)", str(value).strip())):
            raise ValueError(f"{value!r} is not a duration such as 30s, 10m, 4h or 2d")
        return cls(float(match[1]) * _UNITS[match[2] or "s"])

    def __str__(self) -> str:
        unit = max(
            (u for u, size in _UNITS.items() if self and not self % size),
            key=_UNITS.__getitem__,
            default="s",
        )
        return f"{self / _UNITS[unit]:g}{unit}"


class Wave(NamedTuple):
    """One round of invitations."""

    size: int | None
    """How many people to invite; None invites the fallback list."""
    delay: float
    """Seconds after the first wave."""

    @classmethod
    def parse(cls, text: str) -> "Wave":
        if not (match := re.fullmatch(r"([1-9]\d?|fallback)(?:@(.+))?", text.strip())):
            raise ValueError(f"`waves`: {text!r} is not like 1, 2@4h or fallback@8h")
        return cls(None if match[1] == "fallback" else int(match[1]), Duration.parse(match[2] or 0))


def _about(description: str, secret: bool = False, channel: str = "", **limits: Any) -> Any:
    """`channel` registers the module of that name as the delivery channel that this turns on."""
    return Meta(description=description, extra={"secret": secret, "channel": channel}, **limits)


def _url(description: str, **limits: Any) -> Any:
    return _about(description, pattern=r"^(https?://\S+)?$", **limits)


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that an operator can set. An empty text means "none"."""

    database: Annotated[str, _about("SQLAlchemy URL of SQLite or PostgreSQL", secret=True)] = (
        "sqlite:///askwho.db"
    )
    community: Annotated[
        str,
        _about(
            "community to act on, and that of events that name none", min_length=1, max_length=128
        ),
    ] = "default"
    clock: Annotated[
        Literal["wall", "event"], _about("whose time it is; `event` plays history through")
    ] = "wall"
    model: Annotated[str, _about("the ranker")] = "her"
    device: Annotated[str, _about("torch device; `auto` is CUDA where there is one")] = "auto"
    seed: Annotated[int, _about("seed of all learning", ge=0, lt=2**31)] = 0
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], _about("the least that is logged")
    ] = "info"

    host: Annotated[str, _about("address to listen on")] = "127.0.0.1"
    port: Annotated[
        Annotated[int, Meta(ge=0, le=65535)] | None,
        _about("port to listen on: 8080, or 8081-8083 for a lone service"),
    ] = None
    admin_token: Annotated[
        str, _about("bearer token of the API and console; needed off loopback", secret=True)
    ] = ""
    ingest_token: Annotated[
        str, _about("bearer token that may post events and nothing else", secret=True)
    ] = ""
    request_rate: Annotated[int, _about("most API requests a second", ge=1)] = 5000
    max_communities: Annotated[int, _about("most communities in one database", ge=1)] = 10_000
    loaded_communities: Annotated[
        int, _about("most communities in a worker's memory; the idlest make room", ge=1)
    ] = 250

    broker: Annotated[str, _about("Kafka's HOST:PORT, or several with commas")] = ""
    topic_prefix: Annotated[
        str, _about("prefix of every topic and consumer group", pattern=r"^[A-Za-z0-9._-]*$")
    ] = ""
    partitions: Annotated[int, _about("partitions of the topics that askwho creates", ge=1)] = 8
    kafka_tls: Annotated[bool, _about("talk to Kafka over TLS")] = False
    kafka_ca_file: Annotated[str, _about("CA certificates to trust for Kafka; implies TLS")] = ""
    kafka_user: Annotated[str, _about("SASL user name; implies TLS")] = ""
    kafka_password: Annotated[str, _about("SASL password", secret=True)] = ""
    kafka_mechanism: Annotated[
        Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"], _about("SASL mechanism")
    ] = "SCRAM-SHA-512"
    stall_after: Annotated[
        Duration, _about("a worker that makes no progress for this long exits")
    ] = Duration(300)

    per_question: Annotated[int, _about("people invited to a question", ge=1, le=99)] = 3
    daily_limit: Annotated[int, _about("invitations a person gets in a UTC day", ge=0)] = 3
    max_age: Annotated[Duration, _about("older questions are not routed")] = Duration(DAY)
    dormant_after: Annotated[Duration, _about("people silent this long are not invited")] = (
        Duration(180 * DAY)
    )
    asker_limit: Annotated[int, _about("questions routed for one asker in an hour", ge=1)] = 10
    newcomer_share: Annotated[
        float, _about("share of invitations kept for newcomers and declared interests", ge=0, le=1)
    ] = 0.05
    grace: Annotated[Duration, _about("wait this long for an answer before inviting")] = Duration(0)
    edit_wait: Annotated[
        Duration, _about("an edit that comes before its question waits this long for it")
    ] = Duration(30)
    waves: Annotated[
        tuple[str, ...], _about("rounds of invitations, such as 1,2@4h,fallback@8h")
    ] = ()
    fallback: Annotated[tuple[str, ...], _about("user ids that a `fallback` wave invites")] = ()
    holdout: Annotated[
        float, _about("share of questions left unrouted, to measure what inviting does", ge=0, le=1)
    ] = 0.0
    mode: Annotated[
        Mode, _about("`shadow` and `paused` hold for every community, whatever its own mode")
    ] = "live"

    webhook_url: Annotated[
        str, _url("also POST each recommendation here", secret=True, channel="webhook")
    ] = ""
    webhook_secret: Annotated[str, _about("key that signs those POSTs", secret=True)] = ""
    slack_url: Annotated[
        str, _url("Slack-compatible incoming webhook", secret=True, channel="slack")
    ] = ""
    discourse_messages: Annotated[
        bool, _about("invite by Discourse private message", channel="discourse")
    ] = False

    discourse_url: Annotated[str, _url("address of the Discourse forum")] = ""
    discourse_api_key: Annotated[str, _about("its API key", pattern=r"^[!-~]*$", secret=True)] = ""
    discourse_api_user: Annotated[
        str, _about("the user that the key acts as", pattern=r"^[!-~]+$")
    ] = "system"
    discourse_secret: Annotated[str, _about("secret of its webhook", secret=True)] = ""
    discourse_public_categories: Annotated[
        tuple[int, ...], _about("ids of categories that anyone may read")
    ] = ()
    github_secret: Annotated[str, _about("secret of the GitHub webhook", secret=True)] = ""

    def __post_init__(self) -> None:
        delays = [wave.delay for wave in self.schedule]
        if delays[0] or delays != sorted(set(delays)):
            raise ValueError("`waves` must start at once, and each must be later than the last")
        if any(wave.size is None for wave in self.schedule) and not self.fallback:
            raise ValueError("a `fallback` wave needs the setting `fallback`")
        if self.ingest_token and self.admin_token in ("", self.ingest_token):
            raise ValueError("`ingest_token` needs an `admin_token` that differs from it")
        if self.webhook_url and not self.webhook_secret:
            raise ValueError("`webhook_url` needs `webhook_secret`")
        if self.discourse_messages and not (self.discourse_url and self.discourse_api_key):
            raise ValueError("`discourse_messages` needs `discourse_url` and `discourse_api_key`")

    def __repr__(self) -> str:
        shown = (f"{s.name}={getattr(self, s.name)!r}" for s in describe() if not s.secret)
        return f"Settings({', '.join(shown)})"

    @property
    def schedule(self) -> list[Wave]:
        """The waves of each question."""
        return [Wave.parse(wave) for wave in self.waves] or [Wave(self.per_question, 0)]

    @property
    def channels(self) -> list[str]:
        """The delivery channels that are turned on."""
        return [channel for channel, setting in CHANNELS.items() if getattr(self, setting)]

    def without_channels(self) -> "Settings":
        defaults = Settings()
        off = {setting: getattr(defaults, setting) for setting in CHANNELS.values()}
        return msgspec.structs.replace(self, **off)


CHANNELS = {
    meta.extra["channel"]: field.name
    for field in msgspec.structs.fields(Settings)
    for meta in field.type.__metadata__
    if meta.extra["channel"]
}
"""Every delivery channel, and the setting that turns it on."""


class Setting(NamedTuple):
    """One setting, for help texts and docs."""

    name: str
    default: Any
    description: str
    secret: bool


def describe() -> list[Setting]:
    """All settings, in the order in which they are documented."""
    return [
        Setting(field.name, field.default, meta.description, meta.extra["secret"])
        for field in msgspec.structs.fields(Settings)
        for meta in field.type.__metadata__
    ]


def load_settings(
    flags: Mapping[str, Any], environment: Mapping[str, str], file: str | Path | None = None
) -> Settings:
    """Flags win over variables, and those over the TOML file. Raises `AskwhoError`."""
    values = (_read(Path(file)) if file else {}) | {k: v for k, v in flags.items() if v is not None}
    for setting in describe():
        value = flags.get(setting.name)
        if value is None:
            value = environment.get(f"ASKWHO_{setting.name.upper()}") or values.get(setting.name)
        if isinstance(value, str) and isinstance(setting.default, tuple):
            value = [part.strip() for part in value.split(",") if part.strip()]
        if value is not None:
            # A secret that was read from a file ends in a newline.
            values[setting.name] = (
                value.strip() if setting.secret and isinstance(value, str) else value
            )
    try:
        return msgspec.convert(
            values,
            Settings,
            strict=False,
            dec_hook=lambda _, value: Duration.parse(value),
        )
    except msgspec.ValidationError as error:
        raise AskwhoError(f"bad setting: {str(error).replace('$.', '')}") from None


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise AskwhoError(f"cannot read settings from {file}: {error}") from None
