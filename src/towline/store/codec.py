"""The stored form of tickets and effects: JSON, with the class's name under `type` in a union."""

from pydantic import TypeAdapter, ValidationError

from towline.core.effects import Effect
from towline.core.ticket import Ticket
from towline.errors import Refusal

TICKET = TypeAdapter(Ticket)
EFFECT: TypeAdapter[Effect] = TypeAdapter(Effect)


def parse_ticket(key: str, state: str) -> Ticket:
    try:
        return TICKET.validate_json(state)
    except ValidationError as error:
        raise Refusal(f"The stored state of {key} is damaged. Restore the database from a backup.") from error
