"""Draws the passes of a frame: land cover, shadows, the scene, and overlays."""

import math
from collections.abc import Sequence

import numpy as np
from attrs import define, field
from pyglet import gl

from lanelife.clients.meshes import fixtures
from lanelife.clients.meshes.primitives import UP, Array, forward, joined, places
from lanelife.clients.meshes.scenery import terrain
from lanelife.clients.play.camera import Camera, Frustum, axes
from lanelife.clients.play.heat import Heat
from lanelife.clients.shading import tuning
from lanelife.clients.shading.sources import FRAME
from lanelife.clients.shading.tiers import Tier
from lanelife.clients.viewer.graphics.gpu import Buffer, Mesh, Program, Target, Texture, draw_into
from lanelife.clients.viewer.rendering.agent_batches import AgentBatches, Detail
from lanelife.clients.viewer.rendering.barriers import Barriers
from lanelife.clients.viewer.rendering.flashers import Flashers
from lanelife.clients.viewer.rendering.lighting import Lighting
from lanelife.clients.viewer.rendering.map_meshes import MapMeshes
from lanelife.clients.viewer.rendering.programs import Programs

Marker = tuple[Mesh, Array, float]  # with its place and heading


@define
class FrameSettings:
    """How a frame is drawn: its tier, its moment, its effects and its overlays."""

    tier: Tier
    thermal: float = 0.0  # 0 to 1, as is the spotlight
    spotlight: float = 0.0
    time: float = 0.0  # s, for what blinks, spins and ripples
    tick: int = 0
    underground: bool = False  # only ways and agents show, in the dark
    followed: Array | None = None  # the agent that the camera follows, whose headlights light all before it
    markers: Sequence[Marker] = field(factory=list)
    plan_centre: Array | None = None  # where the minimap is, while it is shown


class Renderer:
    """Draws the map's meshes and the agents' batches into a framebuffer, which must have depth."""

    def __init__(
        self, map_meshes: MapMeshes, agent_batches: AgentBatches, barriers: Barriers, flashers: Flashers
    ) -> None:
        self.programs, self.lighting, self._flashers = Programs(), Lighting(), flashers
        self._lane_table = Texture("lane_table")
        self._halos = Mesh(joined([]))
        self._halo_origin = np.zeros(3)
        self._map_meshes, self._agent_batches, self._barriers = map_meshes, agent_batches, barriers
        self._frame, self._uniforms = np.zeros((), FRAME), Buffer(gl.GL_UNIFORM_BUFFER)
        noise = Texture("noise_map", gl.GL_REPEAT)
        noise.fill(
            np.random.default_rng(0).integers(
                256, size=(tuning.NOISE_SIDE, tuning.NOISE_SIDE, 4), dtype=np.uint8
            )
        )
        noise.make_mipmaps()
        self._shadow_map, self._cover_map = Texture("shadow_map"), Texture("cover_map")
        self._shadows, self._cover, self._scene, self._resolved = Target(), Target(), Target(), Target()
        self._sky, self._plain, self._rain = (
            Mesh(fixtures.sky()),
            Mesh(terrain.plain()),
            Mesh(fixtures.rain()),
        )
        self._allocated: tuple[Tier, tuple[int, int]] | None = None
        self._painted = (np.zeros(3), -1, -math.inf)  # the cover's middle, revision and time
        # For each chunk, in this frame: its uniform, its turn, and whether it is near enough for details.
        self._placements: list[list[float]] = []
        self._nearest_first = np.zeros(0, int)
        self._within: dict[str, Array] = {}

    def show_heat(self, heat: Heat, selected: Array) -> None:
        self._lane_table.fill(heat.table(selected))
        vertices, self._halo_origin = heat.halos()
        self._halos.delete()
        self._halos = Mesh(vertices)

    def draw(self, camera: Camera, frustum: Frustum, settings: FrameSettings, framebuffer: int) -> None:
        map_index, tier, focus = self._map_meshes.map_index, settings.tier, camera.focus
        self._allocate(tier, frustum.size)
        self.programs.is_night = self.lighting.is_night
        self.programs.has_effects = bool(settings.thermal or settings.spotlight)
        self._describe(camera, frustum, settings)
        self._placements = np.column_stack(
            [map_index.corners - frustum.eye, self._map_meshes.first_lanes]
        ).tolist()
        distances = map_index.distances(frustum.eye)
        self._nearest_first = np.argsort(distances)
        detailed = (distances < tier.detail_reach) & (settings.thermal < 1)
        signed = detailed & (np.hypot(distances, camera.height) < tuning.SIGNAL_REACH)
        self._within = dict.fromkeys(tuning.DETAILS, detailed) | dict.fromkeys(tuning.SIGNALS, signed)
        self._within["glows"] = distances < tier.light_reach
        self._paint_cover(focus, frustum, settings)
        gl.glEnable(gl.GL_DEPTH_TEST)
        gl.glDepthFunc(gl.GL_LEQUAL)
        gl.glEnable(gl.GL_CULL_FACE)
        if tier.shadow_side and settings.thermal < 1 and not self.lighting.is_night:
            self._cast_shadows(camera, frustum, tier)
        self._upload(frustum.matrix)
        # A copy to the window is a tenth of a frame in software.
        is_direct = not tier.samples and self._scene.size == frustum.size
        draw_into(framebuffer if is_direct else self._scene.id, self._scene.size)
        gl.glClear(gl.GL_DEPTH_BUFFER_BIT)
        shown = frustum.sees_boxes(map_index.boxes) & (map_index.distances(focus) < tier.reach)
        if settings.underground:
            self._draw_tunnels(camera, tier, shown)
        else:
            self._draw_scene(camera, frustum, tier, shown)
            self._draw_lights_and_rain(tier, shown)
        self._draw_overlays(frustum, settings, from_above=camera.height > tuning.ROOFTOPS)
        if not is_direct:
            self._present(frustum.size, framebuffer)

    def _allocate(self, tier: Tier, size: tuple[int, int]) -> None:
        if self._allocated == (tier, size):
            return
        if not self._allocated or self._allocated[0] != tier:
            self._shadow_map.make_depth(tier.shadow_side or 1)
            self._shadows.into(self._shadow_map, tier.shadow_side or 1, gl.GL_DEPTH_ATTACHMENT)
            side = 2 ** math.ceil(math.log2(2 * tier.reach * tuning.COVER_MARGIN / tuning.COVER_TEXEL))
            self._cover_map.fill(np.zeros((side, side, 4), np.uint8))
            self._cover.into(self._cover_map, side, gl.GL_COLOR_ATTACHMENT0)
            self._painted = (np.zeros(3), -1, -math.inf)
        scale = min(1.0, math.sqrt((tier.most_pixels or math.inf) / (size[0] * size[1])))
        inner, most = (max(1, round(size[0] * scale)), max(1, round(size[1] * scale))), gl.GLint()
        gl.glGetIntegerv(gl.GL_MAX_SAMPLES, most)
        self._scene.allocate(inner, min(tier.samples, most.value))
        self._resolved.allocate(inner if tier.samples else (1, 1))
        self._allocated = tier, size

    def _describe(self, camera: Camera, frustum: Frustum, settings: FrameSettings) -> None:
        frame = self._frame
        frame["to_ray"][:3, :3] = frustum.to_ray.T
        frame["eye"] = (
            frustum.eye[0] % tuning.NOISE_PERIOD,
            frustum.eye[1],
            frustum.eye[2] % tuning.NOISE_PERIOD,
        )
        frame["focus"], frame["reach"] = (camera.focus - frustum.eye)[::2], settings.tier.reach
        lighting, frame["beam_from"], frame["beam_ahead"] = self.lighting, 0, 0
        frame["haze"], frame["light"] = lighting.haze(camera.height), lighting.light
        frame["rain"], frame["fog"] = lighting.rain, lighting.fog
        if (car := settings.followed) is not None and (nose := self._agent_batches.nose(car)):
            ahead = forward(float(car["heading"])) * math.cos(car["pitch"]) + UP * math.sin(car["pitch"])
            frame["beam_from"][:3] = places(car) + ahead * nose + UP * tuning.HEADLAMP_HEIGHT - frustum.eye
            frame["beam_ahead"][:3] = ahead
        frame["time"], frame["tick"] = settings.time % tuning.CLOCK_PERIOD, settings.tick % 2**30
        frame["screen_point"] = frustum.point
        frame["plain"] = self._map_meshes.map_index.floor - frustum.eye[1]
        frame["thermal"], frame["spotlight"] = settings.thermal, settings.spotlight

    def _upload(self, projection: Array) -> None:
        self._frame["projection"] = projection.T
        self._uniforms.fill(self._frame)
        gl.glBindBufferBase(gl.GL_UNIFORM_BUFFER, 0, self._uniforms.id)  # pyglet takes it on a resize

    def _draw_chunks(self, program: Program, part: str, chosen: Array) -> None:
        """Draws one part of the chosen chunks, front to back so that little is shaded twice."""
        order = self._nearest_first
        for index in order[(chosen & self._within.get(part, True))[order]].tolist():
            if mesh := self._map_meshes.chunks[index].meshes.get(part):
                program.place(*self._placements[index])
                mesh.draw()

    def _paint_cover(self, focus: Array, frustum: Frustum, settings: FrameSettings) -> None:
        middle, revision, time = self._painted
        half = settings.tier.reach * tuning.COVER_MARGIN
        outdated = revision != self._map_meshes.cover_revision and (
            self._map_meshes.complete or settings.time - time > tuning.COVER_SECONDS
        )
        repaint = outdated or abs(focus - middle)[::2].max() > half - settings.tier.reach
        if repaint:
            texel = 2 * half / self._cover.size[0]
            middle = np.round(focus / texel) * texel
            self._painted = middle, self._map_meshes.cover_revision, settings.time
        self._frame["cover_corner"] = (middle - frustum.eye)[::2] - half
        self._frame["cover_scale"] = 0.5 / half
        if repaint:
            self._upload(frustum.matrix)
            self._cover.bind()
            gl.glClear(gl.GL_COLOR_BUFFER_BIT)
            gl.glEnable(gl.GL_BLEND)
            gl.glBlendEquation(gl.GL_MAX)
            self._draw_chunks(
                self.programs.use("cover", settings.tier),
                "cover",
                np.ones(len(self._map_meshes.chunks), bool),
            )
            gl.glBlendEquation(gl.GL_FUNC_ADD)
            gl.glDisable(gl.GL_BLEND)

    def _cast_shadows(self, camera: Camera, frustum: Frustum, tier: Tier) -> None:
        seen = (
            (camera.height * 2 + math.dist(camera.focus, frustum.eye))
            * tier.shadow_side
            / tuning.USUAL_SHADOW_SIDE
        )
        wanted = min(max(seen, tier.shadow_side * tuning.FINEST_SHADOW), tuning.WIDEST_SHADOW)
        half = tuning.SHADOW_STEP ** math.ceil(math.log(wanted, tuning.SHADOW_STEP))
        texel, light = 2 * half / tier.shadow_side, axes(-self.lighting.light[:3])
        middle = camera.focus + forward(camera.facing) * half * 0.4 * math.hypot(*frustum.ahead[::2])
        snapped = np.round(light @ middle / texel) * texel - light @ frustum.eye
        matrix = np.identity(4)
        matrix[:3] = np.column_stack([light, -snapped]) / np.array([[half], [half], [-tuning.SHADOW_DEPTH]])
        self._frame["to_shadow"], self._frame["shadow_texel"] = matrix.T, texel
        self._upload(matrix)
        self._shadows.bind()
        gl.glClear(gl.GL_DEPTH_BUFFER_BIT)
        gl.glEnable(gl.GL_POLYGON_OFFSET_FILL)
        gl.glPolygonOffset(1.0, 2.0)
        near = self._map_meshes.map_index.distances(middle) < half * math.sqrt(2)
        solid = self.programs.use("solid", tier, depth=True)
        for part in tuning.SHADOW_CASTERS:
            self._draw_chunks(solid, part, near)
        self._draw_agents(self.programs.use("agent", tier, depth=True), camera)
        gl.glDisable(gl.GL_POLYGON_OFFSET_FILL)

    def _draw_agents(self, program: Program, camera: Camera) -> None:
        self._agent_batches.draw(program, camera.ground)
        self._barriers.draw(program)

    def _draw_scene(self, camera: Camera, frustum: Frustum, tier: Tier, shown: Array) -> None:
        use = self.programs.use
        self._draw_agents(use("agent", tier), camera)
        if self._agent_batches.drawn(Detail.SIGNS):
            self._agent_batches.draw_extras(use("sign", tier), Detail.SIGNS)
        for shader, part in tuning.SCENERY:
            self._draw_chunks(use(shader, tier), part, shown)
        gl.glDepthRange(1, 1)  # behind all else
        self._draw_chunks(use("solid", tier), "cutting_masks", shown)
        gl.glDepthRange(0, 1)
        gl.glColorMask(False, False, False, False)
        self._draw_chunks(use("solid", tier, depth=True), "cutting_masks", shown)
        gl.glColorMask(True, True, True, True)
        ground = use("ground", tier)
        self._draw_chunks(ground, "terrain", shown)
        ground.place(0, self._map_meshes.map_index.floor - frustum.eye[1], 0, -1)
        self._plain.draw()
        use("sky", tier)
        self._sky.draw()

    def _draw_lights_and_rain(self, tier: Tier, shown: Array) -> None:
        use = self.programs.use
        gl.glDisable(gl.GL_CULL_FACE)
        gl.glDepthMask(False)
        gl.glEnable(gl.GL_BLEND)
        gl.glBlendFunc(gl.GL_ONE_MINUS_DST_COLOR, gl.GL_ONE)
        if self.lighting.is_night:
            self._draw_chunks(use("lantern", tier), "glows", shown)
        if self._agent_batches.drawn(Detail.LIGHTS):
            self._agent_batches.draw_extras(use("lights", tier), Detail.LIGHTS)
        if self.lighting.rain:
            gl.glBlendFunc(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA)
            use("rain", tier)
            self._rain.draw(tier.rain_share)

    def _draw_tunnels(self, camera: Camera, tier: Tier, shown: Array) -> None:
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)
        self._agent_batches.draw(self.programs.use("agent", tier), camera.ground)
        surface = self.programs.use("surface", tier)
        self._draw_chunks(surface, "tunnels", shown)
        self._draw_chunks(surface, "surfaces", shown)

    def _draw_overlays(self, frustum: Frustum, settings: FrameSettings, *, from_above: bool) -> None:
        """Draws the halos, markers and flashing lights.

        From the street, markers lie on the ground, and from above they show through houses.
        """
        gl.glDisable(gl.GL_DEPTH_TEST)
        gl.glDisable(gl.GL_CULL_FACE)
        gl.glEnable(gl.GL_BLEND)
        if settings.thermal:
            gl.glBlendFunc(gl.GL_ONE_MINUS_DST_COLOR, gl.GL_ONE)
            self.programs.use("glow", settings.tier).place(*(self._halo_origin - frustum.eye))
            self._halos.draw()
        gl.glBlendFunc(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA)
        if not from_above:
            gl.glEnable(gl.GL_DEPTH_TEST)
        gl.glDepthMask(False)
        for mesh, place, heading in settings.markers:
            x, y, z = place + UP * tuning.MARKER_LIFT - frustum.eye
            self.programs.use("marker", settings.tier).place(x, y, z, heading)
            mesh.draw()
        if self._flashers.count:
            gl.glEnable(gl.GL_DEPTH_TEST)
            self.programs.use("flasher", settings.tier)
            self._flashers.draw()
        gl.glDepthMask(True)
        gl.glDisable(gl.GL_DEPTH_TEST)
        gl.glDisable(gl.GL_BLEND)

    def _present(self, size: tuple[int, int], framebuffer: int) -> None:
        source = self._scene
        if self._resolved.size == self._scene.size:  # samples are merged only between like buffers
            source.copy_to(self._resolved.id, source.size)
            source = self._resolved
        source.copy_to(framebuffer, size)
