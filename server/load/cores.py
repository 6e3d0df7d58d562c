"""Who had the machine's cores. Late ticks say nothing of the server if someone else did."""

import time

import psutil

from lanelife.server.monitoring.usage import ProcessTree


class CoreMeter:
    """Measures from its making until `read`. The load generator is this process."""

    def __init__(self, server_pid: int) -> None:
        self._ours = {"server": ProcessTree(server_pid).cpu_seconds, "generator": time.process_time}
        self._began, self._first = time.monotonic(), self._seconds()

    def read(self) -> dict[str, float]:
        elapsed = time.monotonic() - self._began
        return {
            f"{who}_cores": round(max(0.0, seconds - self._first[who]) / elapsed, 3)
            for who, seconds in self._seconds().items()
        }

    def _seconds(self) -> dict[str, float]:
        ours = {who: seconds() for who, seconds in self._ours.items()}
        machine = psutil.cpu_times()._asdict()
        busy = sum(machine.get(kind, 0.0) for kind in ("user", "nice", "system"))
        # Stolen time is what a virtual machine's host gave to its other guests.
        return ours | {"others": busy - sum(ours.values()), "stolen": machine.get("steal", 0.0)}
