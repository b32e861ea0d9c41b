"""One job through the command and through Python, beside its peer."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from benchmarks.harness import Figure, best_seconds, tectum

# A job that takes longer than this is timed once.
_REPEATED_S = 1


class Job(NamedTuple):
    """A long job has no `function`, for that would take the command's time less its start-up."""

    name: str
    arguments: Sequence[object]
    function: Callable[[], object] | None = None
    peer: tuple[str, Callable[[], object]] | None = None

    def figures(self) -> Iterator[Figure]:
        """The call comes first, and so also fills the caches that the command uses."""
        calls = [("Python", self.function)] if self.function else []
        if self.peer:
            calls.append(self.peer)
        for name, function in calls:
            seconds = best_seconds(function, 1)
            if seconds < _REPEATED_S:
                seconds = min(seconds, best_seconds(function, 1))
            yield Figure(f"{self.name}: {name}", seconds, "s")
        runs = [tectum(*self.arguments)]
        runs += [tectum(*self.arguments) for _ in range(2) if runs[0].seconds < _REPEATED_S]
        yield Figure(f"{self.name}: command", min(run.seconds for run in runs), "s")
        yield Figure(f"{self.name}: command", runs[0].peak_mb, "MB")
