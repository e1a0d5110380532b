from extender.core.placement.demand import Demand, PodSet
from extender.core.queues.queue import Entry, Queue
from tests.core.given import shape


def entry(key, size=1, priority=0, age=0, **fields):
    return Entry(key, Demand.for_all([PodSet(shape(), size)]), priority, age, 0.0, **fields)


def test_gangs_under_way_go_first_and_then_priority_and_age_decide():
    young, old, high = entry("young", age=9), entry("old"), entry("high", priority=1, age=9)
    queue = Queue([young, old, high, entry("begun", age=9, underway=True)])
    assert [each.key for each in queue] == ["begun", "high", "old", "young"]


def test_only_the_first_of_like_gangs_is_tried_and_the_next_when_it_leaves():
    queue = Queue([entry("a"), entry("b", age=1), entry("big", size=2, age=2)])
    assert [each.key for each in queue.heads()] == ["a", "big"]
    queue.remove("a")
    assert ([each.key for each in queue.heads()], queue.untried) == (["b", "big"], {"b"})
