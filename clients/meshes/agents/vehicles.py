"""Builds the proxies of road vehicles, trains and walkers, each to its type's own size."""

from itertools import pairwise

import numpy as np
from attrs import frozen

from lanelife.clients.meshes.agents.parts import (
    CREAM,
    GREY,
    TRIM,
    WHITE,
    WINDOW,
    Finish,
    Motion,
    Parts,
    Span,
    about,
    contact_shadow,
    glazed,
    lamps,
    level,
    mirrored,
    painted,
    part,
    section,
    wheels,
)
from lanelife.clients.meshes.primitives import box, column, lathe, loft

SKIN, HAIR, TROUSERS = 0xF2C9A8, 0x4A3526, 0x4A5468
BEACON, RED_STRIPE = 0x2060FF, 0xD82820
DECK, CAB = 1.1, 2.2  # m: the height of a lorry's floor, and the length of its cab


@frozen
class Body:
    """A car's outline. Spans are shares of the length, from the tail at -0.5, and `belt` is of the height."""

    belt: float
    cabin: Span
    roof: Span
    cargo: Span | None = None  # a closed box, as high as the roof


SEDAN = Body(0.63, (-0.36, 0.22), (-0.22, 0.05))
SUV = Body(0.61, (-0.48, 0.23), (-0.42, 0.09))
COMPACT = Body(0.6, (-0.47, 0.25), (-0.35, 0.06))
PICKUP = Body(0.6, (-0.14, 0.24), (-0.12, 0.12))
VAN = Body(0.55, (0.1, 0.36), (0.1, 0.24), cargo=(-0.495, 0.1))


def car(body: Body, length: float, width: float, height: float, fine: bool) -> Parts:
    half, belt, sill, radius = width / 2, height * body.belt, height * 0.15, min(height * 0.22, 0.42)
    outline = [(-0.5, 0.88, 0.92), (-0.45, 1, 1), (body.cabin[1], 1, 1), (0.44, 0.98, 0.9), (0.5, 0.84, 0.76)]
    if fine:
        yield painted(
            loft([section(z * length, half * wide, (sill, belt * tall), 0.09) for z, wide, tall in outline])
        )
    else:
        yield painted(box(about(0, half), (sill, belt), about(0, length / 2)))
    base, top = ((span[0] * length, span[1] * length) for span in (body.cabin, body.roof))
    cabin = np.array([level(belt, half - 0.1, base), level(height - 0.05, half * 0.76, top)])
    yield glazed(loft(cabin)[:4])
    yield painted(loft([cabin[1], cabin[1] * [0.92, 1, 0.96] + [0, 0.05, 0]]) if fine else cabin[1:, ::-1])
    if body.cargo:
        yield painted(
            loft([section(z * length, half - 0.02, (belt - 0.1, height), 0.14) for z in body.cargo])
        )
    yield contact_shadow(length, width)
    yield from lamps(length, half * 0.86, (belt * 0.56, belt * 0.74), fine=fine)
    if fine:
        for foot, head in (cabin[:, 1], cabin[:, 1:3].mean(axis=1), cabin[:, 2]):
            yield painted(
                mirrored(loft([np.add(level(0, 0.03, about(0, 0.055)), at) for at in (foot, head)])[:4])
            )
        yield part(box(about(0, half * 0.8), (sill - 0.02, sill + 0.16), about(0, length / 2 + 0.03)), TRIM)
        yield painted(
            mirrored(box((half - 0.1, half + 0.1), (belt, belt + 0.11), about(base[1] - 0.25, 0.04)))
        )
        yield from wheels((length * 0.3, -length * 0.29), about(0, half - 0.09), radius)
        if body is PICKUP:
            yield part(box(about(0, half - 0.16), about(belt, 0.02), (-0.45 * length, base[0] - 0.1)), TRIM)


def ambulance(length: float, width: float, height: float, fine: bool) -> Parts:
    yield from car(VAN, length, width, height * 0.95, fine)
    yield part(
        box(about(0, width / 2 + 0.02), about(height * 0.45, 0.1), (-length * 0.44, length * 0.25)),
        RED_STRIPE,
    )
    yield part(
        box(about(0, width * 0.3), (height * 0.94, height), about(length * 0.16, 0.14)), BEACON, Finish.LAMP
    )


def coach(
    length: float, width: float, height: float, fine: bool, *, railed: bool = False, nose: float = 0.0
) -> Parts:
    """A bus, or with `railed` a tram or a railway car, whose ends taper over `nose` metres."""
    half, end, floor = width / 2, length / 2, height * (0.2 if nose > 1 else 0.1)
    sill, eaves, roof = height * 0.42, height * 0.76, height * 0.92
    stations = (
        [(-end, 0.75), (nose - end, 1), (end - nose, 1), (end, 0.75)] if nose else [(-end, 1), (end, 1)]
    )
    yield painted(loft([section(z, half * wide, (floor, sill), 0.0) for z, wide in stations]))
    saloon = loft([section(z * 0.997, half * wide - 0.02, (sill, eaves), 0.0) for z, wide in stations])
    yield part(saloon, WINDOW, Finish.SALOON)
    yield painted(loft([section(z, half * wide, (eaves, roof), 0.25) for z, wide in stations]))
    for z in (-length * 0.25, length * 0.2):
        yield part(box(about(0, half * 0.6), (roof, height), about(z, length * 0.12)), CREAM)
    yield part(box(about(0, half * 0.85), (0.12, floor), about(0, end * 0.86)), TRIM)
    yield from lamps(length, half * stations[0][1], about(floor + 0.45, 0.11), fine=fine)
    if not fine:
        return
    posts = np.linspace(nose - end + 0.1, end - nose - 0.1, max(2, min(int(length / 1.7), 40)))
    yield painted(np.concatenate([box(about(0, half), (sill, eaves), about(z, 0.1))[:4] for z in posts]))
    for near, far in list(pairwise(posts))[1::4]:
        yield glazed(box(about(0, half + 0.02), (floor + 0.15, eaves), (near + 0.15, far - 0.15)))
    if railed:
        arms = [(0, roof), (0.7, height + 0.5), (0, height + 1.0)]
        yield part(loft([level(y, 0.04, about(z, 0.05)) for z, y in arms]), TRIM)
        yield part(box(about(0, half * 0.6), about(arms[-1][1], 0.03), about(0, 0.12)), TRIM)
    else:
        yield from wheels((length * 0.29, -length * 0.24), about(0, half - 0.12), height * 0.155, 0.15)


def _chassis(length: float, width: float, axles: tuple[float, ...], fine: bool, *, head: bool) -> Parts:
    yield contact_shadow(length, width)
    yield part(box(about(0, width * 0.45), (0.55 if fine else 0.15, DECK), about(0, length / 2 - 0.02)), TRIM)
    yield from lamps(length, width * 0.47, (0.66, 0.88), fine=fine, head=head)
    if fine:
        yield from wheels(axles, about(0, width / 2 - 0.17), 0.5, 0.16, steers=head)


def _hold(z: Span, width: float, height: float, fine: bool) -> Parts:
    """A closed box for goods, with a band in the vehicle's colour."""
    height = max(height, DECK + 0.8)
    yield part(box(about(0, width / 2 - 0.01), (DECK, height), z), CREAM)
    band = box(about(0, width / 2 + 0.01), about(DECK * 0.55 + height * 0.45, 0.4), (z[0] + 0.3, z[1] - 0.3))
    yield painted(band if fine else band[[1, 3]])


def lorry(length: float, width: float, height: float, fine: bool, *, rigid: bool = True) -> Parts:
    """A rigid lorry, or a tractor, which has only its cab."""
    nose, half, top = length / 2, width / 2, max(min(height, 3.1) if rigid else height, DECK + 1)
    back, sill, eaves = nose - min(CAB, length * 0.45), DECK * 0.5 + top * 0.4, top * 0.86
    yield painted(box(about(0, half - 0.04), (0.9, sill), (back, nose)))
    yield glazed(box(about(0, half - 0.06), (sill, eaves), (back + 0.8, nose - 0.05))[[1, 3, 5]])
    yield painted(box(about(0, half - 0.04), (sill, eaves), (back, back + 0.8)))
    yield painted(
        loft([level(eaves, half - 0.04, (back, nose - 0.03)), level(top, half - 0.2, (back, nose - 0.6))])
    )
    yield from _chassis(length, width, (nose - 1.2, -length * 0.28), fine, head=True)
    if rigid:
        yield from _hold((-nose, back - 0.15), width, height, fine)
    if fine:
        yield part(box(about(0, half * 0.55), (1.0, sill - 0.2), about(nose, 0.02)), TRIM)


def trailer(length: float, width: float, height: float, fine: bool) -> Parts:
    axles = tuple(-length * 0.36 + 1.25 * axle for axle in range(1 + min(int(length / 5), 2)))
    yield from _chassis(length, width, axles, fine, head=False)
    yield from _hold(about(0, length / 2), width, height, fine)


def walker(length: float, width: float, height: float, fine: bool) -> Parts:
    hip, shoulder, half, deep = height * 0.5, height * 0.82, width * 0.36, min(length * 0.3, 0.14)
    yield painted(
        loft([level(hip - 0.04, half * 0.85, about(0, deep * 0.9)), level(shoulder, half, about(0, deep))])
    )
    yield from _head(shoulder, height, 0.0, fine)
    for side in (-1, 1):
        leg = (box if fine else column)(
            about(side * half * 0.45, half * 0.38), (0, hip), about(0, deep * 0.65)
        )
        yield part(leg, TROUSERS, Finish.CLOTH, Motion.LIMB, (0, hip, 0, side * 0.45))
        if fine:
            shoe = box(about(side * half * 0.45, half * 0.4), (-0.01, 0.08), (-deep * 0.7, deep * 1.3))
            yield part(shoe, TRIM, Finish.PLAIN, Motion.LIMB, (0, hip, 0, side * 0.45))
        for y, color, finish in (
            (((hip + 0.06, shoulder), WHITE, Finish.PAINT), ((hip - 0.06, hip + 0.06), SKIN, Finish.SKIN))
            if fine
            else ()
        ):
            arm = box(about(side * half * 1.22, half * 0.22), y, about(0, deep * 0.45))
            yield part(arm, color, finish, Motion.LIMB, (0, shoulder, 0, side * -0.4))


def _head(shoulder: float, top: float, z: float, fine: bool) -> Parts:
    size = top - shoulder
    yield part(
        lathe(
            1,
            (0, shoulder, z),
            [(0, size * 0.16), (size * 0.35, size * 0.36), (size * 0.8, size * 0.36)],
            6 if fine else 4,
        ),
        SKIN,
        Finish.SKIN,
    )
    if fine:
        yield part(
            lathe(1, (0, shoulder, z - 0.015), [(size * 0.66, size * 0.42), (size, size * 0.28)], 6),
            HAIR,
            Finish.CLOTH,
        )
        nape = [(size * 0.28, size * 0.26), (size * 0.45, size * 0.36), (size * 0.7, size * 0.38)]
        yield part(lathe(1, (0, shoulder, z - size * 0.1), nape, 6)[:12], HAIR, Finish.CLOTH)


def bicycle(length: float, width: float, height: float, fine: bool) -> Parts:
    radius, player_body, shoulder, half = length * 0.19, height * 0.55, height * 0.83, width * 0.3
    yield from wheels((length * 0.3, -length * 0.3), (0,), radius, 0.025)
    yield part(box(about(0, 0.03), about(radius * 2, 0.04), about(0, length * 0.3)), GREY)
    yield part(box(about(0, width * 0.45), about(player_body + 0.1, 0.02), about(length * 0.25, 0.02)), TRIM)
    yield painted(
        loft([level(player_body, half, about(-0.2, 0.13)), level(shoulder, half, about(0.08, 0.12))])
    )
    yield painted(
        mirrored(
            loft(
                [
                    np.add(level(0, 0.04, about(0, 0.05)), at)
                    for at in ((half, shoulder, 0.08), (width * 0.4, player_body + 0.1, length * 0.25))
                ]
            )
        )
    )
    yield from _head(shoulder, height, 0.14, fine)
    for side in (-1, 1):
        leg = box(about(side * half * 0.7, 0.06), (radius * 0.6, player_body), about(-0.13, 0.07))
        yield part(leg, TROUSERS, Finish.CLOTH, Motion.LIMB, (0, player_body, -0.13, side * 0.3))
