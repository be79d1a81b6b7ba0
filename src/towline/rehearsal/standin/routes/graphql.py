"""Checks a GraphQL operation against the schema, then answers it. Errors arrive with status 200, as on GitHub."""

from dataclasses import dataclass, field

from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.fields import Fields
from towline.rehearsal.standin.graph import TYPES, kinds, type_of
from towline.rehearsal.standin.query_language import Parser, QueryError, Selection
from towline.rehearsal.standin.records import Json
from towline.rehearsal.standin.replies import Refused
from towline.rehearsal.standin.routing import route


def validate(type: str, selections: list[Selection]) -> None:
    for selection in selections:
        name = selection.name
        if selection.alias is None:
            if not {*kinds(name)} & {*kinds(type)}:
                raise QueryError(f"Fragment on {name} can't be spread inside {type}")
            validate(name, selection.inner)
        elif name != "__typename":
            if not (known := TYPES[type].get(name)):
                raise QueryError(f"Field '{name}' doesn't exist on type '{type}'")
            if unknown := selection.arguments.keys() - {*known.arguments}:
                raise QueryError(f"Field '{name}' doesn't accept argument '{min(unknown)}'")
            if bool(known.type) != bool(selection.inner):
                raise QueryError(f"Field '{name}' must have {'' if known.type else 'no '}selections")
            validate(known.type, selection.inner)


@dataclass
class Execution:
    call: Call
    errors: list[Json] = field(default_factory=list)

    def select(self, type: str, thing: object, selections: list[Selection]) -> Json:
        type, answer = type_of(thing, type), Json()
        for selection in selections:
            if selection.alias:
                answer[selection.alias] = (
                    type if selection.name == "__typename" else self._resolve(type, thing, selection)
                )
            elif type in kinds(selection.name):
                answer |= self.select(type, thing, selection.inner)
        return answer

    def _resolve(self, type: str, thing: object, selection: Selection) -> object:
        known, value = TYPES[type][selection.name], None
        try:
            value = known.resolve(self.call, thing, Fields(selection.arguments))
        except QueryError as error:
            self.errors.append(error.shape)
        except Refused as refusal:
            self.errors.append({"message": refusal.message})
        if isinstance(value, list):
            return [self.select(known.type, item, selection.inner) for item in value]
        return self.select(known.type, value, selection.inner) if value and known.type else value


@route("POST /graphql")
def graphql(call: Call) -> Json:
    if not call.token:
        raise Refused(401, "This endpoint requires you to be authenticated.")
    try:
        operation = Parser(call.fields.need("query", str), call.fields.inner("variables").values).operation()
        validate(operation.name, operation.inner)
    except QueryError as error:
        return {"errors": [error.shape]}
    execution = Execution(call)
    data = execution.select(operation.name, None, operation.inner)
    return {"data": data} | ({"errors": execution.errors} if execution.errors else {})
