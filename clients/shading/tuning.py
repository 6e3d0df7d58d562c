"""The numbers and the order of drawing that both viewers' renderers go by. The page is sent all of them."""

import math

from lanelife.clients.shading import daylight

DAYLIGHT, DAYLIGHT_STEPS = daylight.table(), daylight.STEPS_AN_HOUR
LAMPS_AT, HEADLIGHTS_AT = daylight.LAMPS, daylight.HEADLIGHTS
HAZE, RAIN_HAZE, FOG_HAZE = 1 / 4500, 1 / 800, 1 / 55  # per metre
OVERCAST_AT = 0.4  # the rain or fog that hides the sun
WEATHER_SECONDS = 4.0  # from none to the worst
HEADLAMP_HEIGHT = 0.7  # m
NOISE_SIDE = 128
NOISE_PERIOD = NOISE_SIDE * 64.0  # m; every size of noise on the ground divides it
CLOCK_PERIOD = math.tau * 1000  # s; a 32-bit float loses smooth motion after a few hours
# The texture unit of each sampler that a shader may declare.
UNITS = {"image": 0, "shadow_map": 1, "noise_map": 2, "cover_map": 3, "lane_table": 4}

# The shader of each part of a chunk that stands on the ground, in the order that shades the least twice.
SCENERY = (
    ("solid", "roofs"),
    ("building", "walls"),
    ("solid", "structures"),
    ("solid", "trees"),
    ("solid", "street_furniture"),
    ("lamp", "lenses"),
    ("surface", "surfaces"),
)
SHADOW_CASTERS = ("walls", "roofs", "structures", "street_furniture", "trees")
DETAILS = ("trees", "street_furniture", "lenses")  # drawn within a tier's `detail_reach`
SIGNALS, SIGNAL_REACH = ("street_furniture", "lenses"), 500.0  # and these within as many metres too

USUAL_SHADOW_SIDE, FINEST_SHADOW, WIDEST_SHADOW = 2048, 0.05, 1100.0  # texels; m of half width a texel; m
SHADOW_DEPTH = 1500.0
SHADOW_STEP = 1.25  # it grows in steps, or its edges would crawl as the camera zooms
COVER_MARGIN = 1.2  # times the reach, so that the camera can move before the cover is painted again
COVER_TEXEL = 2.4  # m, at most
COVER_SECONDS = 0.25  # between repaints while chunks are arriving
ROOFTOPS, MARKER_LIFT = 40.0, 0.15  # m

SIGN_REACH = 150.0  # m within which a vehicle shows its line
SHADOW_MARGIN = 6.0  # m outside the view from which a shadow may still fall into it
BEAM_MARGIN = 26.0  # and from which a beam may
GEAR_HEIGHT = 150.0  # m above the camera's ground
WHEELBASE_SHARE = 0.6
SEED_MIXER = 157

BLINK_HZ, FLASH_HZ = 1.5, 2.5  # the first as in agent.glsl
# Each lamp's place in shares of the body's length, width and height, its radius in metres, and its colour.
BEACON_LAMPS = (((0.0, -0.22, 1.04), 1.1, 0x2C6CFF), ((0.0, 0.22, 1.04), 1.1, 0xFF2C2C))
HAZARD_LAMPS = tuple(((end, side, 0.42), 0.4, 0xFFA010) for end in (-0.5, 0.5) for side in (-0.42, 0.42))
BOOM_UPRIGHT, BOOM_SECONDS = math.radians(86), 2.5

PLAN_SIDE, PLAN_METRES = 1024, 1024.0  # of the minimap's texture
PLAN_SLACK = 150.0  # m that the camera moves before it is painted again
PLAN_SECONDS = 0.5  # between repaints while chunks are arriving
PLAN_LAND = (0.07, 0.09, 0.12, 1.0)
PLAN_PARTS = ("cover", "roofs", "surfaces")  # as plan.glsl numbers them
