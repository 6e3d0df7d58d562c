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
    parked_reach: float = 500  # m from the camera within which parked cars are drawn
    light_reach: float = 1400  # and the glow of lamps, and vehicles' beams
    fine_pixels: float = 22  # an agent that is smaller on the screen gets its coarse proxy
    rain_share: float = 1.0  # of the streaks


TIERS = {
    tier.name: tier
    for tier in (
        Tier("minimum", 450, 200, 1.0, 2, 0, 0, False, 1280 * 720, 150, 250, 48, 0.3),
        Tier("low", 600, 350, 1.2, 4, 0, 0, True, None, 220, 400, 36, 0.5),
        Tier("medium", 800, 500, 1.5, 6, 1024, 2, True, None, 300, 600, 28, 0.7),
        Tier("balanced", 1000, 800, 2.0, 8, 2048, 4, True, None, 400, 1000, 22),
        Tier("high", 1400, 1400, 3.0, 12, 4096, 4),
        Tier("ultra", 2000, 2400, 4.0, 16, 4096, 8, True, None, 1000, 2400, 16),
    )
}
