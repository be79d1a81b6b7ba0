"""The one module that knows DBOS. It keeps a workflow for each dispatched effect, until that has been reported."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy import Connection

from towline.store.database import KEEP_IN_TOUCH, Database

# DBOS strands unfinished workflows when either changes. Other arguments need a new name, beside this one.
VERSION = "1"
WORKFLOW = "effect_v1"
POLL_SECONDS = 2.0


def _queue_of(host: str) -> str:
    return f"host-{host}"


class Durable:
    def __init__(self, database: Database, host: str, see_through: Callable[[str, str], Awaitable[None]]) -> None:
        """The process that admits an effect begins it at once, so mostly the workflow finds it under way or done."""
        self._queue = _queue_of(host)
        # Such variables can make DBOS call its makers' services.
        for name in [name for name in os.environ if name.startswith("DBOS_")]:
            del os.environ[name]
        serializer = DBOSPortableJSONSerializer()
        DBOS(
            config={
                "name": "towline",
                "system_database_url": database.url,
                "application_version": VERSION,
                "executor_id": host,
                "serializer": serializer,
                "enable_otlp": False,
                "log_level": "ERROR",
                # We send no messages, so this makes no queries. But shutting down waits for the sleep to end.
                "notification_listener_polling_interval_sec": 0.25,
                "use_listen_notify": False,
                "sys_db_pool_size": 5,
                "db_engine_kwargs": {"connect_args": dict(KEEP_IN_TOUCH)} if database.is_shared else None,
            }
        )

        # It needs no steps: the `effect` table already says whether the outcome has been applied.
        @DBOS.workflow(name=WORKFLOW)
        async def effect(effect_id: str, dispatch: str) -> None:
            await see_through(effect_id, dispatch)

        DBOS.listen_queues([self._queue])
        self._client = DBOSClient(system_database_url=database.url, serializer=serializer, lazy=True)

    async def launch(self) -> None:
        """Takes up the effects that were running when this host last stopped. They run on the calling loop."""
        DBOS.launch()
        await asyncio.to_thread(DBOS.register_queue, self._queue, polling_interval_sec=POLL_SECONDS)

    def enqueue(self, connection: Connection, effect_id: str, dispatch: str) -> None:
        self._client.enqueue_in_transaction(
            connection,
            {"workflow_name": WORKFLOW, "queue_name": self._queue, "workflow_id": dispatch, "app_version": VERSION},
            effect_id,
            dispatch,
        )

    async def unfinished(self, host: str) -> list[str]:
        found = await DBOS.list_workflows_async(
            queue_name=_queue_of(host), status=["ENQUEUED", "PENDING"], load_input=False, load_output=False
        )
        return [workflow.workflow_id for workflow in found]

    async def abandon(self, host: str) -> None:
        """A dead host's workflows would otherwise count as unfinished, and never be pruned."""
        if dispatches := await self.unfinished(host):
            await DBOS.cancel_workflows_async(dispatches)

    async def prune(self, before: float) -> None:
        """Finished workflows hold nothing that our own tables lack."""
        ended = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
        until = datetime.fromtimestamp(before, UTC).isoformat()
        while old := await DBOS.list_workflows_async(
            status=ended, end_time=until, limit=1000, load_input=False, load_output=False
        ):
            await DBOS.delete_workflows_async([workflow.workflow_id for workflow in old])

    def close(self) -> None:
        # A workflow that is just ending fails loudly now, though the next start carries it on.
        logging.getLogger("dbos").disabled = True
        self._client.destroy()
        DBOS.destroy(destroy_registry=True)
