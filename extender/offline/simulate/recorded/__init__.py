"""Simulating a recording: its cluster and its pods as they were, under other terms."""
