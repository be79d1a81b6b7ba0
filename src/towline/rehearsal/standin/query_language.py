"""Parses the part of GraphQL that one operation needs: fields, aliases, arguments, variables and inline fragments."""

import json
import re
from collections import deque
from dataclasses import dataclass, field
from typing import Any

TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|#[^\n]*|\.\.\.|-?\w+|[^\s,]')


class QueryError(Exception):
    def __init__(self, message: str, type: str | None = None) -> None:
        self.shape = {"message": message} | ({"type": type} if type else {})


@dataclass
class Selection:
    name: str
    """A field, or for a fragment the type that it applies to."""
    alias: str | None
    """None for a fragment."""
    arguments: dict[str, Any] = field(default_factory=dict)
    inner: list["Selection"] = field(default_factory=list)


class Parser:
    def __init__(self, text: str, given: dict[str, Any]) -> None:
        self._tokens: deque[str] = deque(token for token in TOKEN.findall(text) if not token.startswith("#"))
        self._given = given
        self._variables: dict[str, Any] = {}

    def operation(self) -> Selection:
        kind = "Mutation" if self._takes("mutation") else "Query"
        if kind == "Mutation" or self._takes("query"):
            if self._tokens and self._tokens[0].isidentifier():
                self._name()
            if self._takes("("):
                while not self._takes(")"):
                    self._declare()
        operation = Selection(kind, None, inner=self._selections())
        if self._tokens or not operation.inner:
            raise self._surprise()
        return operation

    def _surprise(self) -> QueryError:
        return QueryError(f"Parse error on {self._tokens[0]!r}" if self._tokens else "Unexpected end of document")

    def _takes(self, token: str) -> bool:
        return bool(self._tokens and self._tokens[0] == token and self._tokens.popleft())

    def _expect(self, token: str) -> None:
        if not self._takes(token):
            raise self._surprise()

    def _name(self) -> str:
        if not (self._tokens and self._tokens[0].isidentifier()):
            raise self._surprise()
        return self._tokens.popleft()

    def _declare(self) -> None:
        self._expect("$")
        name = self._name()
        self._expect(":")
        self._name()
        is_required = self._takes("!")
        self._variables[name] = self._given.get(name, self._value() if self._takes("=") else None)
        if is_required and self._variables[name] is None:
            raise QueryError(f"Variable ${name} was provided invalid value")

    def _selections(self) -> list[Selection]:
        selections = []
        if self._takes("{"):
            while not self._takes("}"):
                selections.append(self._selection())
        return selections

    def _selection(self) -> Selection:
        if self._takes("..."):
            self._expect("on")
            return Selection(self._name(), None, inner=self._selections())
        alias = self._name()
        name = self._name() if self._takes(":") else alias
        return Selection(name, alias, self._pairs(")") if self._takes("(") else {}, self._selections())

    def _pairs(self, closer: str) -> dict[str, Any]:
        pairs = {}
        while not self._takes(closer):
            name = self._name()
            self._expect(":")
            pairs[name] = self._value()
        return pairs

    def _value(self) -> Any:
        if self._takes("{"):
            return self._pairs("}")
        if self._takes("$"):
            if (name := self._name()) not in self._variables:
                raise QueryError(f"Variable ${name} is used but not declared")
            return self._variables[name]
        try:
            value = json.loads(self._tokens[0])
        except (ValueError, IndexError):
            raise self._surprise() from None
        self._tokens.popleft()
        return value
