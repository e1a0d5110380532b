"""The order in which gangs get room."""
