"""Independent jobs over cores, or over a Dask cluster, with results in their order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, starmap
from typing import Any

import joblib

from tectum.errors import TectumError, needing_extra
from tectum.integers import divide_up
from tectum.progress import track

_CONNECT_TIMEOUT_S = 10
_GROUPS = 64


def spread[T](
    job: Callable[..., T],
    arguments: Sequence[tuple[Any, ...]],
    task: str | None = None,
    *,
    local: bool = False,
) -> Iterator[T]:
    """`job(*each)` for each of `arguments`, on the workers that `joblib.parallel_config` names.

    Threads suffice, for the kernels release the GIL. `local` jobs share too much to be sent away.
    """
    calls = (joblib.delayed(job)(*each) for each in arguments)
    sharing = {"require": "sharedmem"} if local else {"prefer": "threads"}
    results = joblib.Parallel(return_as="generator", **sharing)(calls)
    return track(results, task, len(arguments)) if task else results


def spread_many[T](
    job: Callable[..., T],
    arguments: Sequence[tuple[Any, ...]],
    task: str | None = None,
    *,
    local: bool = False,
) -> list[T]:
    """As `spread`, for calls so many and so short that they must go in groups."""
    groups = [(job, group) for group in in_groups(arguments, _GROUPS)]
    return list(chain.from_iterable(spread(_call_each, groups, task, local=local)))


def _call_each[T](job: Callable[..., T], arguments: Sequence[tuple[Any, ...]]) -> list[T]:
    return list(starmap(job, arguments))


@contextmanager
def workers(jobs: int | None = None, cluster: str | None = None) -> Iterator[None]:
    """Run `spread` on `jobs` cores (all, if None), or on the Dask scheduler at `cluster`."""
    if jobs is not None and jobs < 1:
        raise TectumError(f"--jobs is {jobs}, and must be at least 1.")
    if cluster is None:
        with joblib.parallel_config("threading", n_jobs=jobs or -1):
            yield
        return
    with needing_extra("cluster", "--cluster"):
        from distributed import Client
    try:
        client = Client(cluster, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise TectumError(
            f"No Dask scheduler answers at {cluster} ({error}). Start one with `dask scheduler`."
        ) from error
    with client, joblib.parallel_config("dask", n_jobs=jobs or -1):
        yield


def in_groups[T](items: Sequence[T], most: int) -> list[Sequence[T]]:
    """At most `most` runs of neighbours, so that a job is worth its overhead."""
    step = divide_up(len(items), most)
    return [items[start : start + step] for start in range(0, len(items), step)]
