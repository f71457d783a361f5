"""A Faust app that is safe beside transactional producers.

Faust's own driver delivers aborted messages, and treats each transaction's marker as a gap that
its commits crawl over. The cure overrides private names, so Faust is pinned and tested.
"""

from typing import Any

import faust
import mode
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from askwho.shared.kafka.connection import brokers, tls_context
from askwho.shared.settings import Settings

# A dead worker's communities wait this long. With the rebalance, they resume within 20 s.
SESSION_SECONDS = 9
HEARTBEAT_SECONDS = 1


class _Thread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        return consumer


class _Consumer(driver.Consumer):
    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """Gaps need no record, since `_new_offset` doesn't look for them."""

    def _new_offset(self, tp: TP) -> int | None:
        """Right only because askwho acknowledges each partition's messages in order."""
        acked = self._acked[tp]
        offset = max(acked) + 1 if acked else None
        acked.clear()
        self._acked_index[tp].clear()
        return offset

    def lag(self) -> int:
        """Messages in this worker's partitions that it has not fetched yet."""
        consumer = self._thread._consumer
        assignment = consumer and consumer._subscription.subscription
        assignment = assignment and assignment.assignment
        states = [assignment.state_value(tp) for tp in assignment.tps] if assignment else []
        return sum(
            max((state.lso or 0) - state.position, 0)
            for state in states
            if state.has_valid_position
        )


class _Transport(driver.Transport):
    Consumer = _Consumer


class App(faust.App):
    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    async def partitions(self, topic: str) -> list[int]:
        """Those among which keys are spread. The consumer's own count is sometimes missing."""
        assert isinstance(self.producer, driver.Producer)
        return sorted(await self.producer._ensure_producer().partitions_for(topic))

    def lag(self) -> int:
        assert isinstance(self.consumer, _Consumer)
        return self.consumer.lag()


def make_app(settings: Settings, service: str, datadir: str) -> App:
    """Call this inside the running loop."""
    return App(
        f"{settings.topic_prefix}askwho-{service}",
        broker=[f"kafka://{address}" for address in brokers(settings)],
        broker_credentials=_credentials(settings),
        broker_client_id=f"askwho-{service}",
        broker_session_timeout=SESSION_SECONDS,
        broker_heartbeat_interval=HEARTBEAT_SECONDS,
        broker_request_timeout=30,
        broker_rebalance_timeout=25,
        broker_commit_interval=1,
        broker_max_poll_records=1000,
        broker_max_poll_interval=max(1000, 2 * settings.stall_after),
        producer_request_timeout=30,
        producer_max_batch_size=1 << 17,
        stream_buffer_maxsize=16,
        stream_recovery_delay=0,
        key_serializer="raw",
        value_serializer="raw",
        web_enabled=False,
        datadir=datadir,
        topic_disable_leader=True,
        topic_allow_declare=False,
        agent_supervisor=mode.CrashingSupervisor,
    )


def _credentials(settings: Settings) -> faust.SASLCredentials | faust.SSLCredentials | None:
    context = tls_context(settings)
    if not settings.kafka_user:
        return faust.SSLCredentials(context) if context else None
    # Given anywhere but here, the context is ignored and the password goes in the clear.
    return faust.SASLCredentials(
        username=settings.kafka_user,
        password=settings.kafka_password,
        mechanism=settings.kafka_mechanism,
        ssl_context=context,
    )
