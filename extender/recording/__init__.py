"""The file format of recordings."""
