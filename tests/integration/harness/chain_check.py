"""Compares a result of the signal chain with the reference."""

import numpy as np

from harness import chain_reference as chain
from harness.reference import DTYPES


def leading_dims(spec):
    """How many of the input's dimensions stay ahead of those that the chain adds."""
    return 0 if chain.reduces_rows(spec) else len(spec["shape"]) + min(chain.axes_of(spec))


def time_dim(spec):
    """The dimension of the result that grows with the signal."""
    return leading_dims(spec) + chain.has_bank(spec) + (spec.get("reduce") == "mean_max")


def arrange(spec, array):
    """From the reference's order of dimensions to the daemon's."""
    has_rows = spec.get("group") if "reduce" in spec else "frame" in spec
    present = [chain.has_bank(spec), spec.get("reduce") == "mean_max", has_rows]
    if chain.reduces_rows(spec):
        present.append(False)
    array = array.squeeze(tuple(i for i, is_there in enumerate(present) if not is_there))
    added = np.arange(sum(map(bool, present)))
    return np.moveaxis(array, added, added + leading_dims(spec))


def assert_within(spec, result, wanted, slack):
    if spec.get("form") == "db":
        result, slack = 10 ** (result.astype(float) / 10), 3 * slack
    wrong = ~((abs(result - wanted) <= slack) | (np.isnan(result) & np.isnan(wanted)))
    assert not wrong.any(), (
        f"{spec}: {wrong.sum()} of {wrong.size} values are wrong, first at "
        f"{np.argwhere(wrong)[:3].tolist()}: {result[wrong][:3]} for {wanted[wrong][:3]}"
    )


class Expected:
    def __init__(self, spec, values, slack):
        self.spec, axes = spec, chain.axes_of(spec)
        self.values, self.slack = (arrange(spec, each) for each in chain.store(spec, values, slack))
        kind = "cf" if np.iscomplexobj(self.values) else "f"
        self.dtype, self.shape = DTYPES[kind + chain.bits_of(spec)], self.values.shape
        if spec.get("peak"):
            self.values, self.slack = (
                np.moveaxis(each, axes, range(-len(axes), 0)) for each in (self.values, self.slack)
            )
            self.dtype = DTYPES["f64"]
            self.shape = (*self.values.shape[: -len(axes)], 1 + 3 * len(axes))

    def check(self, result):
        assert (result.dtype, result.shape) == (self.dtype, self.shape), self.spec
        if self.spec.get("peak"):
            self._check_peaks(result.reshape(-1, self.shape[-1]))
        else:
            assert_within(self.spec, result, self.values, self.slack)

    def _wraps(self, position, size):
        spec, is_last = self.spec, position + 1 == len(chain.axes_of(self.spec))
        if spec["transform"] in chain.FILTERS and spec.get("mode") != "circular":
            return False
        if spec["transform"] in chain.REAL_TO_REAL:
            return False
        is_half = spec["transform"] == "rfft" and is_last
        return size == chain.lengths_of(spec)[position] and not is_half

    def _check_peaks(self, records):
        """Takes any index whose value is as good as the greatest, since rounding breaks ties."""
        count = len(chain.axes_of(self.spec))
        sizes = self.values.shape[-count:]
        values, rows = self.values.reshape(-1, *sizes), np.arange(len(records))
        slack = self.slack.reshape(len(records), -1).max(1)
        index = records[:, 1 : 1 + count].T.astype(int)
        assert (records[:, 1 : 1 + count] == index.T).all(), self.spec
        assert ((index.T >= 0) & (sizes > index.T)).all(), self.spec
        assert_within(self.spec, records[:, 0], values.reshape(len(records), -1).max(1), slack)
        assert_within(self.spec, records[:, 0], values[(rows, *index)], slack)
        for position, size in enumerate(sizes):
            for side, step in enumerate((-1, 1)):
                beside = index.copy()
                beside[position] = (index[position] + step) % size
                exists = (beside[position] == index[position] + step) | self._wraps(position, size)
                wanted = np.where(exists, values[(rows, *beside)], np.nan)
                assert_within(self.spec, records[:, 1 + count + 2 * position + side], wanted, slack)


def expect(spec, samples, **arrays):
    return Expected(spec, *chain.transform(spec, samples, **arrays))


def assert_matches(result, wanted, tolerance=2e-6):
    """For a direct comparison with SciPy: the relative L2 error of the whole."""
    assert result.shape == wanted.shape
    assert np.linalg.norm(result - wanted) < tolerance * np.linalg.norm(wanted)
