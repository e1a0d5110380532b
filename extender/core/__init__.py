"""Every decision, made with no I/O, clock or randomness. Start reading at `engine`."""
