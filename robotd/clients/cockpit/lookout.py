"""The one poll of the daemon, whose result every open page is sent."""

import asyncio
import json
from pathlib import Path
from typing import Any

from robotd.clients.client import Client
from robotd.clients.cockpit.helm import Helm
from robotd.clients.cockpit.messages import FRAME_TIME
from robotd.clients.cockpit.repertoire import Repertoire
from robotd.clients.words import concerns
from robotd.robot.errors import RobotdError
from robotd.robot.profile import Profile


class Lookout:
    """Holds its news as JSON, which is written once however many pages there are."""

    def __init__(self, socket: Path, helm: Helm, repertoire: Repertoire) -> None:
        self._socket, self._helm, self._repertoire = socket, helm, repertoire
        self._client: Client | None = None
        self._described: int | None = None  # the loop whose robot `robot` is
        self.robot = ""  # changes only when the loop restarts
        self.frame = ""
        self.fresh = asyncio.Event()  # set, and replaced, with each frame

    async def look(self) -> None:
        """Takes one frame's time."""
        helm, stamp = self._helm, self._helm.clock()
        try:
            status, absence = await asyncio.to_thread(self._ask), ""
        except RobotdError as error:
            self.close()
            status, absence = {}, str(error)
        helm.observe(status, stamp)
        self.frame = json.dumps(
            {
                "kind": "frame",
                "stamp": stamp,
                "status": status,
                "absence": absence,
                "alert": _alert(status) if status else "",
                "holder": helm.holder and helm.holder.number,
                "choice": helm.choice,
                "loading": helm.loading,
                "walking": helm.walking,
            }
        )
        self.fresh.set()
        self.fresh = asyncio.Event()
        await asyncio.sleep(stamp + FRAME_TIME - helm.clock())

    def close(self) -> None:
        if self._client:
            self._client.close()
        self._client = self._described = None

    def _ask(self) -> dict[str, Any]:
        self._client = client = self._client or Client(self._socket)
        status = client.status()
        if status["loop_pid"] not in (None, self._described):
            profile = client.profile()
            self._helm.offers = offers = self._repertoire.offers(Profile.model_validate(profile))
            tops = [{"name": name, "top": offer.top} for name, offer in offers.items()]
            self.robot = json.dumps({"kind": "robot", "profile": profile, "offers": tops})
            self._described = status["loop_pid"]
        return dict(status)


def _alert(status: dict[str, Any]) -> str:
    """What needs the user, in words for a page with buttons."""
    if status["fault"] == "fall" and status["sim"]:
        return "The twin fell. Press Reset for a new one."
    fault = [f"{status['message']} Then press Reset."] if status["fault"] else []
    return " ".join(fault + concerns(status | {"fault": None}))
