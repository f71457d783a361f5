"""A real broker with a plain listener and one behind TLS and SCRAM."""

import subprocess

from deploy.local_kafka import Broker, free_port, missing_tools
from tests.support.servers import unavailable

USER, PASSWORD = "askwho", "a-password-for-tests"


class Kafka(Broker):
    def __init__(self, folder):
        if missing := missing_tools():
            unavailable(f"Kafka needs Java 17 and Maven; not found: {', '.join(missing)}")
        self.ca_file, key, both = folder / "cert.pem", folder / "key.pem", folder / "both.pem"
        request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=127.0.0.1"
        names = ["-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", key, "-out", self.ca_file]
        subprocess.run([*request.split(), *names, *files], check=True, capture_output=True)
        both.write_text(key.read_text() + self.ca_file.read_text())
        self.secure_address = f"127.0.0.1:{free_port()}"
        properties = {
            "listeners": f"SASL_SSL://{self.secure_address}",
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL"
            ),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(both),
            "sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
        }
        scram = ("--add-scram", f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]")
        super().__init__(folder, free_port(), properties, scram)
