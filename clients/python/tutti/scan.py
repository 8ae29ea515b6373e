"""The hits of a search, page after page."""

import threading
from collections import deque
from collections.abc import Callable, Iterator

from tutti.errors import InvalidError
from tutti.process import PerProcess
from tutti.results import Hit, Results


def _new_lock() -> "threading.RLock":
    return threading.RLock()


class Scan(Iterator[Hit]):
    """After an error or an interrupt it goes on where it was; a generator would seem finished.

    Threads that share one get each hit once between them. A forked or pickled copy goes on alone.
    """

    def __init__(self, search: Callable[..., Results], page: int) -> None:
        self._search = search
        self._most = self._k = page
        # The hits left of this page, and the next's cursor: "" for the first, None for none.
        self._place: tuple[deque[Hit], str | None] = deque(), ""
        self._lock = PerProcess(_new_lock)

    def _fetch(self, cursor: str) -> Results:
        """A page that is too large for one response is asked for again with fewer hits."""
        while True:
            try:
                page = self._search(k=self._k, **({"after": cursor} if cursor else {}))
            except InvalidError as error:
                if error.code != "limit" or self._k <= 1:
                    raise
                self._k = max(self._k // 8, 1)
            else:
                self._k = min(2 * self._k, self._most)
                return page

    def __next__(self) -> Hit:
        with self._lock.get():
            while True:
                hits, cursor = self._place
                if hits:
                    return hits.popleft()
                if cursor is None:
                    raise StopIteration
                page = self._fetch(cursor)
                self._place = deque(page), page.next or None
