"""What every kind of queue states in the same way."""

from extender.core.api.records import Amounts
from extender.objects.problems import Problems
from extender.objects.quantities import Quantities, read_quantities, round_up
from extender.objects.sharing import shared_text


def read_amounts(quantities: Quantities, field: str, problems: Problems) -> Amounts:
    """With their zeros: a limit of 0 is not the same as none."""
    nanos = read_quantities(quantities, f"in {field}", problems)
    return tuple((shared_text(name), round_up(name, nanos[name])) for name in sorted(nanos))


def read_weight(weight: int, problems: Problems) -> int:
    if weight < 1:
        problems.append(f"weight {weight} is not a positive number")
    return max(weight, 1)
