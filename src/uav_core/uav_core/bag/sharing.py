"""Reading several topics of a bag side by side, in one pass over its files."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from uav_core.messages.topics import MAX_UNRECORDED_STEPS, Topic

Message = TypeVar("Message")

_MOST_WAITING = 2 * MAX_UNRECORDED_STEPS  # messages of one topic, that another's reader has passed


def side_by_side(
    read: Callable[[Sequence[Topic]], Iterator[tuple[Topic, Message]]], topics: Sequence[Topic]
) -> list[Iterator[Message]]:
    """Return an iterator for each topic. `read` yields the messages of some, in the bag's order.

    A topic that is missing or far behind gets a pass of its own, so that few messages are held.
    """
    shared = read(topics)
    waiting: dict[Topic, deque[Message]] = {topic: deque() for topic in topics}

    def messages_of(topic: Topic) -> Iterator[Message]:
        own, count = waiting[topic], 0
        while own or max(map(len, waiting.values())) < _MOST_WAITING:
            if own:
                count += 1
                yield own.popleft()
            elif not (found := next(shared, None)):
                return
            elif found[0] in waiting:
                waiting[found[0]].append(found[1])
        del waiting[topic]
        yield from (message for _, message in islice(read([topic]), count, None))

    return list(map(messages_of, topics))
