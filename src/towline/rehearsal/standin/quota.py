"""The primary rate limit: always reported, and enforced only for users who were given one."""

from dataclasses import dataclass, field


@dataclass
class Quota:
    limit: int = 5000
    seconds: float = 3600
    enforced: bool = False
    used: int = 0
    reset: int = 0

    @property
    def is_spent(self) -> bool:
        return self.used >= self.limit

    def renew(self, now: float) -> None:
        # A quota that nobody asked for starts again at half, so that no client slows down to spare it.
        if now >= self.reset or (not self.enforced and self.used >= self.limit // 2):
            self.used, self.reset = 0, int(now + self.seconds) + 1

    def figures(self) -> dict[str, int]:
        return {"limit": self.limit, "remaining": self.limit - self.used, "used": self.used, "reset": self.reset}


@dataclass
class Quotas:
    accounts: dict[tuple[str, str], Quota] = field(default_factory=dict)

    def of(self, login: str, resource: str, now: float) -> Quota:
        quota = self.accounts.setdefault((login.lower(), resource), Quota())
        quota.renew(now)
        return quota
