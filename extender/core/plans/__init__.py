"""From a plan to its bindings."""
