"""`POST /webhook`: a signed hint from the forge about where to look."""

from fastapi import APIRouter, HTTPException, Request, Response

from towline.engine import deliveries
from towline.engine.loop import Engine
from towline.engine.patience import explain
from towline.forge import webhook

MAX_BODY_BYTES = 25 * 2**20


def routes(engine: Engine, secret: str | None) -> APIRouter:
    router = APIRouter()

    async def deliver(delivery: webhook.Delivery) -> None:
        try:
            await deliveries.deliver(engine, delivery)
        except Exception as error:
            # The next poll finds whatever this would have.
            engine.health.failed(delivery.repo, "scan", explain(error))

    @router.post("/webhook", status_code=202, include_in_schema=False)
    async def receive(request: Request) -> Response:
        if not secret:
            raise HTTPException(404, "Webhooks are off. Set TOWLINE_WEBHOOK_SECRET to turn them on.")
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise HTTPException(413, "The body is over the limit of 25 MB.")
        if not webhook.is_authentic(bytes(body), request.headers.get("x-hub-signature-256"), secret):
            raise HTTPException(401, "The signature does not match TOWLINE_WEBHOOK_SECRET.")
        if delivery := webhook.read(request.headers.get("x-github-event", ""), bytes(body)):
            engine.spawn(deliver(delivery))
        return Response(status_code=202)

    return router
