"""A gang: its members, its phase, and each part of what is remembered of it."""
