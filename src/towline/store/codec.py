"""The stored form of tickets, effects and outcomes: JSON, with the class's name under `type` in a union."""

from pydantic import TypeAdapter

from towline.core.effects import Effect
from towline.core.events import Outcome
from towline.core.ticket import Ticket

TICKET = TypeAdapter(Ticket)
EFFECT: TypeAdapter[Effect] = TypeAdapter(Effect)
OUTCOME: TypeAdapter[Outcome] = TypeAdapter(Outcome)
