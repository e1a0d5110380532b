"""A cluster from files: dumps as kubectl writes them, and workloads as people do."""

from extender.offline.manifests.loading import Loaded, load
from extender.offline.manifests.outlook import Outlook
from extender.offline.manifests.submission import Workload
from extender.offline.manifests.supposed_gangs import HOW_TO_DECLARE

__all__ = ["HOW_TO_DECLARE", "Loaded", "Outlook", "Workload", "load"]
