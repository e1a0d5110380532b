"""An exception as a recording stores it."""

from extender.recording.schema.lines import Crash

MAX_MESSAGE = 2000
"""Characters. A message may quote much of the engine's state."""


def crash_of(error: Exception) -> Crash:
    # Half a character in the message must not cost the line that holds it.
    message = str(error)[:MAX_MESSAGE].encode(errors="backslashreplace").decode()
    return Crash(type(error).__name__, message)
