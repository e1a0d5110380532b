"""A reflector with a sink that only remembers, and a clock that only the test moves."""

from extender.kube.reflector import Reflector
from extender.kube.resources import PODS


class Mirror:
    def __init__(self, client, resource=PODS, page_size=500):
        self.records = {}
        self.replaced = 0
        self.pauses = 0
        self.sleeps = []
        self.now = 0.0
        self.reflector = Reflector(
            client,
            resource,
            self,
            page_size,
            self._pause,
            sleep=self.sleeps.append,
            clock=lambda: self.now,
        )
        self.step = self.reflector.step

    @property
    def names(self):
        return sorted(self.records)

    def replace(self, records):
        self.records = {record.name: record for record in records}
        self.replaced += 1

    def clear(self):
        self.replace(())

    def put(self, record):
        self.records[record.name] = record

    def delete(self, record):
        del self.records[record.name]

    def _pause(self):
        self.pauses += 1
