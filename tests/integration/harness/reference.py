"""The right answers: scipy.fft, in higher precision than the job's."""

import numpy as np
import scipy.fft

DTYPES = {
    "f32": np.dtype("<f4"),
    "f64": np.dtype("<f8"),
    "cf32": np.dtype("<c8"),
    "cf64": np.dtype("<c16"),
}
TRANSFORMS = ("fft", "ifft", "rfft", "irfft")
NORMS = ("backward", "ortho", "forward")
TOLERANCE = {32: 2e-6, 64: 1e-14}
WIDER = {"f32": np.float64, "f64": np.longdouble, "cf32": np.complex128, "cf64": np.clongdouble}


def make_spec(transform, dtype, shape, **keys):
    return {"transform": transform, "dtype": dtype, "shape": list(shape), **keys}


def rows_spec(transform, bits, rows, length):
    """A batch of transforms of `length` points each, from the natural type of input."""
    dtype = f"f{bits}" if transform == "rfft" else f"cf{bits}"
    if transform == "irfft":
        return make_spec(transform, dtype, [rows, length // 2 + 1], lengths=[length])
    return make_spec(transform, dtype, [rows, length])


def precision(spec):
    return int(spec["dtype"][-2:])


def axes_of(spec):
    return spec.get("axes", [-1])


def random_samples(rng, spec):
    dtype = DTYPES[spec["dtype"]]
    part = np.finfo(dtype).dtype
    parts = rng.random(int(np.prod(spec["shape"])) * dtype.itemsize // part.itemsize, part)
    parts -= 0.5
    return parts.view(dtype).reshape(spec["shape"])


def result_dtype(spec):
    kind = "f" if spec["transform"] == "irfft" else "cf"
    return DTYPES[f"{kind}{precision(spec)}"]


def expected(spec, samples):
    transform = getattr(scipy.fft, spec["transform"] + "n")
    wide = samples.astype(WIDER[spec["dtype"]])
    return transform(wide, spec.get("lengths"), axes_of(spec), spec.get("norm"), overwrite_x=True)


def row_errors(result, wanted, axes=(-1,)):
    """Each transform's L2 error, relative to its own norm. A row that should be 0 must be 0."""

    def norms(values):
        return np.sqrt((values.real**2 + values.imag**2).sum(axis=tuple(axes)))

    with np.errstate(all="ignore"):
        distance = norms(result - wanted)
        return np.where(distance == 0, 0, distance / norms(wanted))


def assert_close(spec, result, wanted):
    """Judges every row, and returns the worst error."""
    assert result.dtype == result_dtype(spec), spec
    assert result.shape == wanted.shape, spec
    errors = row_errors(result, wanted, axes_of(spec))
    wrong = np.flatnonzero(~(errors < TOLERANCE[precision(spec)]))
    assert not wrong.size, (
        f"{spec}: {wrong.size} of {errors.size} rows are wrong, "
        f"first {wrong[:5]} with errors {errors.flat[wrong[:5]]}"
    )
    return float(errors.max(initial=0))
