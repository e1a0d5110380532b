"""Kubernetes JSON to slim records."""
