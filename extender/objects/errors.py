"""What decoding raises. Anything less than this becomes a record's `problem`."""


class Unreadable(ValueError):
    """The text is no JSON object with a name, so there is nothing to make a record of."""
