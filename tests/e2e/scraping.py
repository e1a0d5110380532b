"""Reading /metrics as Prometheus does."""

from prometheus_client.parser import text_string_to_metric_families

from testbed.waiting import wait_until


def samples(extender):
    """`extender` is a rig or a replica."""
    status, text = extender.ask("GET", "/metrics")
    assert status == 200, text
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def metric(extender, name, **labels):
    """The sum of the series with these labels. There must be one."""
    values = [
        sample.value
        for sample in samples(extender)
        if sample.name == name and labels.items() <= sample.labels.items()
    ]
    assert values, f"/metrics has no {name} with {labels}"
    return sum(values)


def parks(extender, count, within=20):
    """Exactly so many bind calls come to wait at the barrier."""
    parked = wait_until(lambda: metric(extender, "gang_extender_parked_binds") == count, within)
    assert parked, extender.ask("GET", "/gangs")
