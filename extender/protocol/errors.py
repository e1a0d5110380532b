"""Why a body is not read. The message names the cause."""


class BadRequest(ValueError):
    """The body is not the verb's JSON."""


class TooLarge(BadRequest):
    """The body holds more than any scheduler sends."""
