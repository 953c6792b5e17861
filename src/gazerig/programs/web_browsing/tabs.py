"""Speaks the DevTools protocol to every tab of a browser.

Playwright starts the browser and carries the messages, but its own pages are not used. It would make every tab
believe that it is in front, and answer the participant's dialogs.
"""

import asyncio
import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from itertools import count
from typing import Any

from gazerig.presenter.web.browser import WORLD

BINDING = "report"
_ANSWER_S = 10


class TabFailure(Exception):
    """A tab has gone, or has not answered."""


class Tab:
    """`world` is that of our script, in the document that last spoke."""

    def __init__(self, session: Any, target: str, attachment: str) -> None:
        self.target, self.world = target, 0
        self._session, self._attachment = session, attachment
        self._numbers = count(1)
        self._awaited: dict[int, asyncio.Future[dict[str, Any]]] = {}

    async def send(self, method: str, **params: Any) -> dict[str, Any]:
        number = next(self._numbers)
        answer = self._awaited[number] = asyncio.get_running_loop().create_future()
        message = json.dumps({"id": number, "method": method, "params": params})
        try:
            await self._session.send(
                "Target.sendMessageToTarget", {"sessionId": self._attachment, "message": message}
            )
            return (await asyncio.wait_for(answer, _ANSWER_S))["result"]
        except Exception as error:  # Playwright's, a timeout, or an answer that is an error
            raise TabFailure(method) from error
        finally:
            del self._awaited[number]

    async def call(self, code: str) -> Any:
        answer = await self.send(
            "Runtime.evaluate", expression=code, contextId=self.world, returnByValue=True
        )
        return answer["result"].get("value")

    def take_answer(self, message: dict[str, Any]) -> None:
        if (answer := self._awaited.get(message["id"])) and not answer.done():
            answer.set_result(message)

    def give_up(self) -> None:
        for number in self._awaited:
            self.take_answer({"id": number})


class Tabs:
    """Puts `script` into each, and gives `listener` the tab, the name and the parameters of every event.

    The events "crashed" and "closed" are our own.
    """

    def __init__(self, session: Any, listener: Callable[[Tab, str, dict[str, Any]], None]) -> None:
        self.session, self._listener, self.script = session, listener, ""
        self.open: dict[str, asyncio.Future[Tab]] = {}
        self._attached: dict[str, Tab] = {}
        self._chores: set[asyncio.Future[Any]] = set()
        session.on("Target.receivedMessageFromTarget", self._take_message)
        session.on("Target.targetCreated", self._take_target)
        session.on("Target.targetCrashed", lambda event: self._lose(event["targetId"], "crashed"))
        session.on("Target.targetDestroyed", lambda event: self._lose(event["targetId"], "closed"))

    async def first(self) -> Tab:
        """An empty one, in a new window."""
        await self.session.send("Target.setDiscoverTargets", {"discover": True})
        made = await self.session.send("Target.createTarget", {"url": "about:blank"})
        return await self.open[made["targetId"]]

    async def prepare(self, tab: Tab) -> None:
        await tab.send("Page.enable")
        await tab.send("Runtime.enable")
        await tab.send("Runtime.addBinding", name=BINDING, executionContextName=WORLD)
        await tab.send(
            "Page.addScriptToEvaluateOnNewDocument", source=self.script, worldName=WORLD, runImmediately=True
        )

    def soon(self, work: Coroutine[Any, Any, Any]) -> asyncio.Future[Any]:
        """For what may come to nothing, since a tab can close at any moment."""

        async def attempt() -> Any:
            with suppress(TabFailure):
                return await work

        self._chores.add(chore := asyncio.ensure_future(attempt()))
        chore.add_done_callback(self._chores.discard)
        return chore

    async def tell_browser(self, method: str, **params: Any) -> dict[str, Any]:
        try:
            return await self.session.send(method, params)
        except Exception as error:
            raise TabFailure(method) from error

    def close(self) -> None:
        for chore in [*self._chores]:
            chore.cancel()

    def _take_target(self, event: dict[str, Any]) -> None:
        if (info := event["targetInfo"])["type"] == "page":
            self.open[info["targetId"]] = self.soon(self._attach(info["targetId"]))

    async def _attach(self, target: str) -> Tab:
        attached = await self.tell_browser("Target.attachToTarget", targetId=target, flatten=False)
        tab = self._attached[attached["sessionId"]] = Tab(self.session, target, attached["sessionId"])
        if self.script:
            await self.prepare(tab)
        return tab

    def _take_message(self, event: dict[str, Any]) -> None:
        if tab := self._attached.get(event["sessionId"]):
            if "id" in (message := json.loads(event["message"])):
                tab.take_answer(message)
            else:
                self._listener(tab, message["method"], message.get("params", {}))

    def _lose(self, target: str, how: str) -> None:
        if how == "closed":
            self.open.pop(target, None)
        for attachment, tab in [*self._attached.items()]:
            if tab.target == target:
                tab.give_up()
                self._listener(tab, how, {})
                if how == "closed":
                    del self._attached[attachment]
