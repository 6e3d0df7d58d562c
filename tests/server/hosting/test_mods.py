import json

from support.serving import PATIENCE, admin_of, ask, do, joined, kill_child, refusal, serving, until, verify

SCRIPT = """
from lanelife.mods import Mod

mod = Mod()


@mod.command(role="player")
def honk(ctx):
    ctx.state["honks"] = ctx.state.get("honks", 0) + {step}
    ctx.spawn("base.van", (75, 0))
    return {{"honks": ctx.state["honks"], "by": ctx.player}}


@mod.command()
def hush(ctx):
    ctx.state["honks"] = 0
"""


def write_mod(folder, step, *names):
    folder.mkdir(exist_ok=True)
    (folder / "mod.toml").write_text('name = "horn"\nversion = "1.0"\nscript = "script.py"\n')
    (folder / "script.py").write_text(SCRIPT.format(step=step))
    (folder / "horn.wav").write_bytes(b"RIFF" + bytes(range(256)) * 600)
    types = {
        name: {"extends": "base.van", "components": {"audioSource": {"sound": "horn.wav"}}} for name in names
    }
    (folder / "horn.types.json").write_text(
        json.dumps({"format": "molen/types@1", "namespace": "horn", "types": types})
    )


def types_of(client):
    return {each.name: each for each in client.replica.catalog.types}


def test_a_mod_is_served_reloaded_resumed_and_replayed(tmp_path, monkeypatch):
    write_mod(mod := tmp_path / "horn", 1, "horn.van")
    options = {"arguments": ["--mod", mod], "save": tmp_path / "save"}
    with serving(tmp_path, **options) as server, admin_of(server) as admin, monkeypatch.context() as patch:
        patch.setenv("LANELIFE_CACHE", str(tmp_path / "cache"))
        with joined(server.guest_invite) as player:
            assert do(player, "horn.honk") == {"honks": 1, "by": player.replica.welcome.player}
            assert "needs the role admin" in refusal(player, "horn.hush")
            sound = types_of(player)["horn.van"].components["audioSource"]["sound"]
            until(lambda: player.asset(sound), player)
            assert player.asset(sound).read_bytes() == (mod / "horn.wav").read_bytes()
            assert player.asset("../script.py") is None and refusal(
                player, "asset", query=True, name="script.py"
            )

            write_mod(mod, "(", "horn.van")
            assert "script.py" in refusal(admin, "server.reload")
            assert do(player, "horn.honk")["honks"] == 2
            write_mod(mod, 10, "horn.van", "horn.lorry")
            do(admin, "server.reload")
            until(lambda: "horn.lorry" in types_of(player), player)
            assert do(player, "horn.honk")["honks"] == 12
        assert ask(admin, "server")["mod_seconds"]["horn"] > 0
        server.process.kill()
    write_mod(mod, 100, "horn.bus")
    with serving(tmp_path, **options) as server, admin_of(server) as admin:
        assert do(admin, "horn.honk")["honks"] == 112
        assert [name for name in types_of(admin) if name.startswith("horn")] == ["horn.bus"]
    (mod / "script.py").unlink()
    assert verify(tmp_path / "save")["verified"]


BUILDER = """
from lanelife.mods import Mod

mod = Mod()


@mod.command()
def build(ctx):
    ctx.state["asked"] = ctx.tick
    ctx.add_road([[5000, 0], [5300, 0]])
    ctx.add_road([[5000, 100], [5300, 100]])
    return ctx.tick


@mod.command()
def look(ctx):
    return [ctx.state["asked"], *(ctx.world.lane_at(5150, z) is not None for z in (0, 100))]
"""


def test_a_scripts_roads_are_built_while_the_world_runs_and_saved_with_the_reply(tmp_path):
    write_mod(mod := tmp_path / "horn", 1, "horn.van")
    (mod / "script.py").write_text(BUILDER)
    options = {"arguments": ["--mod", mod], "save": tmp_path / "save"}
    with serving(tmp_path, **options) as server, admin_of(server) as admin:
        asked = admin.wait(reply := admin.command("horn.build"))
        assert reply.tick >= asked + 2
        server.process.kill()
    with serving(tmp_path, **options) as server, admin_of(server) as admin:
        assert do(admin, "horn.look") == [asked, True, True]
    assert verify(tmp_path / "save")["verified"]


PAVER = """
from lanelife.mods import Mod

mod = Mod()


@mod.command(role="player")
def pave(ctx):
    row = ctx.state["rows"] = ctx.state.get("rows", 0) + 1
    ctx.add_road([[5000, 50 * row], [5300, 50 * row]])


@mod.command()
def pave_all(ctx):
    for row in range(300):
        ctx.add_road([[6000, 50 * row], [6300, 50 * row]])


@mod.on("leave")
def leave(ctx, event):
    ctx.state["left"] = True


@mod.command()
def look(ctx):
    return ctx.state
"""


def test_a_guest_cannot_hog_a_building_mod_and_a_stop_loses_no_waiting_event(tmp_path):
    write_mod(mod := tmp_path / "horn", 1, "horn.van")
    (mod / "script.py").write_text(PAVER)
    options = {"arguments": ["--mod", mod], "save": tmp_path / "save"}
    with serving(tmp_path, **options) as server, admin_of(server) as admin:
        with joined(server.guest_invite) as guest:
            paved = [guest.command("horn.pave") for _ in range(25)]
            until(lambda: paved[0].done, guest, admin)
            assert do(admin, "horn.look")["rows"] < len(paved)
            until(lambda: paved[-1].done, guest, admin)
            paving = admin.command("horn.pave_all")
            guest.move((6150, 0, 0))
            until(lambda: any(each.corner[0] > 5800 for each in guest.replica.chunks.values()), admin, guest)
        until(lambda: not admin.replica.players, admin)
        assert not paving.done
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0
    with serving(tmp_path, **options) as server, admin_of(server) as admin:
        assert do(admin, "horn.look") == {"rows": 25, "left": True}
    assert verify(tmp_path / "save")["verified"]


def test_a_long_burst_of_commands_is_applied_whole_and_in_order(tmp_path):
    write_mod(mod := tmp_path / "horn", 1, "horn.van")
    (mod / "script.py").write_text(SCRIPT.format(step=1).replace("ctx.spawn", "# "))
    with (
        serving(tmp_path, arguments=["--mod", mod], save=tmp_path / "save") as server,
        admin_of(server) as admin,
    ):
        honks = [admin.command("horn.honk") for _ in range(1200)]  # more than may wait at the server
        admin.wait(honks[-1])
        assert [each.unwrap()["honks"] for each in honks] == list(range(1, 1201))


def test_a_sound_that_came_with_a_reload_outlives_a_restart_of_the_world(tmp_path):
    write_mod(mod := tmp_path / "horn", 1, "horn.van")
    with (
        serving(tmp_path, arguments=["--mod", mod], save=tmp_path / "save") as server,
        admin_of(server) as admin,
    ):
        (mod / "horn.wav").write_bytes(b"RIFF anew")
        do(admin, "server.reload")
        kill_child(admin, "world")
        name = types_of(admin)["horn.van"].components["audioSource"]["sound"]
        assert ask(admin, "asset", name=name)["data"] == b"RIFF anew"
