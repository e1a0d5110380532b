"""A cluster from files: dumps as kubectl writes them, and workloads as people do."""

from extender.offline.manifests.loading import Loaded, load

__all__ = ["Loaded", "load"]
