"""Passes the engine's reports on an ingest to the caller's `progress`."""

from tutti.sources import Progress


def silent(stage: str, done: int, total: int | None) -> None:
    """Stands for no `progress`, so that the engine need not be asked for its reports."""


class Relay:
    """It is called on a thread that cannot raise to the caller, so it keeps what is raised."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self.error: BaseException | None = None

    def report(self, stage: str, done: int, total: int) -> None:
        """The end of indexing is reported only once the ingest is committed."""
        is_last = stage == "indexing" and done == total
        if stage and not is_last and not self.error:
            try:
                self._progress(stage, done, total or None)
            except BaseException as error:
                self.error = error
