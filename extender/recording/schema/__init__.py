"""What a recording stores. These types belong to the format, so the engine's are free to change.

Released files must open for ever: a field keeps its name, meaning and default, a new one needs a
default, and any other change needs a new `lines.VERSION`.
"""
