"""The extender as a service: it turns calls and watches into events, and performs effects."""
