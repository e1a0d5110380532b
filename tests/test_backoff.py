from extender.backoff import Doubling


def test_delay_doubles_up_to_the_longest():
    assert [Doubling(2, 20).delay(n) for n in (0, 1, 2, 3, 4, 5)] == [2, 4, 8, 16, 20, 20]


def test_endless_failures_do_not_overflow():
    assert Doubling(0.1, 8).delay(10**9) == 8
