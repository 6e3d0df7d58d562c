import gzip
import json
import ssl
import struct
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest
import trustme
from websockets.exceptions import ConnectionClosed, InvalidStatus

from lanelife.clients.protocol import records
from lanelife.kernel.documents.schema import structure
from lanelife.kernel.errors import InputError
from lanelife.server.hosting.addresses import settle_web
from lanelife.server.hosting.config import Config
from lanelife.server.hosting.web import Web
from lanelife.server.web.messages import Refusal, Request
from lanelife.server.web.trust import Trust
from support.serving import admin_of, ask, cli, do, serving, snapshots, until
from support.web import dial, get, opened

SITE = "https://game.example.org"
CONFIG = f'guests = "none"\nweb.origins = ["{SITE}"]\nlimits.handshakeSeconds = 3\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("web")


@pytest.fixture(scope="module")
def server(folder):
    with serving(folder, CONFIG) as server:
        yield server
    assert server.invite.token not in (folder / "log").read_text()


@pytest.fixture
def admin(server):
    with admin_of(server) as admin:
        yield admin


@pytest.fixture
def token(admin):
    return do(admin, "server.invite", role="player")["link"].partition("#token=")[2]


def document(glb):
    magic, _, size, length = struct.unpack_from("<4sIII", glb)
    assert (magic, size) == (b"glTF", len(glb))
    return json.loads(glb[20 : 20 + length])


def test_ctl_gives_the_address_and_a_link(server):
    assert json.loads(cli("ctl", "status", "--json", "--invite", server.invite))["web"] == server.web
    made = json.loads(cli("ctl", "invite", "--json", "--invite", server.invite))
    assert made["link"] == f"{server.web}#token={made['invite'].partition('token=')[2]}"


@pytest.mark.parametrize("subprotocol", ["lanelife.v1", "lanelife.v1.json", None])
def test_a_websocket_is_a_client_like_any_other(server, admin, token, subprotocol):
    with opened(server.web, subprotocol) as first, ExitStack() as later:
        welcome = first.hello(token=token, name="Ada")
        until(lambda: welcome["player"] in admin.replica.players, admin)
        assert "admin" in first.request("command", "server.pause", paused=True)["refusal"]
        body = first.request("command", "observer.body", type="base.sedan", pos=[40, 0, 40])["result"]
        while isinstance(snapshot := first.read(), dict):
            pass
        sequence = records.read_header(snapshot).sequence
        first.websocket.send(records.REPORT_STRUCT.pack(2, 2, 0, sequence, *[0] * 4, 41, 0, 40, 0, 0))
        until(lambda: ask(admin, "agent", id=body)["x"] == 41, admin)

        second = later.enter_context(opened(server.web, subprotocol))
        second.session = first.session
        again = second.hello(token=token)
        assert (again["resumed"], again["player"]) == (True, welcome["player"])
        second.send("goodbye", session=second.session)
        until(lambda: welcome["player"] not in admin.replica.players, admin)


def test_json_has_keys_as_strings(server, token):
    with opened(server.web, "lanelife.v1.json") as client:
        client.hello(token=token)
        until(lambda: client.request("query", "lane_traffic")["result"]["key"])
        assert {type(key) for key in client.request("query", "lane_traffic")["result"]["key"]} == {str}


@pytest.mark.parametrize(
    ("subprotocol", "message", "reason"),
    [
        ("lanelife.v1", "{}", "needs the subprotocol"),
        ("lanelife.v1", bytes(20_000), "the limit is 16,384"),
        ("lanelife.v1.json", "{", "not valid JSON"),
        ("lanelife.v1.json", "[" * 600 + "]" * 600, ""),
        ("lanelife.v1.json", '{"type": "goodbye", "session": "xyz"}', "hexadecimal"),
    ],
    ids=["text", "large", "broken", "deep", "session"],
)
def test_a_bad_message_is_refused_alone(server, token, subprotocol, message, reason):
    with opened(server.web, subprotocol) as client:
        client.hello(token=token)
        client.websocket.send(message)
        assert reason in client.expect("refused")["reason"]
        assert client.request("query", "status")["result"]["tick"]


def test_the_page_is_for_anyone_and_the_world_for_those_who_may_join(server, admin):
    page = get(server.web, "/")
    assert (page.status, page.headers["referrer-policy"]) == (200, "no-referrer")
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]
    with opened(server.web) as client:
        assert client.hello()["final"]
    made = do(admin, "server.invite", role="spectator")
    token = made["link"].partition("=")[2]
    for path in (
        "/chunks/0_0.glb",
        "/raw/chunks/0_0.glb",
        "/types/base.sedan.glb",
        f"/assets/{'0' * 64}.glb",
    ):
        assert [get(server.web, path, wrong).status for wrong in (None, "wrong")] == [401, 401]
        assert get(server.web, f"{path}?token={token}").status == 401
    assert document(get(server.web, "/types/base.sedan.glb", token).data)["meshes"]
    do(admin, "server.revoke", id=made["id"])
    assert get(server.web, "/types/base.sedan.glb", token).status == 401


def test_a_chunk_is_cached_until_its_content_changes(server, admin, token):
    first = get(server.web, "/chunks/0_0.glb", token, accept_encoding="gzip")
    assert "roads" in [node["name"] for node in document(gzip.decompress(first.data))["nodes"]]
    assert get(server.web, "/chunks/0_0.glb", token).data == gzip.decompress(first.data)

    def again():
        return get(server.web, "/chunks/0_0.glb", token, if_none_match=first.headers["etag"]).status

    assert again() == 304
    way = {"id": "new", "class": "road", "points": [[60, 0], [60, 150]]}
    do(admin, "network.edit", add=[way])
    until(lambda: again() == 200, admin)


@pytest.mark.parametrize("path", ["/chunks/900_900.glb", "/types/none.glb", "/../__init__.py", "/library/"])
def test_what_is_not_there(server, token, path):
    assert get(server.web, path, token).status == 404


def test_only_our_own_names_and_allowed_sites_are_heard(server):
    port = urlsplit(server.web).port
    for origin in (SITE, server.web.rstrip("/")):
        with opened(server.web, origin=origin) as client:
            assert client.hello()["type"] == "refused"
    for origin in (
        "https://other.example.org",
        "null",
        f"http://127.0.0.1:{port + 1}",
        f"{SITE}.example.net",
    ):
        with pytest.raises(InvalidStatus, match="403"), opened(server.web, origin=origin):
            pass
    assert get(server.web, "/", host=f"localhost:{port}").status == 200
    assert get(server.web, "/", host=f"other.example.org:{port}").status == 403
    asked = get(server.web, "/chunks/0_0.glb", method="OPTIONS", origin=SITE)
    assert asked.headers["access-control-allow-origin"] == SITE
    assert "access-control-allow-origin" not in get(server.web, "/").headers


def test_slow_huge_and_endless_requests_hurt_only_their_senders(server, admin, token):
    with ExitStack() as cleanup:
        slow, huge, posted = (cleanup.enter_context(dial(server.web)) for _ in range(3))
        slow.sendall(b"GET / HTTP/1.1\r\nhost: localh")
        huge.sendall(b"GET / HTTP/1.1\r\nhost: localhost\r\ncookie: " + b"a" * 20_000 + b"\r\n\r\n")
        posted.sendall(b"GET / HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9999999999\r\n\r\n")
        assert [each.recv(12) for each in (huge, posted)] == [b"HTTP/1.1 431", b"HTTP/1.1 400"]
        with opened(server.web) as client:
            client.hello(token=token)
            with pytest.raises(ConnectionClosed):
                client.websocket.send(bytes(10_000) for _ in range(200))
                client.expect("none")
        snapshots(2, admin)
        assert get(server.web, "/").status == 200
        with suppress(ConnectionError):
            assert slow.recv(1) == b""


def test_a_certificate_gives_tls(tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "site.pem")
    authority.configure_trust(tls)
    with serving(tmp_path, 'web.certificate = "site.pem"') as server:
        assert server.web.startswith("https://")
        assert document(get(server.web, "/chunks/0_0.glb", tls=tls).data)["meshes"]
        with opened(server.web, ssl=tls) as client:
            assert client.hello()["role"] == "player"
        with pytest.raises(ConnectionError):
            get(server.web, "/")


@pytest.mark.parametrize("keys", [{"bind": "0.0.0.0:7680"}, {"web": {"bind": "0.0.0.0:0"}}])
def test_without_tls_it_stays_on_loopback_and_says_how_to_open_it(keys):
    notices = []
    config = structure({"web": {"bind": "127.0.0.1:0"}} | keys, Config, "config")
    assert settle_web(config, notices.append).bind.host == "127.0.0.1"
    assert "web.certificate" in notices[0]


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"url": "http://play.example.org"}, "https"),
        ({"url": "https://play.example.org"}, "give web.certificate"),
        ({"proxies": ["127.0.0.1"]}, "needs web.url"),
        ({"proxies": ["0.0.0.0/0"]}, "IP address of a proxy"),
        ({"origins": ["*"]}, "a site with no path"),
        ({"key": "key.pem"}, "needs web.certificate"),
    ],
)
def test_a_config_that_would_be_unsafe_is_refused(keys, reason):
    with pytest.raises(InputError, match=reason):
        structure(keys, Web, "config").check()


def test_a_forwarded_address_counts_only_from_the_named_proxy():
    keys = {"web": {"url": " HTTPS://Play.example.org:443/ ", "proxies": ["192.0.2.1"]}}
    config = structure(keys, Config, "config")

    def sender(peer, forwarded):
        headers = [(b"host", b"play.example.org"), (b"x-forwarded-for", forwarded)]
        return Trust(config.web).sender(Request("GET", "/", headers), peer)

    assert config.guest_role == "none"
    assert sender("192.0.2.1", b"127.0.0.1, 203.0.113.7") == "203.0.113.7"
    assert sender("127.0.0.1", b"203.0.113.7") == "127.0.0.1"
    for peer, forwarded in ("192.0.2.2", b"203.0.113.7"), ("192.0.2.1", b""):
        with pytest.raises(Refusal):
            sender(peer, forwarded)
