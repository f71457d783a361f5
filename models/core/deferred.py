"""Background training whose result takes effect at a fixed position in the stream of facts."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from askwho.models.core.model import State

# One thread for all communities: learning may never take more than a core from serving.
_LEARNER = ThreadPoolExecutor(1, "askwho-learner")


class Deferred:
    """Work begun at one position in the stream, whose result is applied at a later one.

    The stream waits only if the work is late, so results don't depend on the machine's speed.
    The work must touch nothing that the stream changes meanwhile: give it copies.

    >>> training = Deferred()
    >>> training.begin(lambda: {"weights": 1}, due=10)
    >>> training.take(9), training.take(10), training.take(11)
    (None, {'weights': 1}, None)
    """

    def __init__(self) -> None:
        self._work: Future[State] | None = None
        self._due = 0

    @property
    def busy(self) -> bool:
        return self._work is not None

    def begin(self, work: Callable[[], State], due: int) -> None:
        self._work, self._due = _LEARNER.submit(work), due

    def is_due(self, position: int) -> bool:
        return self._work is not None and position >= self._due

    def take(self, position: int) -> State | None:
        """The result, once, when the stream has reached its position."""
        if self._work is None or position < self._due:
            return None
        work, self._work = self._work, None
        return work.result()

    def save(self) -> State:
        return {"due": self._due, "result": self._work.result()} if self._work else {}

    def load(self, state: State) -> None:
        if state:
            self._work, self._due = Future(), state["due"]
            self._work.set_result(state["result"])
