"""`check`: what the engine would do with the gangs in some files."""
