"""From a change to a decision."""
