"""A kubeconfig's `as`, `as-uid`, `as-groups` and `as-user-extra`, as the headers of a request."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import msgspec


class _User(msgspec.Struct, rename="kebab"):
    name: str | None = msgspec.field(default=None, name="as")
    as_uid: str | None = None
    as_groups: list[str] | None = None
    as_user_extra: dict[str, list[str]] | None = None


def impersonation(user: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Raises ValueError."""
    wanted = msgspec.convert(user, _User)
    headers = [("Impersonate-Uid", wanted.as_uid)] if wanted.as_uid else []
    headers += (("Impersonate-Group", group) for group in wanted.as_groups or ())
    for key, values in (wanted.as_user_extra or {}).items():
        headers += ((f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values)
    if wanted.name:
        headers.append(("Impersonate-User", wanted.name))
    elif headers:
        raise ValueError("its as-uid, as-groups and as-user-extra need a user in `as`")
    if not all(value.isprintable() for _, value in headers):
        raise ValueError("whom it impersonates has a line break or another control character")
    # Headers are written as Latin-1, and the server reads UTF-8.
    return [(name, value.encode().decode("latin-1")) for name, value in headers]
