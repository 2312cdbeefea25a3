"""Which jobs the operators become, and that putting them off changes no value."""

import functools
import operator

import numpy as np
import pytest
from device_checks import assert_same, jobs_in, noise

import fftd
from fftd import fft

pytestmark = pytest.mark.usefixtures("served")


@pytest.fixture
def host(rng):
    return noise(rng, (4, 16), complex)


@pytest.fixture
def x(served, host):
    return fftd.to_device(host)


def test_operators_and_a_reduction_are_one_job(x, host, calls):
    total = (abs(x * x.conj() + 2) / 3).sum(axis=0)
    assert jobs_in(calls) == ["(abs(((a*conj(a))+b))/c)"]
    assert_same(total, (abs(host * host.conj() + 2) / 3).sum(axis=0))


def test_an_update_in_place_is_one_job_and_needs_no_memory(x, host, calls):
    y = fftd.to_device(host)
    calls.clear()
    x += 2 * y
    x[...] = x * x - 1
    assert calls == ["(a+(b*c))", "((a*a)-b)"]
    assert_same(x, (3 * host) ** 2 - 1)


def test_an_update_by_a_function_of_the_array_is_one_job(x, host, calls):
    x *= np.exp(1j * abs(x))
    assert_same(x, host * np.exp(1j * abs(host)))
    assert len(jobs_in(calls)) == 1


def test_the_factor_of_a_transform_joins_the_next_expression(x, host, calls):
    result = np.asarray(fft.ifft(x) * x)
    assert jobs_in(calls) == ["transform", "((a*b)*c)"]
    np.testing.assert_allclose(result, np.fft.ifft(host) * host)


@pytest.mark.parametrize("nest", [operator.add, lambda a, b: b - a, lambda a, b: -np.conj(a)])
def test_long_expressions_are_split(rng, nest, calls):
    hosts = [noise(rng, (4,), complex) for _ in range(150)]
    arrays = list(map(fftd.to_device, hosts))
    assert_same(functools.reduce(nest, arrays), functools.reduce(nest, hosts))
    assert 2 < len(jobs_in(calls)) < 12


def test_a_value_that_is_used_again_is_not_computed_again(x, host, calls):
    weights = np.exp(x)
    for _ in range(20):
        total = (weights * x).sum()
    assert sum("exp" in job for job in jobs_in(calls)) <= 2
    assert_same(total, (np.exp(host) * host).sum())


def test_doubling_takes_linear_work(x, host, calls):
    for _ in range(60):
        x = (x + x) / 2
    assert_same(x, host)
    assert len("".join(jobs_in(calls))) < 60 * 20


def test_a_loop_reuses_its_memory(x, host, calls):
    total = fftd.zeros(x.shape, complex)
    for _ in range(700):  # which is further than a program may run ahead
        total = total + fft.ifft(fft.fft(x))
    np.testing.assert_allclose(np.asarray(total), 700 * host)
    assert calls.count("create") < 8
    assert calls.count("fetch") == 1


def test_writes_leave_earlier_results_alone(x, host):
    before, copied, element, part, row = x * 2, x.copy(), x[0, 0], x.real, x[1]
    inner = (x.T + 1) * 3
    shifted = x + 1
    x[...] = shifted
    x[1] *= 2
    after = host + 1
    after[1] *= 2
    wanted = [host * 2, host, host[0, 0], after.real, after[1], (host.T + 1) * 3, host + 1]
    for found, each in zip(
        [before, copied, element, part, row, inner, shifted], wanted, strict=True
    ):
        assert_same(found, each)


def test_many_pending_values_all_survive_a_write(x, host):
    history = [x + level for level in range(300)]
    x[...] = 0
    assert_same(sum(history), 300 * host + sum(range(300)))


def test_overlapping_input_and_output(rng):
    host = noise(rng, (16, 16), complex)
    x = fftd.to_device(host)

    def shuffle(each, transform):
        each += each.T
        each[1:] -= each[:-1]
        each /= each[0]
        each[:, 0] = each.sum(axis=0)
        each[::-1] = transform(each)

    shuffle(host, np.fft.fft)
    shuffle(x, fft.fft)
    assert fftd.run(x, "fft", out=x) is x
    assert_same(x, np.fft.fft(host))


def test_a_reduction_acts_as_a_scalar_and_a_view_does_not(x, host):
    first = total = x.real.sum()
    total += 1j
    cell = x[0, 0, ...]
    cell += 1
    assert_same(first, host.real.sum())
    assert_same(total, host.real.sum() + 1j)
    assert complex(x[0, 0]) == host[0, 0] + 1
