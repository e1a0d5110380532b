"""Whether a Volcano PodGroup that has no pods yet fits its namespace's quotas."""

from msgspec import Struct


class QuotaAdmission(Struct, omit_defaults=True, gc=False):
    is_let_in: bool | None = None
    """None until that has been worked out."""

    def decide(self, is_let_in: bool | None) -> bool:
        """Whether that is news."""
        before, self.is_let_in = self.is_let_in, is_let_in
        return before is not is_let_in
