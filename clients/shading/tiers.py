"""The six quality tiers."""

from attrs import frozen


@frozen
class Tier:
    """A quality tier: how far and how finely the viewer draws."""

    name: str  # also the server's preset for the player's ring
    reach: float  # m of map
    detail_reach: float  # m from the camera within which trees, poles and signs are drawn
    agent_range: float  # times each class's `far` radius
    models: int  # agents drawn with their glTF model
    shadow_side: int  # texels; 0 for no shadows
    samples: int  # for anti-aliasing
    fine: bool = True  # textures, clouds, window frames and reflections
    most_pixels: int | None = None  # a larger picture is drawn smaller and stretched


TIERS = {
    tier.name: tier
    for tier in (
        Tier("minimum", 450, 200, 1.0, 2, 0, 0, fine=False, most_pixels=1280 * 720),
        Tier("low", 600, 350, 1.2, 4, 0, 0),
        Tier("medium", 800, 500, 1.5, 6, 1024, 2),
        Tier("balanced", 1000, 800, 2.0, 8, 2048, 4),
        Tier("high", 1400, 1400, 3.0, 12, 4096, 4),
        Tier("ultra", 2000, 2400, 4.0, 16, 4096, 8),
    )
}
