"""The arrays of interest management: every agent's track, and what each client knows."""

from pathlib import Path

import numpy as np

from lanelife.clients.protocol import records, tracks
from lanelife.kernel.jit import Compiler, Table, Tables
from lanelife.server.link import frames

compiler = Compiler(
    *(Path(__file__).with_name(name) for name in ("tables.py", "grid.py", "interest.py")),
    *(str(module.__file__) for module in (records, tracks, frames)),
)

VACANT = 255  # the layer of a slot with no agent
EXTRA_STARTS = 2  # in the grid: of the vacant slots' bucket, and the end
STANDS = 255  # as `put_off`, for a parked car
MOST_STIRS = 2048  # parked cars that come in a frame, beyond which every client looks at its own
MOST_NEWCOMERS = 2048
BANDS = 16  # steps of distance by which a tight budget is shared out

# All that a client's pass reads of an agent, in 16 bytes so that a large world stays in cache.
SPOT = np.dtype(
    [
        ("x", "f4"),
        ("z", "f4"),
        ("generation", "u4"),  # changes with the slot's occupant
        ("version", "u2"),  # changes with its track
        ("look", "u1"),
        ("layer", "u1"),
    ],
    align=True,
)

# One layer per class, and a last one for players' bodies.
LAYER = np.dtype(
    [
        ("radius", "f8"),
        ("per_cell", "f8"),
        ("enter", "f8"),  # squared radii, for the client whose pass is running
        ("leave", "f8"),
        ("first_bucket", "i8"),  # of its own in the grid
        ("bucket_mask", "i8"),  # one less than their number, which is a power of two
    ]
)

# What a client has been told of the agent that has one of its handles.
KNOWN = np.dtype(
    [
        ("generation", "u4"),
        ("version", "u2"),
        ("look", "u1"),
        ("put_off", "u1"),  # snapshots for which its new track has waited
    ],
    align=True,
)

# A client's camera, and the state of its stream.
VIEWPOINT = np.dtype(
    [
        ("x", "f8"),
        ("z", "f8"),
        ("range", "f8"),
        ("sight", "f8"),  # metres within which it is sent other players' bodies; infinite unless hidden
        ("squeeze", "f8"),  # below 1 while the range holds more agents than there are handles
        ("scanned_x", "f8"),  # where the last full scan was made
        ("scanned_z", "f8"),
        ("parked_x", "f8"),  # where its parked cars were last looked at
        ("parked_z", "f8"),
        ("round", "i8"),  # the last in which it was sent a snapshot
        ("sequence", "i8"),
        ("acknowledged", "i8"),
        ("handles", "i8"),  # every handle in use is below this
        ("visible", "i8"),
        ("credit", "i8"),  # bytes that it may be sent now
        ("end", "i8"),  # of its snapshot in `out`
        ("active", "?"),
        ("tolerant", "?"),  # it is sent extras
        ("stirred", "?"),  # a parked car has come within its range
        ("thinned", "?"),  # its last snapshot left far changes out
        ("behind", "?"),  # something is left to send, so scan again
    ],
    align=True,
)

EXTRA_VALUES = np.dtype([("beacon", "u4"), ("footing", "u4"), ("line", "u8")])
STIR = np.dtype([("x", "f4"), ("z", "f4")])
CHANGE = np.dtype([("slot", "i4"), ("handle", "i4"), ("band", "i4")])

# The round of snapshots that is being written.
ROUND = np.dtype(
    [
        (name, "i8")
        for name in (
            "tick",
            "tick_rate",
            "pace",
            "number",  # counts the rounds of snapshots
            "slots",
            "moving_slots",  # all but parked cars are below this
            "parked_layer",  # or VACANT + 1
            "stirs",
            "newcomers",
            "max_visible",
            "far_every",  # far agents are updated in one snapshot of this many
            "changes",  # from here on they are the running pass's
            "free",
            "leaves",
            "enters",
            "tracks",
            "looks",
            "extras",
        )
    ]
)


BY_SLOT = (
    "spots",
    "identities",
    "extra_values",
    "published",
    "cells",
    "sorted_slots",
    "next_parked",
)


BITS_BY_SLOT = ("touched", "marks")


class InterestTables(Tables):
    round = Table(ROUND, single=True)
    layers = Table(LAYER)
    # By slot.
    spots = Table(SPOT)
    identities = Table(records.ENTER)
    extra_values = Table(EXTRA_VALUES)
    published = Table(records.TRACK)
    cells = Table("i4")  # its layer, above a hash of its cell
    # A bit for each slot, so that these stay in the nearest cache.
    touched = Table("u1")  # it has changed since the last round
    marks = Table("u1")  # the client that is scanning knows it
    # The grid: slots sorted by bucket.
    bucket_starts = Table("i4")
    sorted_slots = Table([("slot", "i4"), ("x", "f4"), ("z", "f4")])
    newcomers = Table("i4")  # the latest slots to be filled since that was sorted
    # Parked cars are not sorted with the rest, but chained by cell: these hold a slot plus one, or 0.
    parked_buckets = Table("i4")
    next_parked = Table("i4")  # by slot
    stirs = Table(STIR)  # where they have come in this frame
    # By client; `hidden` has a row of layers for each, and each `known` table a row of handles.
    viewpoints = Table(VIEWPOINT)
    hidden = Table("?")
    known = Table(KNOWN)
    known_slots = Table("i4")  # negative for a free handle; apart, as most passes read nothing else
    # Scratch for one pass. Each `_bytes` table is a view of the one before it.
    changes = Table(CHANGE)
    band_bytes = Table("i8")
    reviewed = Table("i4")  # handles
    free_handles = Table("i4")
    header = Table(records.HEADER, single=True)
    header_bytes = Table("u1")
    leaves = Table(records.LEAVE)
    leaves_bytes = Table("u1")
    enters = Table(records.ENTER)
    enters_bytes = Table("u1")
    tracks = Table(records.TRACK)
    tracks_bytes = Table("u1")
    looks = Table(records.LOOK)
    looks_bytes = Table("u1")
    extras = Table(records.EXTRA)
    extras_bytes = Table("u1")
    out = Table("u1")
