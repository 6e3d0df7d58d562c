import socket
import sys
from contextlib import ExitStack, suppress

import pytest

from lanelife.kernel.errors import InputError
from lanelife.server.hosting.addresses import PORT_STEP, choose_address, listen, reserve
from lanelife.server.hosting.endpoints import Address

LOCAL = Address("127.0.0.1")


@pytest.fixture
def port():
    """It is free, and so is the next that a server would try."""
    with ExitStack() as cleanup:
        while True:
            first, number = choose_address(Address(LOCAL.host, 0), print)
            reserve(first, cleanup)
            with suppress(InputError):
                reserve(choose_address(Address(LOCAL.host, number + PORT_STEP), print)[0], cleanup)
                break
        yield number


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can reserve a port")
def test_a_reserved_port_goes_to_nobody_else_and_can_be_listened_on_again_and_again(port):
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind((LOCAL.host, port))
    for _ in range(2):
        with listen(Address(LOCAL.host, port)):
            socket.create_connection((LOCAL.host, port)).close()


def test_a_default_port_that_another_program_holds_is_passed_over_and_keeps_its_access_folder(port):
    notices = []
    with socket.create_server(("127.0.0.1", port)):
        assert choose_address(LOCAL, notices.append, port) == (Address("127.0.0.1", port + PORT_STEP), port)
        with pytest.raises(InputError, match=f"cannot listen on 127.0.0.1:{port}"):
            choose_address(Address("127.0.0.1", port), notices.append, port)
    assert choose_address(LOCAL, notices.append, port) == (Address("127.0.0.1", port), port)
    assert notices == [
        f"another program holds port {port}, so this server listens on port {port + PORT_STEP}"
    ]


def test_a_default_port_that_a_lanelife_server_holds_is_refused(server):
    with pytest.raises(InputError, match="another Lanelife server"):
        choose_address(LOCAL, print, server.invite.port)


def test_a_name_that_resolves_only_to_ipv6_is_bound(monkeypatch):
    try:
        found = socket.getaddrinfo("::1", 0, type=socket.SOCK_STREAM)
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("no IPv6 loopback")
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
    assert choose_address(Address("six.example", 0), print)[0].host == "::1"
