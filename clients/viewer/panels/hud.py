"""The heads-up display: everything that is written over the picture."""

import sys
from collections.abc import Callable

import numpy as np
from imgui_bundle import imgui

from lanelife.clients.library import Link, monotonic
from lanelife.clients.meshes.primitives import UP, Array, places
from lanelife.clients.play.camera import Mode
from lanelife.clients.protocol.records import Show
from lanelife.clients.shading.tiers import TIERS
from lanelife.clients.viewer.panels import captions, dashboard, game, inspector
from lanelife.clients.viewer.panels.lab import Lab
from lanelife.clients.viewer.panels.stats import Stats
from lanelife.clients.viewer.panels.street_names import StreetNames
from lanelife.clients.viewer.panels.style import (
    ACCENT,
    GLASS,
    INK,
    LARGE,
    MARGIN,
    MUTED,
    SMALL,
    WARNING,
    figures,
    packed,
    panel,
    switch,
    tag,
    text,
)
from lanelife.clients.viewer.session.player_body import PlayerBody
from lanelife.clients.viewer.session.session import Session

HELP = (
    ("W A S D, arrows", "Move the camera, drive or walk. Shift is faster"),
    ("Drag, right drag, wheel", "Turn, pan, zoom"),
    ("Click", "Select a road, a junction or an agent. Esc clears"),
    ("E", "Drive the selected or nearest car, or stop. On foot, get in or ride"),
    ("G", "Walk, or stop. A driver parks and gets out"),
    ("Space, B, Backspace", "Handbrake, horn, put the car back on the road"),
    ("Enter", "Chat"),
    ("1  2  3  4", "Orbit, fly (Space and C: up and down), follow, map"),
    ("F, M, Tab", "Follow, map, watch the next player"),
    ("T, V", "Thermal map, minimap"),
    ("R", "Rings (near white, far blue, keep orange) and view cones"),
    ("L, Q", "The lab (for admins), next quality tier"),
    ("N, U, F11", "Mute, hide the panels, full screen"),
    ("H, F1", "This help"),
    ("Cmd+Q" if sys.platform == "darwin" else "Ctrl+Q", "Quit"),
)
GAMEPAD_HELP = (
    ("Triggers, left stick", "Drive. The right stick looks round"),
    ("A, B, X, Y", "Handbrake, horn, back on the road, get in or out"),
    ("Left bumper", "Walk, or stop. A runs"),
    ("D-pad", "The game's first four keys: up, right, down, left"),
)
SIGNS = {
    "road.close": "Closed",
    "incident.place": "Incident",
    "junction.priority": "Priority flipped",
    "signal.set": "Signal",
    "wave.set": "Green wave",
}
SPARKLINE = imgui.ImVec2(196, 26)
TOOLBAR_LIFT, ABOVE_TOOLBAR = 12.0, 62.0
ABOVE_CREDIT, LEGEND_WIDTH = 14.0, 264.0
WIDE, TALL = 1000.0, 620.0  # points, from which the minimap fits beside the toolbar, and under the readings
TAG_REACH, TAG_LIFT, MOST_TAGS = 900.0, 0.5, 40
WRAP = 460.0


class Hud:
    """Lays out the readings, the toolbar, the name tags and the notices, each frame."""

    def __init__(self, session: Session) -> None:
        self.session, self.stats = session, Stats()
        self.visible, self.show_help = True, False
        self.has_gamepad = False
        self.marker_spots = np.zeros((0, 2))  # in points
        self._minimap: bool | None = None  # as the player has chosen
        self.tags: list[str] = []  # the names on the screen
        self.lab, self.street_names = Lab(session), StreetNames()
        self.tour_panel: Callable[[float], None] | None = None  # a tour's captions

    @property
    def has_minimap(self) -> bool:
        """Whether the minimap shows: by default while the player drives or a game marks a place."""
        session = self.session
        is_useful = bool(session.player_body.followed or session.game.pins or session.game.routes)
        return (
            self.visible and not session.thermal and (is_useful if self._minimap is None else self._minimap)
        )

    def toggle_minimap(self) -> None:
        self._minimap = not self.has_minimap

    def show(self, seconds: float) -> None:
        session = self.session
        self.stats.update(session, seconds)
        if welcome := session.replica.welcome:
            captions.credit(welcome.attribution)
            if self.visible:
                if not session.thermal:
                    self.street_names.show(session.scene.map_index, session.frustum)
                self._name_tags()
                self._readings(welcome.name, welcome.role, welcome.tick_rate)
                self._toolbar()
                self._intervention_tags()
                below = self._selection()
                below += game.lines(session, below)
                self._dashboard()
                if session.is_admin:
                    self.lab.show(below)
            if self.tour_panel:
                self.tour_panel(seconds)
            if session.thermal:
                captions.legend(ABOVE_TOOLBAR)
        if not self.visible and session.game.draft is not None:
            game.chat(session, 0, 0)
        self._notices()
        if self.show_help:
            with panel("help", 0.5, 0.5):
                text("Controls", size=LARGE)
                if keys := [(each["key"], each["label"]) for each in session.game.keys]:
                    figures(keys, 190)
                    imgui.separator()
                figures(HELP + GAMEPAD_HELP * self.has_gamepad, 190)
        self._link()

    def _readings(self, name: str, role: str, tick_rate: int) -> None:
        session, stats = self.session, self.stats
        sky, seconds = session.replica.sky, session.replica.tick // tick_rate
        # The time of day, or where that stands still, the world's age.
        clock = "{}:{:02}".format(*divmod(int(sky.hour_at(seconds) * 60) if sky.day_seconds else seconds, 60))
        pace = {1.0: "", 0.0: " · paused"}.get(session.replica.pace, f" · {session.replica.pace:g}x")
        with panel("readings", 0, 0):
            text(name, size=LARGE, wrap=SPARKLINE.x)
            text(f"{role} · {len(session.replica.players)} playing · {clock}{pace}", MUTED, SMALL)
            if session.player_body.followed:  # which leaves more of the road in view
                text(_hint(session.player_body), MUTED, SMALL)
                return
            if self.has_minimap and imgui.get_io().display_size.y < TALL:
                return
            _sparkline("Speed", stats.speed, "km/h")
            _sparkline("Throughput", stats.throughput, stats.throughput_unit)
            for kind, count in stats.counts.items():
                hidden = kind in session.client.view.hide
                if imgui.checkbox(f"{kind.capitalize()}###class {kind}", not hidden)[0]:
                    session.toggle_class(kind)
                _right_aligned("" if hidden else f"{count:,}")
            tick = stats.status.get("tick_ms", 0)
            text(
                f"tick {tick:.1f} ms · {stats.bandwidth / 1000:.1f} kB/s · {stats.frame_rate:.0f} fps",
                MUTED,
                SMALL,
            )

    def _toolbar(self) -> None:
        session = self.session
        with panel("toolbar", 0.5, 1, TOOLBAR_LIFT):
            for mode in Mode:
                if switch(mode.value.capitalize(), session.camera.mode is mode):
                    session.set_mode(mode)
                imgui.same_line(spacing=18 if mode is Mode.MAP else -1)
            if session.replica.welcome and session.replica.welcome.player is not None:
                if switch("Walk", session.player_body.role == "walker"):
                    session.toggle_walking()
                imgui.same_line()
                if switch("Drive", session.player_body.role == "car"):
                    session.toggle_driving()
            elif imgui.button("Next player"):
                session.camera_controller.watch_next_player(1)
            imgui.same_line()
            session.thermal ^= switch("Thermal", session.thermal)
            imgui.same_line()
            session.show_rings ^= switch("Rings", session.show_rings)
            if session.is_admin:
                imgui.same_line()
                self.lab.open ^= switch("Lab", self.lab.open)
            imgui.same_line(spacing=18)
            imgui.set_next_item_width(108)
            changed, index = imgui.combo(
                "##tier", list(TIERS).index(session.settings.tier.name), [name.capitalize() for name in TIERS]
            )
            if changed:
                session.set_tier(list(TIERS.values())[index])
            imgui.same_line()
            self.show_help ^= switch("Help", self.show_help)

    def _dashboard(self) -> None:
        session, is_narrow = self.session, imgui.get_io().display_size.x < WIDE
        inset = ABOVE_TOOLBAR if is_narrow else 0.0
        if (car := session.player_body.car) and session.player_body.role == "car":
            dashboard.speedometer(car, max(inset, ABOVE_CREDIT))
        has_minimap = session.settings.plan_centre is not None
        indent = dashboard.minimap(session, inset) + MARGIN / 2 if has_minimap else 0.0
        game.chat(session, ABOVE_TOOLBAR, LEGEND_WIDTH if session.thermal else indent)
        if not self.show_help:
            self.marker_spots = game.markers(session)

    def _selection(self) -> float:
        """Shows the inspector of the selection, and returns the height that it takes."""
        session = self.session
        if not session.selection:
            return 0.0
        title, rows = inspector.describe(session)
        with panel("inspector", 1, 0):
            text(title, ACCENT, LARGE)
            figures(rows, 104)
            if session.selection.agent:
                text("F to follow, E to drive, Esc to close", MUTED, SMALL)
            elif session.is_admin:
                self.lab.interventions()
            height = imgui.get_window_height()
        return height + MARGIN / 2

    def _intervention_tags(self) -> None:
        session = self.session
        staged = [
            each
            for each in session.lab_state.get("interventions", ())
            if each["at"] and each["type"] in SIGNS
        ]
        if staged:
            points = np.insert(np.array([each["at"] for each in staged], float), 1, 0, axis=1)
            points[:, 1] = session.scene.map_index.ground(points)
            spots, depth = session.frustum.to_screen(points)
            for index in np.flatnonzero((depth > 0) & (abs(spots - 0.5) < 0.5).all(axis=1))[:MOST_TAGS]:
                tag(SIGNS[staged[index]["type"]], spots[index], color=WARNING)

    def _name_tags(self) -> None:
        session = self.session
        bodies, self.tags = session.agents[np.flatnonzero(session.agents["owner"])], []
        if not len(bodies):
            return
        heights = session.scene.agent_batches.sizes[bodies["type"], 2:] + TAG_LIFT
        spots, depth = session.frustum.to_screen(places(bodies) + UP * heights)
        in_view = (
            (depth > 0) & (depth < TAG_REACH + session.camera.height) & (abs(spots - 0.5) < 0.5).all(axis=1)
        )
        shown = np.flatnonzero(
            in_view & (bodies["id"] != session.player_body.agent) & (bodies["show"] & Show.HIDDEN == 0)
        )
        for index in shown[np.argsort(depth[shown])][:MOST_TAGS][::-1]:
            if name := session.replica.players.get(int(bodies["owner"][index])):
                honks = bodies["owner"][index] in session.game.horns
                self.tags.append(f"{name} · Beep!" if honks else name)
                tag(self.tags[-1], spots[index], WARNING if honks else INK, float(bodies["alpha"][index]))

    def _notices(self) -> None:
        session, now = self.session, monotonic()
        lines = [(words, WARNING) for ends, words in session.notices if ends > now]
        if session.camera_controller.watched in session.replica.players and self.visible:
            lines.insert(0, (f"Watching {session.replica.players[session.camera_controller.watched]}", INK))
        if lines:
            with panel("notices", 0.5, 0):
                for words, color in lines:
                    text(words, color, wrap=WRAP)

    def _link(self) -> None:
        client = self.session.client
        if client.link is Link.CONNECTED:
            return
        title, detail = {
            Link.CONNECTING: ("Connecting", f"Waiting for a server at {client.invite.address}"),
            Link.RECONNECTING: ("Connection lost", f"Reconnecting to {client.invite.address}"),
        }.get(client.link, ("Refused", client.refusal or ""))
        imgui.get_background_draw_list().add_rect_filled(
            (0, 0), imgui.get_io().display_size, packed(GLASS, 0.55)
        )
        with panel("link", 0.5, 0.45):
            text(title, ACCENT if client.link is Link.CONNECTING else WARNING, LARGE)
            text(detail, wrap=WRAP)


def _hint(body: PlayerBody) -> str:
    if body.ride is not None:
        return "Getting off at the next halt. E: now" if body.wants_off else "E to get off"
    return "H for help, G to get out and walk" if body.role == "car" else "Shift to run, E to get in or ride"


def _right_aligned(words: str) -> None:
    imgui.same_line(imgui.get_style().window_padding.x + SPARKLINE.x - imgui.calc_text_size(words).x)
    imgui.text_unformatted(words)


def _sparkline(name: str, history: Array, unit: str) -> None:
    text(name, MUTED)
    _right_aligned(f"{history[-1]:.0f} {unit}" if len(history) else "-")
    imgui.plot_lines(
        f"##{name}", history, scale_min=0, scale_max=float(history.max(initial=1)) * 1.2, graph_size=SPARKLINE
    )
