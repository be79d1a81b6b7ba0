from towline.core.backoff import doubling


def test_the_wait_doubles_up_to_the_longest():
    assert [doubling(failures, longest=30, first=5) for failures in range(5)] == [5, 10, 20, 30, 30]


def test_any_number_of_failures_has_a_wait():
    assert doubling(1_000_000, longest=60) == 60
