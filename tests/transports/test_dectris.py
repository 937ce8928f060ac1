from contextlib import contextmanager
from queue import Queue
from threading import Event, Thread
from types import SimpleNamespace

import numpy as np
import pytest
import zmq

from sasstream.config.dectris import Dectris
from sasstream.transports.dectris import DectrisStream
from tools.detector import v1_end, v1_image, v1_start

FRAME = np.arange(12, dtype="u2").reshape(3, 4)


@pytest.fixture
def eiger():
    with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
        socket.linger, socket.sndtimeo = 0, 90_000
        socket.bind("tcp://127.0.0.1:*")
        yield socket


@contextmanager
def reading(eiger, **keys):
    heard, stopping = Queue(), Event()
    source = DectrisStream(Dectris(address=eiger.last_endpoint.decode(), **keys))
    sink = SimpleNamespace(send=heard.put, reject=heard.put)
    (thread := Thread(target=source.run, args=(sink, stopping))).start()
    try:
        yield lambda: heard.get(timeout=90)
    finally:
        stopping.set()
        thread.join()


def test_the_sole_reader_takes_a_series_from_the_detector(eiger):
    with reading(eiger, sole_reader=True, instrument="waxs") as heard:
        for parts in (v1_start(3), v1_image(3, 0, FRAME), v1_end(3)):
            eiger.send_multipart(parts)
        batch, end = heard(), heard()
    assert np.array_equal(batch.data, FRAME)
    assert (batch.run, batch.instrument, end.type) == ("series_3", "waxs", "end")


def test_by_default_no_frame_is_taken_from_the_file_writer(eiger):
    with reading(eiger) as heard, eiger.context.socket(zmq.PULL) as writer:
        writer.rcvtimeo = 90_000
        writer.connect(eiger.last_endpoint)
        assert "sole_reader" in str(heard())
        for number in range(50):
            eiger.send_json(number)
        assert [writer.recv_json() for _ in range(50)] == list(range(50))
