"""The one error that stands for a user's mistake."""


class InputError(ValueError):
    """A file, setting or action that cannot be used. The message names the cause and, where it can, the fix."""
