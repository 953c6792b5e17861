"""What passes between the image search's screens and whatever ranks for them."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from numpy.typing import NDArray


class ImageRanker(Protocol):
    """Ranks the rows of a collection by what was typed and what was looked at."""

    @property
    def match_count(self) -> int: ...

    def search(self, text: str) -> None:
        """Set the query, and keep what has been learnt."""

    def update(self, row: int, open_s: float, glances_s: Mapping[int, float]) -> None:
        """Learn from one pop-up, and from the glances at other pictures while it was open."""

    def ranking(self, limit: int) -> NDArray[Any]:
        """The best rows among those that match the query."""

    def top_tags(self, count: int) -> Sequence[tuple[str, float]]: ...

    def reset(self) -> None:
        """Forget what has been learnt."""
