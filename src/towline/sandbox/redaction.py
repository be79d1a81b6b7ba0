"""Takes the real credential out of a reply as it streams by."""

from collections.abc import Mapping

from towline.sandbox.calls import HEADERS

SHORTEST = 8  # Local servers take placeholders such as "ollama", which are ordinary words in a reply.


class Redactor:
    def __init__(self, auth: Mapping[str, str]) -> None:
        values = [value.split()[-1] for name, value in auth.items() if value.strip() and not HEADERS.fullmatch(name)]
        forms = {form for value in values if len(value) >= SHORTEST for form in (value, value.replace("/", r"\/"))}
        self._secrets = sorted((form.encode() for form in forms), key=len, reverse=True)
        self._held = b""

    def clean(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, b"[redacted]")
        return data

    def feed(self, chunk: bytes) -> bytes:
        """Holds back only an ending that could be the start of a secret, so whole events are never delayed."""
        data = self.clean(self._held + chunk)
        cut = min((_where_it_may_start(secret, data) for secret in self._secrets), default=len(data))
        self._held = data[cut:]
        return data[:cut]

    def rest(self) -> bytes:
        return self._held


def _where_it_may_start(secret: bytes, data: bytes) -> int:
    start = data.find(secret[:1], max(0, len(data) - len(secret)))
    while start >= 0 and not secret.startswith(data[start:]):
        start = data.find(secret[:1], start + 1)
    return start if start >= 0 else len(data)
