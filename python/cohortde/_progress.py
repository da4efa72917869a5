"""The progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from tqdm import tqdm

Show: TypeAlias = Callable[[str, float], None]


@contextmanager
def bar(wanted: bool | None) -> Iterator[Show]:
    """A function that shows a stage and the share of it that is done."""
    if wanted is None and "ipykernel" in sys.modules:
        wanted = True
    # With `disable=None`, tqdm draws only on a terminal.
    hidden = None if wanted is None else not wanted
    style = "{desc:24} {bar} {percentage:3.0f}% {elapsed}"
    with tqdm(total=1, disable=hidden, leave=False, delay=0.1, miniters=0, bar_format=style) as own:

        def show(stage: str, done: float) -> None:
            own.set_description_str(stage, refresh=False)
            own.update(done - own.n)

        yield show
