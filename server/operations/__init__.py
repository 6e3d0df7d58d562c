"""What a client can ask for. Each module registers its own with `@command` and `@query`."""

from lanelife.server.operations import admin, lab, moderation, player, queries
from lanelife.server.operations.registry import Call, Forbidden, Ticket, command, query
from lanelife.server.operations.routing import find_operation

__all__ = [
    "Call",
    "Forbidden",
    "Ticket",
    "admin",
    "command",
    "find_operation",
    "lab",
    "moderation",
    "player",
    "queries",
    "query",
]
