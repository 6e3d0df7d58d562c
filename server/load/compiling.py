"""The compiler of the load generator's loops."""

from pathlib import Path

from lanelife.clients.bots import roads
from lanelife.clients.library import client
from lanelife.clients.protocol import chunks, records
from lanelife.kernel.jit import Compiler
from lanelife.server.transports import foreign, zmtp

compiler = Compiler(
    Path(__file__).parent,
    *(str(module.__file__) for module in (roads, client, chunks, records, foreign, zmtp)),
)
