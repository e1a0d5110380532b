"""Room that is kept for later."""
