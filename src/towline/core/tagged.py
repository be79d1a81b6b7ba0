"""Lets a union of dataclasses be stored as JSON, with each value's class name under `type`."""

from typing import Any, get_args

from pydantic import GetCoreSchemaHandler, GetPydanticSchema
from pydantic_core import CoreSchema, core_schema


def _schema(union: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
    def tag(value: Any) -> str:
        return str(value["type"]) if isinstance(value, dict) else type(value).__name__

    def dump(value: Any, plain: core_schema.SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {"type": tag(value), **plain(value)}

    choices: dict[Any, CoreSchema] = {kind.__name__: handler.generate_schema(kind) for kind in get_args(union)}
    return core_schema.tagged_union_schema(
        choices, tag, serialization=core_schema.wrap_serializer_function_ser_schema(dump)
    )


Tagged = GetPydanticSchema(_schema)
