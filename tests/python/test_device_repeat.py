"""Recorded loops, against the same Python loops on NumPy arrays."""

import collections

import numpy as np
import pytest
import scipy.fft
from device_checks import assert_same, jobs_in, noise
from test_waiting import ctrl_c

import fftd
import fftd.fft

pytestmark = pytest.mark.usefixtures("served")
RAMP = np.arange(16.0)


def fft(x):
    return (fftd.fft if isinstance(x, fftd.DeviceArray) else scipy.fft).fft(x, norm="ortho")


def in_place(a, b):
    a += b
    b[1:] = b[:-1]
    return a, b


def with_constants(a, b):
    total = np.zeros_like(a)
    total += fft(a * RAMP / 16)
    fresh = fftd.zeros(16) if isinstance(a, fftd.DeviceArray) else np.zeros(16)
    fresh[::2] += 1
    return fft(total * fresh + RAMP[::-1]), fft(fft(b) + total)


STEPS = {
    "swap": lambda a, b: (b, a),
    "fibonacci": lambda a, b: (b, a + b),
    "unchanged": lambda a, b: (a, b),
    "twice": lambda a, b: (fft(a + b),) * 2,
    "views": lambda a, b: (b[::-1], a[::-1]),
    "crossed": lambda a, b: (fft(b) / np.linalg.norm(a), fft(a)),
    "in place": in_place,
    "constants": with_constants,
}


@pytest.mark.parametrize("name", STEPS)
def test_it_is_the_plain_loop(rng, name):
    hosts = noise(rng, (2, 16), complex)
    start = tuple(map(fftd.to_device, hosts))
    wanted = hosts
    for count in range(5):
        found = fftd.repeat(lambda state: STEPS[name](*state), start, count)
        assert_same(np.stack(found), wanted)
        wanted = np.stack(STEPS[name](*wanted.copy()))
    assert_same(np.stack(start), hosts)


def test_the_last_job_writes_the_state_itself(calls):
    x = fftd.to_device(RAMP + 0j)
    result = fftd.repeat(lambda state: fftd.fft.fft(state / 4), x, 1000)
    assert jobs_in(calls) == ["a", "(a/b)", "transform"]
    np.testing.assert_allclose(np.asarray(result), RAMP, atol=1e-9)


def test_other_arrays_can_be_written_and_earlier_values_stay():
    total = fftd.zeros(16)
    before, scale = total + 1, fftd.to_device(RAMP) * 2

    def step(x):
        total[...] += x * scale
        return x + before

    assert_same(fftd.repeat(step, fftd.zeros(16), 4), np.full(16, 4.0))
    assert_same(total, 12 * RAMP)
    assert_same(before, np.ones(16))


def test_nested_loops_and_named_state():
    State = collections.namedtuple("State", "x count")

    def step(state):
        return State(fftd.repeat(lambda x: x + state.count, state.x, 3), state.count + 1)

    result = fftd.repeat(step, State(fftd.zeros(2), fftd.zeros(())), 4)
    assert (float(result.x[0]), float(result.count)) == (18, 4)


@pytest.mark.backends("cpu")
def test_bad_steps_are_named_and_leave_no_wrong_values():
    x, kept = fftd.to_device(RAMP), []

    def fetching(state):
        kept.append(state.sum() + 1)
        return state * float(kept[0])

    def long(state):
        for at in range(200):
            state[at % 16] = at
        return state

    for step, message in [
        (fetching, "cannot fetch"),
        (long, "over 128 jobs"),
        (lambda state: state[1:], "must give the same"),
        (lambda state: state * 1j, "must give the same"),
    ]:
        with pytest.raises(fftd.InvalidError, match=message):
            fftd.repeat(step, x, 2)
    with pytest.raises(TypeError, match="result of step"):
        fftd.repeat(lambda state: None, x, 2)
    with pytest.raises(TypeError, match="state must be"):
        fftd.repeat(abs, RAMP, 2)
    with pytest.raises(fftd.InvalidError, match="count"):
        fftd.repeat(abs, x, -1)
    with pytest.raises(fftd.InvalidError, match="that failed"):
        float(kept[0])
    assert_same(fftd.repeat(lambda state: state + 1, x, 2), RAMP + 2)


def test_ctrl_c_cancels_it():
    x, total = fftd.to_device(RAMP), fftd.zeros(16)

    def step(state):
        total[...] += 1
        return state + np.roll(state, 1).sum() * 0

    fftd.repeat(step, x, 1)
    with ctrl_c():
        fftd.repeat(step, x, 10**12)
    with pytest.raises(fftd.Error) as caught:
        np.asarray(total)
    assert caught.value.code == "cancelled"
    # The cancelled job has left its temporaries failed, and they are spare now.
    assert_same(np.roll(x, 1) + np.roll(x, 2), np.roll(RAMP, 1) + np.roll(RAMP, 2))
