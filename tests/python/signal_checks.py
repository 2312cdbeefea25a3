"""What the tests of fftd.signal's functions share."""

import warnings

import numpy as np
import scipy.signal

import fftd
import fftd.signal


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def draw_signal(rng, shape, dtypes=("f4", "f4", "f8", ">f8", "c8", "c16", "i2", "u1", "i8")):
    dtype = np.dtype(pick(rng, dtypes))
    values = rng.uniform(1, 100, shape)
    values = values + 1j * rng.uniform(-100, 100, shape) if dtype.kind == "c" else values
    return values.astype(dtype, order=pick(rng, "CF"))


def draw_shape(rng, length):
    """With one axis of that length, which is given too."""
    shape = list(rng.integers(1, 4, rng.integers(1, 4)))
    axis = int(rng.integers(-len(shape), len(shape)))
    shape[axis] = length
    return shape, axis


def jobs_done():
    return fftd.status()["jobs"]["completed"]


def assert_like_scipy(name, *arguments, on_device=(), epsilons=200, **keys):
    """In shape, type, values and warnings of NOLA. `on_device` has places of arguments."""
    print(name, [(a.dtype, a.shape) if isinstance(a, np.ndarray) else a for a in arguments], keys)
    placed = [fftd.to_device(a) if i in on_device else a for i, a in enumerate(arguments)]
    results, complaints = [], []
    for module, given in ((fftd.signal, placed), (scipy.signal, arguments)):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = getattr(module, name)(*given, **keys)
        results.append(result if isinstance(result, tuple) else (result,))
        complaints.append(any("NOLA" in str(each.message) for each in caught))
    assert complaints[0] == complaints[1]
    assert isinstance(results[0][-1], fftd.DeviceArray) == bool(on_device and results[0][-1].size)
    # SciPy may work in single precision where any argument has it.
    is_single = any(getattr(a, "dtype", np.dtype(float)).char in "fFhB" for a in arguments)
    for ours, theirs in zip(*results, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        eps = np.finfo("f4" if is_single else "f8").eps
        tolerance = epsilons * eps * abs(theirs).max(initial=0)
        np.testing.assert_allclose(np.asarray(ours), theirs, rtol=0, atol=tolerance)
