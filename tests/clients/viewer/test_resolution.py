from lanelife.clients.shading.tiers import TIERS
from lanelife.clients.viewer.resolution import Resolution


def pixels_after(tier, rates):
    resolution, tier, found = Resolution(), TIERS[tier], []
    for rate in rates:
        for _ in range(5 * rate):
            tier = resolution.after_frame(tier, 1 / rate)
        found.append(tier.most_pixels)
    return found


def test_the_lowest_tier_gives_up_pixels_only_while_it_is_slow():
    full, coarse = 1280 * 720, 960 * 540
    assert pixels_after("minimum", [17, 12, 18, 25, 17]) == [full, coarse, coarse, full, full]
    assert pixels_after("high", [3]) == [None]
