"""Manifests to try, and the demo."""
