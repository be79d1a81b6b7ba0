"""Ends a run that is out of time or money, has fallen silent, lost its provider, or needs a person."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from towline.agents.protocol import BudgetSpent, Charge, ProviderOutage, Request
from towline.errors import Problem, Refusal
from towline.sandbox import Gateway, UpstreamFailure, Usage
from towline.text.secrets import scrub
from towline.text.shorten import one_line
from towline.text.visible import printable

TICK_SECONDS = 0.05
SHORT_WAIT_SECONDS = 5
LINE_CHARS = 300
_SPENT = "The budget is spent, so the agent was stopped"


def clean_line(text: str, limit: int = LINE_CHARS) -> str:
    # Cut generously first, so that a huge text costs no more than a short one.
    return one_line(scrub(printable(text[: 8 * limit])), limit)


def error_for(failure: UpstreamFailure) -> Problem:
    said = clean_line(f"{failure.status or ''} {failure.message}").rstrip(".")
    match failure.kind:
        case "auth":
            return Refusal(f"The model's provider refused the login ({said}). Renew the key or log in again.")
        case "rejected" if failure.status == 404:
            return Refusal(f"The provider does not know the model ({said}). Correct agent.model.")
        case "rejected":
            return Problem(f"The model's provider rejected the request ({said})")
        case "quota":
            return ProviderOutage(f"The quota at the model's provider is used up ({said})", failure.retry_after)
        case "rate_limit":
            return ProviderOutage(f"The model's provider is limiting our requests ({said})", failure.retry_after)
        case "outage":
            return ProviderOutage(f"The model's provider is unavailable ({said})", failure.retry_after)


class Watch:
    def __init__(self, request: Request) -> None:
        self.commands: set[str] = set()
        """The commands that the agent is waiting for. While there is one, it is not silent."""
        self._request = request
        self._heard = 0.0
        self._spent = False
        self._failure: UpstreamFailure | None = None
        self._ending: Exception | None = None
        self._deadline: asyncio.Timeout | None = None

    def heard(self) -> None:
        self._heard = time.monotonic()

    @contextmanager
    def waiting(self, name: str) -> Iterator[None]:
        """For time that is Towline's own, and no silence of the agent's."""
        self.commands.add(name)
        try:
            yield
        finally:
            self.commands.discard(name)

    def say(self, text: str) -> None:
        if line := clean_line(text):
            self._request.activity(line)

    async def count(self, usage: Usage) -> bool:
        tokens = usage.input_tokens + usage.output_tokens + usage.cache_read_tokens + usage.cache_write_tokens
        self.heard()
        if not await self._request.charge(Charge(usage.model, usage.cost_usd, tokens)):
            self._spent = True
        return not self._spent

    def check_budget(self) -> None:
        if self._spent:
            raise BudgetSpent(_SPENT)

    def provider_said(self, failure: UpstreamFailure | None) -> None:
        """One prompt retry is left to the agent. Longer waits are the engine's, which holds no slot for them."""
        earlier, self._failure = self._failure, failure
        if failure is None or failure is earlier or failure.kind == "rejected":
            return  # Agents recover from some rejections, such as too long a conversation.
        if earlier or failure.kind in ("auth", "quota") or (failure.retry_after or 0) > SHORT_WAIT_SECONDS:
            self.end(error_for(failure))

    def end(self, ending: Exception) -> None:
        """Raises this from the guarded block. The first ending wins."""
        if self._deadline and not self._ending and not self._deadline.expired():
            self._ending = ending
            self._deadline.reschedule(0)

    @asynccontextmanager
    async def guard(self, gateway: Gateway | None) -> AsyncIterator[None]:
        """Enter it last, so that an ending never interrupts the clearing away of processes."""
        seconds = self._request.agent.timeout_seconds
        self.heard()
        ticking = asyncio.create_task(self._tick(gateway))
        try:
            async with asyncio.timeout(seconds) as self._deadline:
                yield
        except TimeoutError:
            late = Problem(f"The agent did not finish within {seconds:g} s (agent.timeout_seconds)")
            self.check_budget()
            raise self._ending or late from None
        except Problem:
            # The agent's own account of a refused call is vaguer than ours.
            self.check_budget()
            if gateway and gateway.failure:
                raise error_for(gateway.failure) from None
            raise
        finally:
            self._deadline = None
            ticking.cancel()
        if self._ending:
            raise self._ending

    async def _tick(self, gateway: Gateway | None) -> None:
        patience = self._request.agent.silence_seconds
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if self._spent:
                self.end(BudgetSpent(_SPENT))
            if gateway:
                self.provider_said(gateway.failure)
            if self.commands:
                self.heard()
            elif time.monotonic() - self._heard > patience:
                self.end(Problem(f"The agent was silent for {patience:g} s (agent.silence_seconds)"))
