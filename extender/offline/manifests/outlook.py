"""What `check` was asked, as far as that decides which pods are made."""

from dataclasses import dataclass

from extender.core.api.naming import gang_key
from extender.core.api.records import Pod
from extender.offline.manifests.manifest import Manifest


@dataclass(frozen=True)
class Outlook:
    schedulers: tuple[str, ...] = ()
    """Those that the extender serves. With none, it serves all."""
    gang_jobs: bool = False
    gang: str | None = None

    @property
    def operators_scheduler(self) -> str:
        """The name that an operator is taken to give its pods."""
        return self.schedulers[0] if self.schedulers else "gang-scheduler"

    def asks_about(self, workload: Manifest) -> bool:
        """One from a cluster is somebody else's, unless it is named."""
        return not workload.is_stored or gang_key(workload.namespace, workload.name) == self.gang

    def is_member(self, pod: Pod) -> bool:
        """Already, or once the engine has made gangs of Jobs."""
        is_of_job = self.gang_jobs and pod.owner is not None and pod.owner.kind == "Job"
        is_served = not (
            pod.native_gang or (self.schedulers and pod.scheduler not in self.schedulers)
        )
        return bool(pod.memberships) or (is_of_job and is_served)
