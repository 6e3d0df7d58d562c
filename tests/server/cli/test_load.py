import json

from support.serving import cli, write_scene


def test_load_measures_a_real_server(tmp_path, monkeypatch):
    monkeypatch.setattr("lanelife.server.load.measuring.MOST_SETTLE_SECONDS", 0)
    arguments = [
        "--players",
        6,
        "--seconds",
        1,
        "--curve",
        "--policy",
        '{"car": {"perLaneKm": 15}}',
        "--json",
    ]
    figures = json.loads(cli("load", write_scene(tmp_path), *arguments))
    assert figures["players"] == 6 and 20 < figures["visible_agents"] < figures["agents"]
    assert 0 < figures["position_error_max"] <= 0.25
    assert 1 < figures["bytes_per_agent_second"] < 100
    assert figures["snapshot_rate"] > 0 and figures["tick_rate"] > 0 and figures["server_rss_mb"] > 0
