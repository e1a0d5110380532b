class RecordingError(Exception):
    """A recording cannot be created or read. The message is one line that names the file."""
