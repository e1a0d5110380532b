"""Where a gang can go, or why nowhere."""
