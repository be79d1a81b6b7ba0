"""The real server on a store, without an engine behind it."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

import httpx2

from towline.client import Client, token_of
from towline.server import app


@asynccontextmanager
async def served(stock, names=()):
    engine = SimpleNamespace(database=stock.database, home=stock.home, listeners=set(), sites={})
    with app.listen("127.0.0.1", 0) as listener:
        url = app.url_of(listener)
        async with (
            app.serving(engine, listener, names) as access,
            Client(stock.home) as client,
            httpx2.AsyncClient(base_url=url, trust_env=False, verify=False) as http,
        ):
            bearer = {"Authorization": f"Bearer {token_of(stock.home)}"}
            yield SimpleNamespace(engine=engine, access=access, client=client, http=http, bearer=bearer, url=url)
