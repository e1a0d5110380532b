"""What has been written about the teams' queues, so that it is not written again."""

from collections.abc import Container

from msgspec import Struct

from extender.core.api.records import Pod, QueueStatus, ScaleUp


class QueueNotes(Struct, omit_defaults=True):
    written: dict[str, QueueStatus] = {}
    """By the GangQueue's UID."""
    reviewed_at: dict[str, float] = {}
    delaying: dict[str, bool] = {}
    """By UID, the pods whose scale-up annotation is being set or cleared."""

    def note_reviewed(self, queue: str, now: float) -> None:
        self.reviewed_at[queue] = now

    def take_news(self, uid: str, status: QueueStatus, shown: QueueStatus | None) -> bool:
        is_news, self.written[uid] = status != self.written.get(uid, shown), status
        return is_news

    def take_delay(self, pod: Pod, is_wanted: bool) -> bool:
        """Whether the pod has to be annotated for that. A user's own annotation stays."""
        by = pod.rare.scale_up_delayed_by
        if by is ScaleUp.USER or self.delaying.get(pod.uid, by is ScaleUp.WE) == is_wanted:
            return False
        self.delaying[pod.uid] = is_wanted
        return True

    def forget_pod(self, uid: str) -> None:
        self.delaying.pop(uid, None)

    def keep_only(self, queues: Container[str], uids: Container[str]) -> None:
        self.written = {uid: each for uid, each in self.written.items() if uid in uids}
        self.reviewed_at = {key: at for key, at in self.reviewed_at.items() if key in queues}

    def clear(self) -> None:
        self.written, self.reviewed_at, self.delaying = {}, {}, {}
