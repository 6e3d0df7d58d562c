"""A network's lane graph: `records` describes its tables, and `build` lists the stages that fill them.

The stages are in `ways`, `lanes` and `rules`, in that order. Each is local: a lane's key, shape and
conflicts, and which of two lanes comes first, depend only on the ways nearby. Edits rely on that.
"""
