"""The errors that users can put right themselves."""


class PopEngineError(Exception):
    """A user's mistake. The message names the file, the place in it and the fix, and is shown with no traceback."""
