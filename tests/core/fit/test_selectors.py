import random

from extender.core.api.records import Requirement
from extender.core.fit.selectors import ByLabel, selects


def any_selector(dice):
    operators = dice.choices(["In", "NotIn", "Exists", "DoesNotExist"], k=dice.randrange(3))
    values = tuple(dice.sample(["", "x", "y"], dice.randint(1, 2)))
    return tuple(Requirement(dice.choice("ab"), op, values * ("In" in op)) for op in operators)


def test_all_that_select_a_pod_are_near_it_until_they_are_removed():
    dice = random.Random(0)
    selectors, index = [any_selector(dice) for _ in range(200)], ByLabel()
    for number, each in enumerate(selectors):
        index.add(each, number)
    for labels in {}, {"a": ""}, {"b": "x"}, {"a": "x", "b": "y"}, {"c": "x"}:
        selecting = {number for number, each in enumerate(selectors) if selects(each, labels)}
        assert selecting and selecting <= index.near([labels])
    for number, each in enumerate(selectors):
        index.remove(each, number)
    assert not index


def test_selector_of_an_exclusive_job_is_not_near_a_pod_without_its_label():
    index = ByLabel()
    index.add((Requirement("job", "NotIn", ("mine",)), Requirement("job", "Exists")), "others")
    assert (index.near([{"app": "web"}]), index.near([{"job": "yours"}])) == (set(), {"others"})
