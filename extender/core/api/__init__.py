"""The vocabulary: records, events, effects and settings."""
