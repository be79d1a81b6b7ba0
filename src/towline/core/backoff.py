"""How long to wait before trying again."""


def doubling(earlier_failures: int, longest: float, first: float = 1.0) -> float:
    # An outage has no limit on its tries, and the power would overflow a float.
    return min(first * 2.0 ** min(earlier_failures, 64), longest)
