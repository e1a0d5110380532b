import gevent
from gevent import socket

from extender.server.tasks import pause


def test_call_that_arrives_during_a_long_loop_runs_within_two_pauses():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        call = gevent.spawn(ours.recv, 1)
        pause()
        theirs.send(b"!")
        pause()
        pause()
        assert call.value == b"!"
