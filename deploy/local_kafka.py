"""Runs one Apache Kafka broker on loopback, without Docker. It needs Java 17 and Maven."""

import argparse
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

HOME = Path(__file__).resolve().parent.parent / ".kafka"
POM = Path(__file__).with_name("kafka-pom.xml")

_CLUSTER_ID = "YXNrd2hvLWxvY2FsLWthZg"
_PROPERTIES = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.min.isr": "1",
    "group.initial.rebalance.delay.ms": "0",
    "auto.create.topics.enable": "false",
}


def missing_tools() -> list[str]:
    needed = ["java"] if (HOME / "libs").exists() else ["java", "mvn"]
    return [tool for tool in needed if not shutil.which(tool)]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def jars() -> Path:
    """Kafka's own jars, which Maven fetches the first time."""
    if not (libs := HOME / "libs").exists():
        fetching = HOME / f"libs-{os.getpid()}"
        command = ["mvn", "-q", "-B", "-f", str(POM), "dependency:copy-dependencies"]
        subprocess.run([*command, f"-DoutputDirectory={fetching}"], check=True, stdout=sys.stderr)
        fetching.rename(libs)
    return libs


class Broker:
    """A broker whose data is in `folder`. It can be stopped and started again."""

    def __init__(
        self,
        folder: Path,
        port: int,
        properties: dict[str, str] | None = None,
        formatting: tuple[str, ...] = (),
    ) -> None:
        """`properties` are added to the broker's, and a `listeners` among them to its listeners."""
        self.address = f"127.0.0.1:{port}"
        self._folder, self._port, self._formatting = folder, port, formatting
        controller, extra = f"127.0.0.1:{free_port()}", dict(properties or {})
        listeners = [f"PLAINTEXT://{self.address}", f"CONTROLLER://{controller}"]
        self._properties = (
            _PROPERTIES
            | extra
            | {
                "controller.quorum.voters": f"1@{controller}",
                "listeners": ",".join(filter(None, [*listeners, extra.get("listeners")])),
                "log.dirs": str(folder / "data"),
            }
        )
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Returns once the broker serves."""
        self._folder.mkdir(parents=True, exist_ok=True)
        config, log = self._folder / "server.properties", self._folder / "broker.log"
        config.write_text("".join(f"{key}={value}\n" for key, value in self._properties.items()))
        java = [
            "java",
            "-Xmx512m",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            f"{jars()}/*",
        ]
        with log.open("wb") as output:
            if not (self._folder / "data" / "meta.properties").exists():
                tool = ["kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", str(config)]
                subprocess.run(
                    [*java, *tool, *self._formatting], stdout=output, stderr=output, check=True
                )
            self.process = subprocess.Popen(
                [*java, "kafka.Kafka", config], stdout=output, stderr=output
            )
        deadline = time.monotonic() + 120
        while b"Kafka Server started" not in log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop(gently=False)
                raise RuntimeError(f"Kafka did not start; is port {self._port} free? See {log}")
            time.sleep(0.1)

    def stop(self, gently: bool = True) -> None:
        if self.process:
            self.process.send_signal(signal.SIGTERM if gently else signal.SIGKILL)
            self.process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    port = parser.parse_args().port
    if missing := missing_tools():
        sys.exit(f"Kafka needs Java 17 and Maven; not found: {', '.join(missing)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    broker = Broker(HOME / str(port), port)
    try:
        broker.start()
        print(f"Kafka is on {broker.address}. Ctrl-C stops it.", flush=True)
        assert broker.process
        sys.exit(broker.process.wait())
    except RuntimeError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        broker.stop()


if __name__ == "__main__":
    main()
