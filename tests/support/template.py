"""Importing this loads all that a server's three processes would. See `support.forking`."""

import gc
import io
import pkgutil
from contextlib import redirect_stdout

from lanelife.kernel.world import World
from lanelife.server.cli.commands import app
from lanelife.server.hosting.config import bundled_town
from lanelife.server.publishing.track_publisher import TrackPublisher
from lanelife.server.streaming.local import replica_of
from lanelife.server.supervisor import children, serving  # noqa: F401
from lanelife.server.world_process.warm_up import warm_up
from lanelife.server.worlds import load_setup

for entry in (*children.ENTRIES.values(), *children.RELAY_ENTRIES.values(), "support.forking"):
    pkgutil.resolve_name(entry)
with redirect_stdout(io.StringIO()):
    app(["--version"], standalone_mode=False)
world = World(load_setup(bundled_town()))
world.warm_up()
warm_up(world.setup)
replica_of(world)
TrackPublisher().warm_up_audit(world)
del world
gc.freeze()
