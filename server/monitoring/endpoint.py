"""Prometheus metrics at /metrics and health at /health, served by a thread from the last status."""

import json
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from lanelife.server.monitoring.usage import MEGABYTE, ProcessTree

REQUEST_SECONDS = 5
STOP_POLL_SECONDS = 0.2

Status = Callable[[], dict[str, Any]]

# Metric name, its key in the status, its label if that holds a map, and its help. A total is a counter.
_METRICS = (
    ("tick", "tick", None, "The world's tick"),
    ("beats_total", "beats", None, "Turns of the server's loop"),
    ("late_beats_total", "late_beats", None, "Beats that ended after the next was due"),
    ("skipped_beats_total", "skipped_beats", None, "Beats given up because the loop was too far behind"),
    ("lateness_seconds_total", "lateness_seconds", None, "Time by which beats were late"),
    ("phase_seconds_total", "phase_seconds", "phase", "Time spent in each phase of the loop"),
    ("mod_seconds_total", "mod_seconds", "mod", "Time spent in each mod's handlers"),
    ("agents", "agents", "class", "Agents in the world"),
    ("clients", "clients", "kind", "Sessions"),
    ("half_open_connections", "half_open", None, "Connections that have not been admitted"),
    ("snapshots_total", "snapshots", None, "Snapshots sent"),
    ("bytes_total", "bytes", "direction", "Bytes of messages"),
    ("refusals_total", "refusals", "reason", "Messages, commands and joins refused"),
    ("overload_level", "overload", None, "0 when nothing is thinned"),
    ("saved_tick", "saved_tick", None, "The last tick that is on the disk"),
    ("restarts_total", "restarts", "process", "Restarts of the server's own processes"),
)


class _StatusCollector(Collector):
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        for name, key, label, text in _METRICS:
            if (value := status.get(key)) is not None:
                kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                family = kind(f"lanelife_{name}", text, labels=[label] if label else [])
                for label_value, number in value.items() if label else [(None, value)]:
                    family.add_metric([label_value] if label else [], number)
                yield family
        server = ProcessTree()
        yield CounterMetricFamily(
            "process_cpu_seconds_total", "Of all the server's processes", server.cpu_seconds()
        )
        yield GaugeMetricFamily("process_resident_memory_bytes", "The same", server.megabytes() * MEGABYTE)


@contextmanager
def serving_metrics(host: str, port: int, status: Status, problems: Callable[[], list[str]]) -> Iterator[int]:
    """Serves /metrics and /health, and yields the port. Both callbacks are called from other threads."""
    registry = CollectorRegistry()
    registry.register(_StatusCollector(status))

    class Handler(BaseHTTPRequestHandler):
        timeout = REQUEST_SECONDS

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest(registry))
            elif path == "/health":
                found = problems()
                body = json.dumps({"healthy": not found, "problems": found}).encode()
                self._answer(
                    HTTPStatus.SERVICE_UNAVAILABLE if found else HTTPStatus.OK, "application/json", body
                )
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def _answer(self, code: HTTPStatus, content_type: str, body: bytes) -> None:
            self.send_response(code)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            """Logs nothing, since a line for each scrape would drown the log."""

    class Server(ThreadingTCPServer):  # HTTPServer would look up its own name in the DNS
        daemon_threads = True
        allow_reuse_address = os.name == "posix"  # on Windows it would share a port that is in use
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    with Server((host, port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(STOP_POLL_SECONDS,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
