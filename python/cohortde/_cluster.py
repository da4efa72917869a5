"""The pass over the cells on a Dask cluster.

Each task summarises one share of the samples and cell types, from whichever files or blocks hold
their cells, and returns the bytes of its summary file. A task depends only on the description of
the inputs, which the scheduler keeps, so Dask can repeat it when a worker is lost.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
from dask.delayed import delayed
from distributed import Client, as_completed, worker_client

from . import _native
from ._errors import OptionsError
from ._inputs import Input, Object
from ._matrices import Arrays, Lazy
from ._options import encoded
from ._progress import Show


@dataclass
class Cluster:
    """A client, and the number of tasks to give it."""

    client: Client
    shares: int | None

    def run(self, inputs: list[Input], options: dict[str, Any], show: Show) -> _native.Analysis:
        """The analysis, which is made here from the workers' summaries."""
        job = _job(inputs, options)
        plan = self.client.compute(delayed(_plan)(job, _for_workers(options))).result()
        names = [item if isinstance(item, str) else item.name for item in inputs]
        with self._summaries(job, plan, show) as files:
            return _native.run_shares(files, names, encoded(options), show)

    def summarize(
        self, inputs: list[Input], options: dict[str, Any], out: Path, show: Show
    ) -> None:
        """Writes the workers' summaries here, as one file."""
        with self._summaries(_job(inputs, options), _for_workers(options), show) as files:
            _native.merge_shares(files, out)

    @contextmanager
    def _summaries(self, job: Any, options: str, show: Show) -> Iterator[list[Path]]:
        count = self.shares
        if count is None:
            count = max(1, sum(self.client.nthreads().values()))
        if count < 1:
            raise OptionsError("shares must be at least 1")
        with TemporaryDirectory(prefix="cohortde-") as folder:
            files = [Path(folder, f"share-{number}.h5ad") for number in range(count)]
            tasks = [delayed(_share)(job, options, number, count) for number in range(count)]
            waiting = dict(zip(self.client.compute(tasks), files, strict=True))
            try:
                show("reading cells", 0)
                for future in as_completed(waiting):
                    waiting[future].write_bytes(future.result())
                    del waiting[future]
                    future.release()
                    show("reading cells", 1 - len(waiting) / count)
            finally:
                self.client.cancel(list(waiting))
            yield files


def _for_workers(options: dict[str, Any]) -> str:
    """A worker has its own working folder, and runs a task on each of its threads."""
    tables = {
        name: os.path.abspath(options[name]) for name in ("samples", "cells") if options[name]
    }
    if options.get("tree") not in (None, "full", "single"):
        tables["tree"] = os.path.abspath(options["tree"])
    threads = 1 if options["threads"] is None else options["threads"]
    return encoded(options | tables | {"threads": threads})


def _job(inputs: list[Input], options: dict[str, Any]) -> Any:
    """The inputs as one task's value, pickled so that Dask does not compute the arrays in them."""
    sent = [
        os.path.abspath(item) if isinstance(item, str) else _sent(item, options["layer"])
        for item in inputs
    ]
    return delayed(cloudpickle.dumps(sent), traverse=False)


def _sent(item: Object, layer: str | None) -> Object:
    layers = [of for of in item.layers if of.name == layer] or item.layers
    for of in layers:
        if isinstance(of.counts, Arrays):
            raise OptionsError(
                f"{item.name}: '{of.name}' is in this process's memory, and would be sent to every "
                "worker; leave out client=, choose another matrix with layer=, or give the file"
            )
    return replace(item, layers=layers)


@contextmanager
def _opened(job: bytes) -> Iterator[list[Input]]:
    inputs = cloudpickle.loads(job)
    matrices = [of.counts for item in inputs if isinstance(item, Object) for of in item.layers]
    with ExitStack() as stack:
        if any(isinstance(matrix, Lazy) and matrix.is_persisted for matrix in matrices):
            # Fetching the blocks takes further tasks, so this one gives up its place.
            stack.enter_context(worker_client())
        yield inputs


def _plan(job: bytes, options: str) -> str:
    with _opened(job) as inputs:
        return _native.plan_shares(inputs, options)


def _share(job: bytes, options: str, number: int, count: int) -> bytes:
    with _opened(job) as inputs, TemporaryDirectory(prefix="cohortde-") as folder:
        out = Path(folder, "share.h5ad")
        _native.summarize(inputs, options, (out, number, count), lambda stage, done: None)
        return out.read_bytes()
