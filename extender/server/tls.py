"""TLS with client certificates, for verbs that listen beyond loopback."""

import logging
import ssl

from extender.server.options import StartError, Tls

log = logging.getLogger(__name__)


class Certificates:
    """Follows the files, since certificates are renewed in place. Raises StartError at first."""

    def __init__(self, files: Tls) -> None:
        self._files = files
        self._version = _version(files)
        self._context = _load(files)

    def context(self) -> ssl.SSLContext:
        if (version := _version(self._files)) != self._version:
            self._version = version
            try:
                self._context = _load(self._files)
            except StartError as error:
                log.warning("keeping the earlier TLS certificates: %s", error)
        return self._context


def _version(files: Tls) -> list[int]:
    try:
        paths = (files.certificate, files.key, files.client_authority)
        return [path.stat().st_mtime_ns for path in paths]
    except OSError:
        return []


def _load(files: Tls) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    try:
        # Without a password, OpenSSL would ask the terminal for that of an encrypted key.
        context.load_cert_chain(files.certificate, files.key, password="")
    except OSError as error:
        raise StartError(
            f"{files.certificate} and {files.key} are not a PEM certificate "
            f"and its unencrypted key: {error.strerror}"
        ) from None
    try:
        context.load_verify_locations(files.client_authority)
    except OSError as error:
        raise StartError(
            f"{files.client_authority} holds no PEM certificate: {error.strerror}"
        ) from None
    return context
