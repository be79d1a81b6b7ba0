"""How GitHub pages, speaks GraphQL and withholds things: what the parts of its adapter share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from towline.errors import Outage, Refusal
from towline.forge.client import Client, parsed
from towline.forge.protocol import Gone
from towline.forge.readers import Plain, Reader, one
from towline.forge.replies import Forbidden, quotable
from towline.forge.rest import RestForge

T = TypeVar("T")

PER_PAGE = 100
CHECKS_API = "the Checks API"
WITHOUT_CHECKS_API = (
    "This token cannot read the Checks API, so CI is read from Actions jobs and commit statuses. "
    "To see other apps' checks, use a GitHub App or a classic token."
)


@dataclass(slots=True)
class GraphError:
    message: str = ""
    type: str = ""


@dataclass(slots=True)
class GraphErrors(Plain):
    errors: list[GraphError] | None = None


GRAPH_ERRORS = one(GraphErrors)


class GitHubBase(RestForge):
    def __init__(self, client: Client, web_url: str, workflow_ref: str = "") -> None:
        super().__init__(client, web_url)
        self._workflow_ref = workflow_ref
        """Under Actions, the workflow that Towline itself runs in, as `owner/name/path@ref`."""

    async def _list(self, path: str, reader: Reader[list[T]], **query: str | int) -> list[T]:
        url = self._client.url(path, **query, per_page=PER_PAGE)
        return [row async for page in self._client.pages(url, reader, PER_PAGE) for row in page.value]

    async def _if_offered(self, feature: str, read: Callable[[], Awaitable[T]], note: str = "") -> T | None:
        """None if this token, plan or server version does without the feature."""
        if self._lacks.get(feature) is not None:
            return None
        try:
            return await read()
        except Gone:
            self._lacks.put(feature, note)
        except Forbidden as refusal:
            if not refusal.standing:
                raise
            self._lacks.put(feature, note)
        return None

    async def _graphql(self, query: str, reader: Reader[T], **variables: object) -> T:
        """For calls that are safe to repeat."""
        api_url = self._client.connection.api_url
        url = api_url.removesuffix("/v3") + "/graphql"
        reply = await self._client.call("POST", url, {"query": query, "variables": variables}, repeatable=True)
        for error in parsed(reply, GRAPH_ERRORS).errors or ():
            if error.type.startswith("RATE_LIMIT"):
                self._client.connection.limit.obey(reply)
            # An error with no type is GitHub's own, such as a query that ran out of time.
            kind = {"NOT_FOUND": Gone, "": Outage, "INTERNAL": Outage, "SERVICE_UNAVAILABLE": Outage}
            raise kind.get(error.type, Refusal)(f"{reply.request.url.host} failed a query: {quotable(error.message)}")
        return parsed(reply, reader)
