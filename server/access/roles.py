"""Each role may do all that the ones before it may."""

from typing import get_args

from lanelife.clients.protocol.messages import Role

ROLES: tuple[Role, ...] = get_args(Role)


def allows(role: Role, needed: Role) -> bool:
    return ROLES.index(role) >= ROLES.index(needed)
