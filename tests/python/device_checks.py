"""What the tests of device arrays share."""

import numpy as np
from numpy.testing import assert_allclose

import fftd


def noise(rng, shape, dtype):
    """Away from 0, unless it is bool."""
    kind = np.dtype(dtype).kind
    if kind in "biu":
        return rng.integers(kind != "b", 2 if kind == "b" else 9, shape).astype(dtype)
    real, imag = rng.uniform(0.5, 2, (2, *shape)) * rng.choice([-1, 1], (2, *shape))
    return np.asarray(real + 1j * imag if kind == "c" else real).astype(dtype)


def assert_same(found, wanted, note=""):
    """In shape and type, and in values to their precision."""
    wanted = np.asarray(wanted)
    assert isinstance(found, fftd.DeviceArray), note
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype), note
    fetched = np.asarray(found)
    assert (fetched.shape, fetched.dtype) == (wanted.shape, wanted.dtype), note
    if wanted.dtype.kind in "biu":
        assert np.array_equal(fetched, wanted), note
        return
    tolerance = 30 * np.finfo(wanted.dtype).eps
    size = abs(wanted[np.isfinite(wanted)]).max(initial=0)
    assert_allclose(fetched, wanted, rtol=tolerance, atol=tolerance * size, err_msg=note)


def jobs_in(calls):
    return [call for call in calls if call not in ("create", "upload", "fetch")]
