"""A thread that answers only the newest question."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Generic, TypeVar

from ..core.threads import Condition
from ..engines.devices.verdicts import cancelled_when

Q = TypeVar("Q")
A = TypeVar("A")
Steps = Generator[A | None, None, None]
"""Better and better answers, with None wherever the work may be given up."""


class BackgroundThread(Generic[Q, A]):
    """Any thread may call it. Its own thread lasts only while there is work."""

    def __init__(self, name: str, work: Callable[[Q], Steps[A]]) -> None:
        self._name, self._work = name, work
        self._changed = Condition()
        self._question: Q | None = None
        self._finished = self._closed = False
        self._thread: threading.Thread | None = None
        self.answer: A | None = None
        """The last, which may be to an earlier question."""
        self.error: Exception | None = None
        self.version = 0

    @property
    def busy(self) -> bool:
        return self._thread is not None

    def ask(self, question: Q | None) -> None:
        """A new question ends the work on the one before. None also forgets the answer."""
        with self._changed:
            if question == self._question or self._closed:
                return
            self._question, self._finished, self.error = question, False, None
            self.version += 1
            if question is None:
                self.answer = None
            elif self._thread is None:
                self._thread = threading.Thread(target=self._run, name=f"fosphorpy-{self._name}", daemon=True)
                self._thread.start()

    def _run(self) -> None:
        while True:
            with self._changed:
                if (question := self._question) is None or self._finished:
                    self._thread = None
                    self._changed.notify_all()
                    return
            failure = None
            try:
                self._answer(question)
            except Exception as error:
                failure = error
            with self._changed:
                if self._question is question:
                    self._finished, self.error, self.version = True, failure, self.version + 1

    def _answer(self, question: Q) -> None:
        with cancelled_when(lambda: self._closed), closing(self._work(question)) as steps:
            for answer in steps:
                with self._changed:
                    if answer is not None and self._question is not None:
                        self.answer, self.version = answer, self.version + 1
                    if self._question is not question:
                        return

    def wait(self) -> None:
        """Until the newest question is answered. It raises what has kept it from that."""
        with self._changed:
            self._changed.wait_for(lambda: self._thread is None)
            if self.error:
                raise self.error

    def close(self) -> None:
        with self._changed:
            self.ask(None)
            self._closed = True
        self.wait()
