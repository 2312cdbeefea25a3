"""Device arrays as the operands of jobs: views, order, failure, repeats and limits."""

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from numpy.testing import assert_allclose, assert_array_equal

from harness import chain_reference as chain
from harness.chain_check import expect
from harness.chain_jobs import SMALL_SLOTS, upload
from harness.chain_reference import draw_arrays
from harness.chain_specs import KINDS, random_chain
from harness.daemon import wait_until
from harness.device_arrays import Device, expression, transform
from harness.jobs import Region, assert_serves, run_checked
from harness.marks import faulty_only
from harness.reference import make_spec, rows_spec
from harness.specs import pick
from harness.wire import frame

FOREVER = 1 << 60
FFT = make_spec("fft", "cf32", [4, 64])


@pytest.fixture
def device(client):
    return Device(client)


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def run_chain(device, rng, spec):
    """Each operand is on the host or in any view, and at least one is not on the host."""
    client, arrays = device.client, draw_arrays(rng, spec)
    samples = chain.draw(rng, spec["dtype"], spec["shape"])
    wanted = expect(spec, samples, **arrays)
    sides = {"input": samples, "output": np.zeros(wanted.shape, wanted.dtype), **arrays}
    chosen = pick(rng, (["input"], ["output"], ["input", "output"]))
    chosen += ["filter"] if "filter" in arrays and rng.random() < 0.7 else []
    views = {key: device.scattered(rng, sides[key].dtype, sides[key].shape) for key in chosen}
    keys = upload(client, **{key: array for key, array in arrays.items() if key not in views})
    keys |= {f"device_{key}": device.write(view, sides[key]).keys for key, view in views.items()}
    if {"input", "output"} <= views.keys() and rng.random() < 0.5:
        reply = device.call({"spec": spec, **keys})
    else:
        inline = b"" if "input" in views else samples.tobytes()
        reply = client.wait(device.submit("run", inline, spec=spec, **keys))
    assert reply.code is None, (spec, reply)
    if "output" in views:
        wanted.check(device.read(views["output"]))
        device.assert_rest_intact(views["output"])
    else:
        wanted.check(reply.array().view(wanted.dtype))
    if "input" in views:
        assert device.read(views["input"]).tobytes() == samples.tobytes()
    device.free(*views.values())


@pytest.mark.parametrize("flags", [(), SMALL_SLOTS], ids=["whole", "cut"])
@pytest.mark.parametrize("kind", KINDS)
def test_any_job_on_any_views(shared_daemon, backend, rng, kind, flags):
    device = Device(shared_daemon(*flags).connect())
    for _ in range(6 if backend == "cuda" else 30):
        run_chain(device, rng, random_chain(rng, kind, pick(rng, (0, 20_000)), may_pack=False))


@pytest.mark.quick
def test_a_transform_in_place(device, rng):
    samples = chain.draw(rng, "cf32", [4, 64]).view(np.complex64)
    for view in (
        device.create(np.complex64, [4, 64]),
        device.create(np.complex64, [4, 128])[:, ::2],
    ):
        device.steps(transform(FFT, device.write(view, samples), view))
        assert_allclose(device.read(view), scipy.fft.fft(samples), atol=1e-4)


@pytest.mark.quick
def test_a_filter_is_transformed_again_only_when_it_changes(device):
    spec = make_spec("convolve", "f32", [64], filter_shape=[4])
    signal, taps = device.upload(ramp(64)), device.upload(ramp(8))
    output = device.create(np.float32, [67])

    def uploads_for(view):
        before = device.client.status()["devices"][0]["arrays"]["uploads"]
        device.steps(transform(spec, signal, output, view), repeats=3)
        assert_allclose(device.read(output), np.convolve(signal.model, view.model), atol=1e-3)
        return device.client.status()["devices"][0]["arrays"]["uploads"] - before

    assert [uploads_for(view) for view in (taps[:4], taps[:4], taps[4:], taps[::-2])] == [
        1,
        0,
        1,
        1,
    ]
    assert uploads_for(device.write(taps, -ramp(8))[::-2]) == 1
    device.steps(
        expression("a / 2", taps, taps), transform(spec, signal, output, taps[:4]), repeats=3
    )
    assert_allclose(device.read(output), np.convolve(signal.model, taps.model[:4] / 8), atol=1e-3)


def test_a_new_array_holds_nothing_of_an_old_one(daemon, rng):
    for size in (1, 3000, 1 << 20):
        first, second = Device(daemon.connect()), Device(daemon.connect())
        secret = first.upload(np.full(size, 7, np.float32))
        assert first.read(secret).all()
        first.free(secret)
        assert not second.read(second.create(np.float32, [size])).any()


def test_arrays_belong_to_their_connection(daemon):
    view = Device(daemon.connect()).create(np.float32, [4])
    Device(daemon.connect()).try_read(view).refused("invalid", "no device array")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"shape": [13]}, "outside its array of 12"),
        ({"shape": [4], "offset": 9}, "outside"),
        ({"shape": [4], "offset": 2, "strides": [-1]}, "outside"),
        ({"shape": [3, 3], "strides": [-(1 << 63), (1 << 63) - 1]}, "outside"),
        ({"shape": [1], "offset": (1 << 64) - 1}, "outside"),
        ({"shape": [2, 2], "strides": [1]}, "strides: has 1 entries"),
        ({"offset": 1}, "shape: missing"),
        ({"real": 1}, "unknown key"),
    ],
)
def test_bad_views(device, keys, words):
    view = device.create(np.float32, [3, 4])
    view.keys |= keys
    device.try_read(view).refused("invalid", "device_input", words)


def test_operands_that_do_not_suit(device):
    right, wide = device.create(np.complex64, [4, 64]), device.create(np.complex64, [5, 64])
    for step, words in [
        (transform(FFT, wide, right), "device_input: is cf32 5x64, and the spec needs cf32 4x64"),
        (transform(FFT | {"form": "power"}, right, wide[1:]), "needs f32 4x64"),
        (transform(FFT, wide[1:], wide[:4]), "partly overlaps"),
        (transform(FFT, right, right, wide), "device_filter: the spec takes none"),
        ({"spec": FFT, "device_output": right.keys}, "device_input: missing"),
    ]:
        device.call(step).refused("invalid", words)
    client, both = device.client, {"device_input": right.keys, "device_output": right.keys}
    client.wait(device.submit("copy", **both)).refused("invalid", "one of the two")
    client.call("run", spec=FFT, **both).refused("invalid", "sequence: missing")
    client.call("steps", steps=[], sequence=0).refused("invalid", "the next job")
    device.call(*[transform(FFT, right, right)] * 129).refused("invalid", "up to 128")


def test_packed_samples_and_packets_come_from_the_host(device):
    client, array = device.client, device.create(np.complex64, [4, 64])
    client.call("device_array", handle=99, dtype="ci4", shape=[8]).refused("invalid", "packed")
    scaling = expression("a", array) | {"operands": [{"real": 1.0, "dtype": "u2"}]}
    device.call(scaling).refused("invalid", "operands", "packed")
    in_packets = FFT | {"packet": 512, "header": 8}
    device.call(transform(in_packets, array, array)).refused("invalid", "device_input", "packet")
    packet = bytes(8) + np.eye(1, 64, dtype=np.complex64).tobytes()
    device.submit("run", 4 * packet, spec=in_packets, device_output=array.keys)
    assert_allclose(device.read(array), 1, atol=1e-6)


def test_jobs_wait_for_an_earlier_one_that_is_still_sending(device):
    client, view = device.client, device.create(np.float32, [4])
    write = device.submit("copy", bytes(8), device_output=view.keys, more=True)
    device.steps(expression("a + 1", view, view))
    read = device.submit("copy", device_input=view.keys)
    client.status()
    assert not client.has_reply(read)
    client.send(frame({"id": write}, np.float32([5, 6]).tobytes()))
    assert client.wait(read).array().tolist() == [1, 1, 6, 7]


def test_large_copies_from_and_to_shared_memory(device, rng):
    samples = chain.draw(rng, "f32", [3000, 3000])
    shared, view = Region(device.client, samples.dtype, samples.shape, 4), device.upload(samples)
    device.client.wait(
        device.submit("copy", device_input=view.transposed([1, 0]).keys, output=shared.keys)
    ).ok()
    assert_array_equal(shared.array, samples.T)
    device.submit("copy", input=shared.keys, device_output=view[::-1].keys)
    assert_array_equal(device.read(view), samples.T[::-1])


def test_a_job_cannot_pass_one_that_was_busy(shared_daemon):
    device = Device(shared_daemon("--max-jobs", "2").connect())
    client, view = device.client, device.create(np.float32, [1])
    endless = device.steps(expression("1", device.create(np.float32, [1])), repeats=FOREVER)
    first = device.steps(expression("3", view))
    device.call(expression("a * 2", view, view)).refused("busy", "max_jobs")
    client.call("cancel", job=endless).ok()
    client.wait(first).ok()
    device.call(expression("a + 1", view, view)).refused("busy", "sequence", "2")
    device.numbers = iter(range(2, 9))
    device.steps(expression("a * 2", view, view))
    assert device.read(view) == 6


@pytest.mark.parametrize("flaw", [{"expression": "a +"}, {"colour": 1}, {"reduce": "median"}])
def test_a_refusal_fails_what_depends_on_it_and_nothing_else(device, flaw):
    a, b, c, apart = (device.upload(ramp(4)) for _ in range(4))
    busy = device.steps(expression("a", c, apart), repeats=2000)
    earlier = device.submit("copy", device_input=a.keys)
    cause = device.call(expression("a", a, a) | flaw).refused("invalid")["error"]["message"]
    device.steps(expression("a", b, a))
    device.steps(expression("a", c[:2], b[:2]))
    device.client.wait(busy).ok()
    assert_array_equal(device.client.wait(earlier).array(), ramp(4))
    assert_array_equal(device.read(apart), ramp(4))
    for view in (a, b, c[3:]):
        message = device.try_read(view).refused("invalid")["error"]["message"]
        assert message == f"it depends on a job that failed: {cause}"
    device.call(expression("5", a[1:])).ok()
    device.try_read(a[1:]).refused("invalid", cause)
    device.steps(expression("5", a[::-1]), expression("a + 1", b, a))
    assert device.read(b).tolist() == [6] * 4


@faulty_only
def test_a_failure_on_the_device_is_passed_on(start_daemon):
    device = Device(start_daemon(faulty={"error_length": 64}).connect())
    a, b, c = (device.create(np.complex64, [4, 64]) for _ in range(3))
    failed = device.steps(transform(FFT, a, b))
    endless = device.steps(expression("a + b", c, b, c), repeats=FOREVER)
    device.try_read(c).refused("failed", "depends on", "failed on command")
    device.client.wait(failed).refused("failed")
    device.client.wait(endless).refused("failed", "depends on")
    assert not device.read(a).any()


@pytest.mark.quick
def test_repeats(device, rng):
    """Richardson-Lucy, and a count of the iterations."""
    image = rng.random((32, 32), np.float32) + 1
    bell = np.float32(np.outer([1, 2, 1], [1, 2, 1]) / 16)
    spec = make_spec("convolve", "f32", [32, 32], axes=[0, 1], filter_shape=[3, 3], mode="same")
    given, estimate, psf = map(device.upload, (image, image, bell))
    blurred, ratio, count = (
        device.create(np.float32, shape) for shape in ([32, 32], [32, 32], [1])
    )
    device.steps(
        transform(spec, estimate, blurred, psf),
        expression("a / b", ratio, given, blurred),
        transform(spec, ratio, blurred, psf),
        expression("a * b", estimate, estimate, blurred),
        expression("a + 1", count, count),
        repeats=15,
    )
    device.free(blurred, ratio, psf)
    wanted = image.astype(float)
    for _ in range(15):
        wanted *= scipy.signal.convolve(
            image / scipy.signal.convolve(wanted, bell, "same"), bell, "same"
        )
    assert_allclose(device.read(estimate), wanted, 1e-4)
    assert device.read(count) == 15


def test_an_endless_loop_takes_turns_and_can_be_cancelled(daemon, device, rng):
    view = device.create(np.complex64, [4, 64])
    endless = device.steps(transform(FFT, view, view), repeats=FOREVER)
    other = Device(daemon.connect())
    run_checked(other.client, rng, rows_spec("fft", 32, 1024, 256))
    assert_array_equal(other.read(other.upload(ramp(9))), ramp(9))
    assert_serves(device.client, rng)
    assert device.client.call("cancel", job=endless)["found"]
    device.client.wait(endless).refused("cancelled")
    device.try_read(view).refused("cancelled", "depends on")


def test_a_client_that_leaves_takes_its_work_along(daemon, client):
    """The sum has 2^40 terms."""
    device = Device(daemon.connect())
    row, column, total = (device.create("f4", shape) for shape in ([1 << 20], [1 << 20, 1], [1]))
    device.steps(expression("a * b", total, row, column, reduce="sum"))
    device.steps(expression("a + 1", total, total), repeats=FOREVER)
    assert device.client.status()["usage"]["device_bytes"] == (8 << 20) + 512
    device.client.close()
    wait_until(lambda: client.status()["usage"]["device_bytes"], 0)


@pytest.mark.parametrize("key", ["max_device_bytes", "max_device_bytes_per_user"])
def test_quotas(shared_daemon, key):
    limits = {"max_device_bytes": "8M", "max_device_bytes_per_user": "8M", key: "2M"}
    flags = [
        word for name, size in limits.items() for word in ("--" + name.replace("_", "-"), size)
    ]
    device = Device(shared_daemon(*flags).connect())
    first, _ = (device.create(np.uint8, [1 << 20]) for _ in range(2))
    device.try_create(np.uint8, [1])[0].refused("limit", key + " is")
    device.try_create(np.uint8, [3 << 20])[0].refused("too_large", key + " is")
    device.free(first)
    device.create(np.uint8, [1 << 20])


def test_arrays_leave_half_of_the_budget_to_jobs(shared_daemon, rng):
    daemon = shared_daemon("--memory-budget", "64M", "--max-device-bytes", "1G")
    device = Device(daemon.connect())
    for size in (1 << 20, 3 << 20):
        held = []
        while (made := device.try_create(np.uint8, [size]))[0].code is None:
            held.append(device.write(made[1], len(held)))
        made[0].refused("limit", "memory_budget")
        assert 28 << 20 <= len(held) * size <= 32 << 20
        run_checked(daemon.connect(), rng, rows_spec("fft", 32, 16, 1 << 18))
        assert device.client.status()["devices"][0]["memory"]["used"] <= 64 << 20
        assert all((device.read(view) == i).all() for i, view in enumerate(held))
        device.free(*held)


def test_the_default_quotas_follow_the_budget(shared_daemon):
    status = shared_daemon("--memory-budget", "64M").status()
    assert status["limits"]["device_bytes"] == 31 << 20
    assert status["user_limits"]["device_bytes"] == 31 << 19


@faulty_only
def test_clients_spread_over_devices_and_each_stays_on_one(start_daemon):
    daemon = start_daemon(faulty={"devices": 2})
    devices = [Device(daemon.connect()) for _ in range(2)]
    views = [device.create(np.float32, [8]) for device in devices]
    before = [each["chunks"] for each in daemon.status()["devices"]]
    for device, view, count in zip(devices, views, (10, 100), strict=True):
        device.steps(expression("a + 1", view, view), repeats=count)
        assert (device.read(view) == count).all()
    after = [each["chunks"] for each in daemon.status()["devices"]]
    assert np.subtract(after, before).tolist() == [11, 101]
