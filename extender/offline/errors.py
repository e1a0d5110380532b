"""What offline commands raise for input that they cannot use."""


class InputError(Exception):
    """The message names the file, the line or object, and the cause. A command exits with 2."""
