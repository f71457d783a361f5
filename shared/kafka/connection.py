"""How every client reaches the broker: addresses, TLS, SASL and errors."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka.errors import KafkaError

from askwho.shared.errors import AskwhoError
from askwho.shared.settings import Settings

LOCAL_BROKER = "127.0.0.1:9092"


def brokers(settings: Settings) -> list[str]:
    return [address.strip() for address in (settings.broker or LOCAL_BROKER).split(",")]


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    """A password never travels in the clear, so a user name alone turns TLS on."""
    if not (settings.kafka_tls or settings.kafka_ca_file or settings.kafka_user):
        return None
    try:
        return ssl.create_default_context(cafile=settings.kafka_ca_file or None)
    except OSError as error:
        raise AskwhoError(
            f"cannot read `kafka_ca_file` {settings.kafka_ca_file}: {error}"
        ) from None


def client_options(settings: Settings) -> dict[str, Any]:
    """What kafka-python's clients need to connect."""
    options = {"bootstrap_servers": brokers(settings), "bootstrap_timeout_ms": 10_000}
    if context := tls_context(settings):
        options |= {"security_protocol": "SSL", "ssl_context": context}
    if settings.kafka_user:
        options |= {
            "security_protocol": "SASL_SSL",
            "sasl_mechanism": settings.kafka_mechanism,
            "sasl_plain_username": settings.kafka_user,
            "sasl_plain_password": settings.kafka_password,
        }
    return options


@contextmanager
def kafka_errors(settings: Settings) -> Iterator[None]:
    """Turn kafka-python's errors into one that names the broker."""
    try:
        yield
    except KafkaError as error:
        hint = "is it running" + (
            ", and are the TLS and SASL settings right" if tls_context(settings) else ""
        )
        raise AskwhoError(f"Kafka at {','.join(brokers(settings))}: {error} ({hint}?)") from None
