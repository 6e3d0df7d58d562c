"""A replica of the world, drawn. The window and `shot` share it."""

from collections.abc import Callable

from lanelife.clients.library import Replica
from lanelife.clients.viewer.agents.barriers import Barriers
from lanelife.clients.viewer.agents.fleet import Assets, Fleet
from lanelife.clients.viewer.camera import Camera, Lens
from lanelife.clients.viewer.graphics.renderer import Look, Renderer
from lanelife.clients.viewer.heat import Heat, Traffic
from lanelife.clients.viewer.mesh import Array
from lanelife.clients.viewer.scenery.atlas import Atlas
from lanelife.clients.viewer.selection import Selection

NO_HEAT = Heat([])


class Stage:
    def __init__(self, replica: Replica, assets: Assets, notify: Callable[[str], None]) -> None:
        self.replica = replica
        self.atlas, self.fleet, self.barriers = Atlas(), Fleet(assets, notify), Barriers()
        self.survey = self.atlas.survey
        self.renderer = Renderer(self.atlas, self.fleet, self.barriers)
        self.traffic: Traffic | None = None  # the latest "lane_traffic"
        self._heat, self._heat_revision = NO_HEAT, -1
        self._measured: object = None
        self._tabled: object = None
        self._map_revision = 0

    def catch_up(self, focus: Array, seconds: float) -> None:
        """Takes in the replica's changes, and builds scenery for about this long."""
        if self.replica.catalog is not self.fleet.catalog:
            self.fleet.adopt(self.replica.catalog)
        if self.replica.map_revision != self._map_revision:
            self._map_revision = self.replica.map_revision
            self.atlas.adopt(self.replica.chunks)
        self.atlas.build(focus, seconds)

    @property
    def heat(self) -> Heat:
        if self._heat_revision != self.atlas.revision:
            self._heat, self._heat_revision = (
                Heat([tile.plot for tile in self.atlas.tiles]),
                self.atlas.revision,
            )
            self._measured = None
        if self._measured is not self.traffic:
            self._heat.measure(self.traffic)
            self._measured = self.traffic
        return self._heat

    def draw(
        self, camera: Camera, lens: Lens, look: Look, agents: Array, selection: Selection, framebuffer: int
    ) -> None:
        self._fill_lane_table(look, selection)
        self.fleet.fill(agents, lens, look.tier, selection.agent, underground=look.underground)
        self.barriers.fill(self.atlas.booms, agents, self.replica.catalog, lens.eye, look.time)
        self.renderer.draw(camera, lens, look, framebuffer)

    def _fill_lane_table(self, look: Look, selection: Selection) -> None:
        heat = self.heat if look.thermal or selection.lane else NO_HEAT
        if self._tabled != (heat, heat.measurements, selection):
            self._tabled = heat, heat.measurements, selection
            self.renderer.show_heat(heat, heat.members(selection.lane, selection.junction))
