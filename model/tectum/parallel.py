"""Independent jobs over cores, or over a Dask cluster, with results in their order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import joblib

from tectum.errors import TectumError
from tectum.integers import divide_up
from tectum.progress import track

_CONNECT_TIMEOUT_S = 10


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


@contextmanager
def workers(jobs: int | None = None, cluster: str | None = None) -> Iterator[None]:
    """Run `spread` on `jobs` cores (all, if None), or on the Dask scheduler at `cluster`."""
    if jobs is not None and jobs < 1:
        raise TectumError(f"--jobs is {jobs}, and must be at least 1.")
    if cluster is None:
        with joblib.parallel_config("threading", n_jobs=jobs or -1):
            yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise TectumError("--cluster needs Dask. Install `tectum[cluster]`.") from error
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
