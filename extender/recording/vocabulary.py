"""The engine's vocabulary to its stored form and back.

If the two sides do not match, importing this module fails and says where.
"""

from collections.abc import Callable, Sequence

from extender.core.api import records
from extender.core.api.effects import Effect, Reply
from extender.core.api.events import Event
from extender.core.api.records import Record
from extender.core.api.settings import Settings
from extender.recording.schema import effects as stored_effects
from extender.recording.schema import events as stored_events
from extender.recording.schema import records as stored_records
from extender.recording.schema import settings as stored_settings
from extender.recording.translator import Translator

TRANSLATOR = Translator(
    renames={(records.Pod, stored_records.Pod): {"memberships": "claims"}},
    shared={records.Shape, records.Constraints, records.Topology, records.Membership, records.Rare},
)

store_event: Callable[[Event], stored_events.Event]
restore_event: Callable[[stored_events.Event], Event]
store_event, restore_event = TRANSLATOR.both_ways(Event, stored_events.Event)

store_reply: Callable[[Reply | None], stored_effects.Reply | None]
restore_reply: Callable[[stored_effects.Reply | None], Reply | None]
store_reply, restore_reply = TRANSLATOR.both_ways(Reply | None, stored_effects.Reply | None)

store_effects: Callable[[Sequence[Effect]], Sequence[stored_effects.Effect]]
restore_effects: Callable[[Sequence[stored_effects.Effect]], Sequence[Effect]]
store_effects, restore_effects = TRANSLATOR.both_ways(list[Effect], list[stored_effects.Effect])

store_records: Callable[[Sequence[Record]], Sequence[stored_records.Record]]
restore_records: Callable[[Sequence[stored_records.Record]], Sequence[Record]]
store_records, restore_records = TRANSLATOR.both_ways(list[Record], list[stored_records.Record])

store_settings: Callable[[Settings], stored_settings.Settings]
restore_settings: Callable[[stored_settings.Settings], Settings]
store_settings, restore_settings = TRANSLATOR.both_ways(Settings, stored_settings.Settings)
