import time
from itertools import count, islice

import pytest

from tectum.threads import map_ahead


def test_results_keep_their_order_and_little_is_taken_ahead():
    def slow_if_even(number):
        time.sleep(0.01 * (number % 2 == 0))
        return number

    numbers = count()
    assert list(islice(map_ahead(slow_if_even, numbers, 2), 9)) == list(range(9))
    assert next(numbers) <= 12


def test_an_error_comes_after_the_results_before_it():
    results = map_ahead(lambda number: 6 // number, [3, 2, 0, 1], 2)
    assert [next(results), next(results)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)
