"""A loopback proxy that holds back bytes in both directions, and keeps their order."""

import random
import threading
from contextlib import contextmanager, suppress

import trio


async def _carry(source, sink, delay, jitter):
    send, receive = trio.open_memory_channel(10_000)

    async def deliver():
        async for due, data in receive:
            await trio.sleep_until(due)
            await sink.send_all(data)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(deliver)
        with send:
            async for data in source:
                await send.send((trio.current_time() + delay + random.uniform(-jitter, jitter), data))


@contextmanager
def delaying_proxy(port, delay, jitter):
    """Yields its own port."""
    ports, ready, stop = [], threading.Event(), threading.Event()

    async def connect(near):
        with suppress(ExceptionGroup, OSError):
            async with await trio.open_tcp_stream("127.0.0.1", port) as far, trio.open_nursery() as nursery:
                nursery.start_soon(_carry, near, far, delay, jitter)
                nursery.start_soon(_carry, far, near, delay, jitter)

    async def run():
        listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
        ports.append(listeners[0].socket.getsockname()[1])
        ready.set()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(trio.serve_listeners, connect, listeners)
            await trio.to_thread.run_sync(stop.wait)
            nursery.cancel_scope.cancel()

    thread = threading.Thread(target=trio.run, args=(run,))
    thread.start()
    ready.wait()
    try:
        yield ports[0]
    finally:
        stop.set()
        thread.join()
