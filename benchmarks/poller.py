"""The plain poller: every minute it lists the open issues, reads each one's comments, and reacts to new mentions."""

import time
from itertools import count

INTERVAL = 60


class PlainPoller:
    def __init__(self, stage):
        self._api, self._answered = stage.api, set()

    def _rows(self, path):
        for page in count(1):
            reply = self._api.send(f"GET {path}?per_page=100&page={page}", user="poller")
            yield from reply.raise_for_status().json()
            if "next" not in reply.links:
                return

    def round(self):
        for issue in self._rows("~/issues"):
            for comment in self._rows(f"~/issues/{issue['number']}/comments"):
                if "@bot" in comment["body"] and comment["id"] not in self._answered:
                    self._answered.add(comment["id"])
                    self._api(f"POST ~/issues/comments/{comment['id']}/reactions", {"content": "eyes"}, "poller")

    def run(self, until_answered):
        began = time.monotonic()
        for rounds in count(1):
            self.round()
            if len(self._answered) >= until_answered:
                return
            time.sleep(max(0, began + rounds * INTERVAL - time.monotonic()))
