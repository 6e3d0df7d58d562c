"""The errors that mean "the input is wrong", as opposed to a fault of ours."""


class InputError(ValueError):
    """A user's mistake. The message names the place and the cause, and is shown without a traceback."""


class CommandError(InputError):
    """A command that the world refuses."""
