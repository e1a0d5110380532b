"""The objects, their indexes, and the pods that are assumed ahead of the watch."""
