"""The engine driven from files, with no cluster."""
