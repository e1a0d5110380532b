"""Promised room, and whom it keeps out."""
