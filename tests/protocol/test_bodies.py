import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extender.core.api.effects import Filtered, Scored, Steered
from extender.core.api.events import BindCall, Candidate
from extender.protocol import replies, requests
from extender.protocol.errors import BadRequest
from testbed.objects import nodes, pod
from tests.server.scripted import stored

POD = stored(pod("train-0", "train", gpus=8))
NAMES = ["node-0", "node-1", "node-2"]
BY_NAME = {"Pod": POD, "Nodes": None, "NodeNames": NAMES}
WHOLE = {"Pod": POD, "Nodes": {"metadata": {}, "items": nodes(3)}, "NodeNames": None}
BIND = {"PodName": "a", "PodNamespace": "ml", "PodUID": "u", "Node": "node-0"}
META_VICTIMS = {"node-0": {"Pods": [{"UID": "uid-v"}], "NumPDBViolations": 1}}
PREEMPT = {"Pod": POD, "NodeNameToVictims": None, "NodeNameToMetaVictims": META_VICTIMS}
READERS = [requests.read_offer, requests.read_preempt, lambda body: requests.read_bind(body, 1)]


def body(value):
    return json.dumps(value).encode()


def filtered(request, reply):
    return json.loads(replies.write_filtered(requests.read_offer(body(request)), reply))


@pytest.mark.parametrize("spell", [str, str.lower, str.upper])
@pytest.mark.parametrize("form", [BY_NAME, WHOLE])
def test_offer_is_read_in_either_form_and_any_letter_case(form, spell):
    offer = requests.read_offer(body({spell(key): value for key, value in form.items()}))
    assert (offer.pod.name, offer.names) == ("train-0", NAMES)


def test_keys_of_a_later_scheduler_are_ignored():
    assert requests.read_offer(body({**BY_NAME, "Hint": [1]})).names == NAMES


def test_nodes_that_pass_are_echoed_as_they_were_sent():
    assert filtered(WHOLE, Filtered(["node-2"])) == {"Nodes": {"items": [nodes(3)[2]]}}


@pytest.mark.parametrize(
    ("form", "nothing"), [(BY_NAME, {"NodeNames": []}), (WHOLE, {"Nodes": {"items": []}})]
)
def test_refusal_is_one_entry_beside_an_empty_list_of_the_form_asked(form, nothing):
    refused = {"FailedAndUnresolvableNodes": {"node-0": "no room"}}
    assert filtered(form, Filtered(refusal="no room")) == nothing | refused
    assert filtered(form, Filtered(error="not synced")) == nothing | {"Error": "not synced"}


def test_refusal_is_sent_with_its_mark():
    reply = filtered(BY_NAME, Filtered(refusal="no room", mark="NoRoom"))
    assert reply["FailedAndUnresolvableNodes"] == {"node-0": "no room [NoRoom]"}


def test_node_list_is_read_in_any_letter_case():
    request = {"Pod": POD, "Nodes": {"ITEMS": [{"Metadata": {"name": "node-0"}}]}}
    assert requests.read_offer(body(request)).names == ["node-0"]


def test_node_that_is_offered_many_times_is_echoed_once():
    request = {"Pod": POD, "Nodes": {"items": nodes(1) * 3}}
    assert filtered(request, Filtered(["node-0"] * 3)) == {"Nodes": {"items": nodes(1)}}


def test_node_list_with_null_items_is_an_empty_offer():
    request = {"Pod": POD, "Nodes": {"items": None}}
    assert filtered(request, Filtered(refusal="no room")) == {"Nodes": {"items": []}}


@pytest.mark.parametrize(("offered", "entries"), [(100, 100), (101, 1)])
def test_zero_scores_are_left_out_of_large_offers_only(offered, entries):
    names = [f"node-{index}" for index in range(offered)]
    offer = requests.read_offer(body({"Pod": POD, "NodeNames": names}))
    scores = json.loads(replies.write_scored(offer, Scored({"node-0": 7})))
    assert (scores[0], len(scores)) == ({"Host": "node-0", "Score": 7}, entries)


def test_bind_is_read_in_the_spelling_of_older_schedulers():
    old = {"podName": "a", "podNamespace": "ml", "podUID": "u", "node": "node-0"}
    assert requests.read_bind(body(old), 7) == BindCall(7, "ml", "a", "u", "node-0")


@pytest.mark.parametrize(
    "victims",
    [
        {"NodeNameToMetaVictims": META_VICTIMS},
        {"nodeNameToMetaVictims": {"node-0": {"pods": [{"uid": "uid-v"}], "numPDBViolations": 1}}},
        {"NodeNameToVictims": {"node-0": {"Pods": [stored(pod("v"))], "NumPDBViolations": 1}}},
    ],
)
def test_victims_in_any_form_are_answered_by_uid(victims):
    call = requests.read_preempt(body({"Pod": POD, **victims}))
    reply = json.loads(replies.write_steered(Steered(call.candidates)))
    assert reply == {"NodeNameToMetaVictims": META_VICTIMS}


def test_candidate_may_have_no_victims():
    victims = {"node-0": {"Pods": None, "NumPDBViolations": 0}, "node-1": None}
    call = requests.read_preempt(body({"Pod": POD, "NodeNameToMetaVictims": victims}))
    assert call.candidates == {"node-0": Candidate(), "node-1": Candidate()}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "truncated"),
        (b"[]", "Expected `object`, got `array`"),
        (b'{"Pod": ' + b"[" * 200_000, "nested too deeply"),
        (b'{"NodeNames": ["\xff"]}', "(?i)utf-8"),
        (body({"Pod": None, "NodeNames": NAMES}), "Pod is missing"),
        (body({"Pod": 7, "NodeNames": NAMES}), "Pod: not a JSON object"),
        (body({"Pod": {}, "NodeNames": NAMES}), "Pod: .*name"),
        (body({"Pod": POD}), "neither NodeNames nor Nodes"),
        (body({"Pod": POD, "NodeNames": [1]}), r"NodeNames: .*\[0\]"),
        (body({"Pod": POD, "Nodes": {"items": [{"metadata": {}}]}}), "metadata.name is missing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_offer_is_rejected_with_its_cause(text, cause):
    with pytest.raises(BadRequest, match=cause):
        requests.read_offer(text)


def test_incomplete_bind_is_told_what_it_lacks():
    with pytest.raises(BadRequest, match="lacks PodUID, Node"):
        requests.read_bind(body({**BIND, "PodUID": None, "Node": ""}), 1)


VALID = st.sampled_from([BY_NAME, WHOLE, BIND, PREEMPT])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=4,
)


def with_one_part_replaced(draw, value):
    if not value or not isinstance(value, dict | list) or draw(st.integers(0, 4)) == 4:
        return draw(JSON)
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = with_one_part_replaced(draw, value[key])
    return copy


@st.composite
def damaged(draw):
    if draw(st.booleans()):
        return body(with_one_part_replaced(draw, draw(VALID)))
    text = body(draw(VALID))
    at = draw(st.integers(0, len(text)))
    return text[:at] + draw(st.binary(max_size=3)) + text[at + draw(st.integers(0, 3)) :]


@settings(max_examples=500)
@given(damaged())
def test_damaged_body_is_either_read_or_rejected_with_a_cause_that_can_be_sent(text):
    for read in READERS:
        try:
            read(text)
        except BadRequest as error:
            assert json.loads(replies.write_error(str(error)))["Error"]


def test_names_that_all_pass_are_echoed_without_being_encoded_again():
    offer = requests.read_offer(body(BY_NAME))
    assert body(NAMES) in replies.write_filtered(offer, Filtered(offer.names))


@pytest.mark.parametrize(
    "request_",
    [
        {"NodeNames": NAMES, "Pod": POD, "Hint": ["other"]},
        {"Pod": {"NodeNames": ["other"], **POD}, "NodeNames": NAMES},
        {"Pod": POD, "nodenames": NAMES, 'not "NodeNames': ["other"]},
    ],
)
def test_other_list_at_the_end_or_under_a_like_key_is_not_taken_for_the_offer(request_):
    assert requests.read_offer(body(request_)).names == NAMES
