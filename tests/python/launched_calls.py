"""Run under the launcher: makes seeded calls of each served function and of the library's own.

Each pair must agree in its result, error and warnings. Prints what became of the calls, as JSON.
"""

import json
import sys
import warnings
from collections import Counter

import numpy as np
import scipy.fft
import scipy.signal

from fftd import _core
from fftd._offload import names
from fftd._offload.work import is_on_cpu

rng = np.random.default_rng(17)
fates = Counter()


def pick(*choices):
    return choices[rng.integers(len(choices))]


def rarely(usual, *odd):
    return pick(*odd) if rng.random() < 0.06 else usual


def draw(shape, dtypes=("f4", "f8", "c8", "c16", "i2", ">f8")):
    dtype = np.dtype(rarely(pick(*dtypes), "f2", "g", "?", "u1", "i8"))
    x = rng.uniform(1, 9, shape) + (1j * rng.normal(size=shape) if dtype.kind == "c" else 0)
    x = x.astype(dtype, order=pick("C", "C", "F"))
    if dtype.kind in "fc" and x.size:
        x.flat[rng.integers(x.size)] = rarely(1, np.nan, np.inf)
    return x


def observe(function, arguments, options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if options.get("method") in ("auto", "direct"):  # which casts its uninitialised output
            warnings.filterwarnings("ignore", "invalid value encountered in cast")
        try:
            result = function(*arguments, **options)
        except Exception as error:
            result = error
    return result, [(each.category, str(each.message), each.filename) for each in caught]


def assert_alike(ours, theirs, is_single):
    assert type(ours) is type(theirs), (ours, theirs)
    if isinstance(theirs, Exception):
        assert str(ours) == str(theirs)
    elif isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair, is_single)
    else:
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        largest = abs(theirs[np.isfinite(theirs)].astype(complex)).max(initial=1e-3)
        tolerance = largest * (2e-5 if is_single else 1e-12)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)


def compare(function, *arguments, **options):
    before = _core.offload_counted(_core.OFFLOAD_FORCED)
    ours, our_warnings = observe(function, arguments, options)
    is_served = _core.offload_counted(_core.OFFLOAD_FORCED) > before
    token = is_on_cpu.set(True)
    theirs, their_warnings = observe(function.__wrapped__, arguments, options)
    is_on_cpu.reset(token)

    arrays = [each for each in (*arguments, *options.values()) if isinstance(each, np.ndarray)]
    try:
        assert our_warnings == their_warnings, (our_warnings, their_warnings)
        assert_alike(ours, theirs, any(each.dtype.char in "efFh?B" for each in arrays))
        if is_served:
            result = ours[-1] if isinstance(ours, tuple) else ours
            owner = result if result.base is None else result.base
            assert result.flags.writeable and type(owner) is np.ndarray and owner.flags.owndata
            if "fft" in function.__name__ and "convolve" not in function.__name__:
                assert result.flags.owndata
                if np.__version__ >= "2":
                    assert result.flags.c_contiguous == theirs.flags.c_contiguous
    except AssertionError:
        print(
            function, [(a.dtype, a.shape) for a in arrays], arguments[2:], options, file=sys.stderr
        )
        raise
    fate = "raised" if isinstance(theirs, Exception) else "warned" if their_warnings else "left"
    fates["served" if is_served else fate] += 1
    fates[f"{function.__module__.split('.')[0]} {function.__name__}"] += is_served


def transform(module, name):
    is_one_axis = name == names.kind_of(name)
    rank = pick(1, 2, 3) if is_one_axis else pick(2, 2, 3, 4)
    takes_complex = names.kind_of(name) in ("fft", "ifft", "irfft", "hfft")
    dtypes = ("f4", "f8", "i2", ">f8", *(("c8", "c16") if takes_complex else ()))
    x = draw(rng.choice([4, 8, 1], rank, p=[0.5, 0.42, 0.08]), rarely(dtypes, ("c16",)))
    options = {"norm": rarely(pick(None, "ortho", "forward"), "odd")}
    if is_one_axis:
        options |= {"n": rarely(pick(None, 4, 8), 0, 4.0, -1), "axis": rarely(pick(0, -1), 5, 0.0)}
    else:
        axes = [int(axis) for axis in rng.permutation(rank)[: pick(2, rank)]]
        s = pick(None, [4] * len(axes))
        options["s"] = rarely(s, [-1] * len(axes), [None] * len(axes), 4, np.array([4, 4]))
        options["axes"] = rarely(axes, None, [0, 0], [], 0)
    if "fft" not in name:
        options["type"] = rarely(pick(1, 2, 3, 4), 5)
    if module is scipy.fft:
        options["workers"] = rarely(pick(None, -1), 0)
    listed = x.tolist() if is_one_axis else x  # SciPy 1.10's irfftn fails on a list
    compare(getattr(module, name), rarely(x, listed, x[:0]), **options)


def spectra(name):
    x = draw(pick((200,), (2, 200), (200, 3), (10,)) if rng.random() < 0.5 else (200,))
    options = {
        "fs": rarely(pick(1, 48e3), 0, -1.0, np.float32(2)),
        "window": rarely(
            pick("hann", ("tukey", 0.5), "cosine", np.hanning(16)),
            *("hann_periodic", "odd", "kaiser", ("chebwin", 20), np.zeros(16), [1.0] * 16, 4.0),
        ),
        "nperseg": rarely(16, None, 0, 16.5),
        "noverlap": rarely(pick(None, 5), 16, -2),
        "nfft": rarely(pick(None, 32), 4),
        "detrend": rarely(pick("constant", "linear", False), None, True, "c", abs),
        "return_onesided": pick(True, False),
        "scaling": rarely("spectrum", "density", "psd"),
        "axis": rarely(int(np.argmax(x.shape)), -1, 4),
    }
    signals = [rarely(x, x.tolist())]
    if name in ("csd", "coherence"):
        y = rng.permuted(x, axis=int(np.argmax(x.shape)))
        signals.append(rarely(y, x, y[:-1], y.astype(complex)))
    if name == "coherence":
        del options["return_onesided"], options["scaling"]
    options |= {
        "welch": {"average": rarely(pick("mean", "median"), "odd")},
        "csd": {"average": rarely(pick("mean", "median"), "odd")},
        "coherence": {},
        "spectrogram": {"mode": rarely(pick("psd", "complex", "magnitude"), "phase", "odd")},
        "stft": {"boundary": pick("zeros", "even", "odd", None), "padded": pick(True, False)},
    }[name]
    compare(getattr(scipy.signal, name), *signals, **options, **rarely({}, {"iq": 1}))


def inverse(name):
    is_one_sided = pick(True, False)
    x = draw((*pick((), (2,)), 9 if is_one_sided else 16, pick(1, 3, 20)))
    options = {
        "fs": rarely(pick(1, 48e3), -1.0),
        "window": rarely(pick("hann", ("tukey", 0.5), np.hamming(16)), "odd", np.zeros(16)),
        "nperseg": rarely(pick(None, 16), 0, 12, 40),
        "noverlap": rarely(pick(None, 12), 16, -2, 0),
        "nfft": rarely(pick(None, 32), 4),
        "input_onesided": is_one_sided,
        "boundary": pick(True, True, False),
        "scaling": rarely(pick("spectrum", "psd"), "odd"),
        "time_axis": rarely(-1, -2, 7),
    }
    compare(getattr(scipy.signal, name), x, **options)


def analytic(name):
    x = draw(pick((16,), (2, 16), (16, 2)), rarely(("f4", "f8", "i2", ">f8"), ("c8",)))
    length, axis = rarely(pick(None, 9, 32), 0, 4.0), rarely(pick(0, -1), 5)
    compare(getattr(scipy.signal, name), x, length, axis)


def resampling(name):
    x = draw(pick((200,), (2, 200), (200, 2)))
    up, down = rarely(pick((3, 2), (1, 2), (4, 2)), (0, 1), (2.0, 1), (2, 2), (1, 900))
    options = {"axis": rarely(int(np.argmax(x.shape)), 4), "cval": rarely(0, 1.5)}
    if name == "upfirdn":
        taps = rarely(draw((21,)), [1.0, 0.5], np.ones((2, 2)))
        mode = rarely("constant", "wrap")
        compare(scipy.signal.upfirdn, taps, x, up, down, mode=mode, **options)
    else:
        window = rarely(pick(("kaiser", 5.0), "hann", draw((21,), ("f4", "f8"))), "odd", 3.0)
        padtype = rarely("constant", "mean", "odd")
        compare(scipy.signal.resample_poly, x, up, down, window=window, padtype=padtype, **options)


def convolution(name):
    shapes = pick(((40,), (9,)), ((9,), (40,)), ((12, 12), (5, 5)), ((3, 40), (1, 9)))
    shapes = pick(shapes, shapes, ((3, 40), (3, 9)))
    shapes = rarely(shapes, ((3, 40), (5, 9)), ((4,), (4, 4)), ((0,), (4,)), ((), ()))
    if name in ("fftconvolve", "oaconvolve"):
        options = {"axes": rarely(pick(None, -1), 0, [], 7)}
    else:
        options = {"method": rarely(pick("fft", "fft", "auto"), "direct", "odd")}
    mode = rarely(pick("full", "same", "valid"), "odd")
    first, second = (np.asarray(draw(shape or (1,))).reshape(shape) for shape in shapes)
    compare(getattr(scipy.signal, name), first, second, mode, **options)


for _ in range(int(sys.argv[1])):
    for name in names.NUMPY_TRANSFORMS:
        transform(np.fft, name)
    for name in names.SCIPY_TRANSFORMS:
        transform(scipy.fft, name)
    for _ in range(4):
        for name in names.SPECTRA:
            (inverse if name == "istft" else spectra)(name)
        for name in names.CONVOLUTIONS:
            convolution(name)
        analytic("hilbert")
        resampling("upfirdn")
        resampling("resample_poly")
print(json.dumps(fates))
