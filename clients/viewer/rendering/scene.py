"""Draws a replica of the world, for the window and for `shot`."""

from collections.abc import Callable

from lanelife.clients.library import Replica
from lanelife.clients.meshes.primitives import Array
from lanelife.clients.play.camera import Camera, Frustum
from lanelife.clients.play.heat import Heat, Traffic
from lanelife.clients.play.picking import Selection
from lanelife.clients.shading.tuning import CLOCK_PERIOD
from lanelife.clients.viewer.rendering.agent_batches import AgentBatches, Assets
from lanelife.clients.viewer.rendering.barriers import Barriers
from lanelife.clients.viewer.rendering.flashers import Flashers
from lanelife.clients.viewer.rendering.map_meshes import MapMeshes
from lanelife.clients.viewer.rendering.plan import Plan
from lanelife.clients.viewer.rendering.renderer import FrameSettings, Renderer

NO_HEAT = Heat([])


class Scene:
    """Keeps the meshes and the congestion in step with a replica, and draws them."""

    def __init__(self, replica: Replica, assets: Assets, notify: Callable[[str], None]) -> None:
        self.replica = replica
        self.map_meshes = MapMeshes()
        self.agent_batches = AgentBatches(assets, notify)
        self.barriers = Barriers()
        self.map_index = self.map_meshes.map_index
        self.flashers, self.plan = Flashers(), Plan(self.map_meshes)
        self.renderer = Renderer(self.map_meshes, self.agent_batches, self.barriers, self.flashers)
        self.traffic: Traffic | None = None  # the latest "lane_traffic"
        self._heat, self._heat_revision = NO_HEAT, -1
        self._measured: object = None
        self._tabled: object = None
        self._map_revision = 0

    def update(self, focus: Array, seconds: float) -> None:
        """Takes in the replica's changes, and builds scenery for about this long."""
        if self.replica.catalog is not self.agent_batches.catalog:
            self.agent_batches.set_catalog(self.replica.catalog)
        if self.replica.map_revision != self._map_revision:
            self._map_revision = self.replica.map_revision
            self.map_meshes.set_chunks(self.replica.chunks)
        self.map_meshes.build(focus, seconds)

    @property
    def heat(self) -> Heat:
        if self._heat_revision != self.map_meshes.revision:
            self._heat = Heat([built.geometry for built in self.map_meshes.chunks])
            self._heat_revision = self.map_meshes.revision
            self._measured = None
        if self._measured is not self.traffic:
            self._heat.measure(self.traffic)
            self._measured = self.traffic
        return self._heat

    def draw(
        self,
        camera: Camera,
        frustum: Frustum,
        settings: FrameSettings,
        agents: Array,
        selection: Selection,
        framebuffer: int,
    ) -> None:
        self._fill_lane_table(settings, selection)
        lighting, sky, welcome = self.renderer.lighting, self.replica.sky, self.replica.welcome
        hour = sky.hour_at(settings.tick / welcome.tick_rate if welcome else 0.0)
        lighting.update(sky, hour, settings.time, 0.0 if settings.underground else 1 - settings.thermal)
        self.agent_batches.fill(
            agents,
            frustum,
            settings.tier,
            selection.agent,
            underground=settings.underground,
            lit=lighting.has_headlights,
        )
        self.barriers.fill(self.map_meshes.booms, agents, self.replica.catalog, frustum.eye, settings.time)
        sizes = self.agent_batches.sizes
        self.flashers.fill(
            agents, sizes, frustum.eye, settings.time % CLOCK_PERIOD, underground=settings.underground
        )
        if (centre := settings.plan_centre) is not None and self.plan.is_stale(centre, settings.time):
            self.plan.paint(self.renderer.programs.use("plan", settings.tier), centre, settings.time)
        self.renderer.draw(camera, frustum, settings, framebuffer)

    def _fill_lane_table(self, settings: FrameSettings, selection: Selection) -> None:
        heat = self.heat if settings.thermal or selection.lane else NO_HEAT
        if self._tabled != (heat, heat.measurements, selection):
            self._tabled = heat, heat.measurements, selection
            self.renderer.show_heat(heat, heat.members(selection.lane, selection.junction))
