"""What `serve` was asked to do. The master imports this, so it imports nothing heavy."""

from pathlib import Path

from msgspec import Struct

from extender.core.api.settings import Settings


class StartError(Exception):
    """The service cannot start. The message is one line for the operator."""


class Address(Struct, frozen=True):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Tls(Struct, frozen=True):
    certificate: Path
    key: Path
    client_authority: Path


class Recording(Struct, frozen=True):
    path: Path
    part_bytes: int
    parts: int


class Following(Struct, frozen=True):
    """Act only while the scheduler called `identity` holds this Lease."""

    namespace: str
    name: str
    identity: str


class Options(Struct, frozen=True, kw_only=True):
    settings: Settings
    kubeconfig: str | None
    page_size: int
    stale_after: float
    bind: Address
    status_bind: Address | None
    tls: Tls | None
    insecure: bool
    following: Following | None
    scheduler_port: int | None
    recording: Recording | None
