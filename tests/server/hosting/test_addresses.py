import socket

import pytest

from lanelife.kernel.errors import InputError
from lanelife.server.hosting.addresses import PORT_STEP, choose_address
from lanelife.server.hosting.endpoints import Address

LOCAL = Address("127.0.0.1")


def test_a_default_port_that_another_program_holds_is_passed_over_and_keeps_its_access_folder():
    notices = []
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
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
