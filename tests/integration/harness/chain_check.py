"""Compares a result of the signal chain with the reference."""

import math

import numpy as np

from harness import chain_reference as chain
from harness.chain_peaks import INDEX, check_peak, check_peaks
from harness.chain_store import store
from harness.reference import DTYPES


def leading_dims(spec):
    """How many of the input's dimensions stay ahead of those that the chain adds."""
    return 0 if chain.reduces_rows(spec) else len(spec["shape"]) + min(chain.axes_of(spec))


def template_sizes(spec):
    """Those of the tunings and the bank that the spec has."""
    bank = spec["filter_shape"][:1] if chain.has_bank(spec) else []
    return [spec["tunings"], *bank] if "tunings" in spec else list(bank)


def time_dim(spec):
    """The dimension of the result that grows with the signal."""
    if "overlap_add" in spec:
        return leading_dims(spec) - 1
    has_layers = spec.get("reduce") == "mean_max"
    templates = 0 if spec.get("across_bank") else len(template_sizes(spec))
    return leading_dims(spec) + templates + has_layers


def template_dim(spec):
    return min(leading_dims(spec), spec.get("channel_axis", 0) if spec.get("cross") else 8)


def arrange(spec, array):
    """From the reference's order of dimensions to the daemon's."""
    has_rows = spec.get("group") if "reduce" in spec else "frame" in spec
    present = [True, spec.get("reduce") == "mean_max", has_rows]
    if chain.reduces_rows(spec):
        present.append(False)
    array = array.squeeze(tuple(i for i, is_there in enumerate(present) if not is_there))
    if "overlap_add" in spec:
        array = array.squeeze(chain.axes_of(spec)[0] - 1)
    added = np.arange(1, sum(map(bool, present)))
    array = np.moveaxis(array, added, added + leading_dims(spec))
    templates = np.arange(len(template_sizes(spec)))
    array = array.reshape((*template_sizes(spec), *array.shape[1:]))
    return np.moveaxis(array, templates, templates + template_dim(spec))


def as_lists(spec, array):
    """Gives the lists' own dimensions, then [template][transformed axes]."""
    axes = chain.axes_of(spec)
    merged = len(template_sizes(spec)) if spec.get("across_bank") else 0
    last = [*range(template_dim(spec), template_dim(spec) + merged), *axes]
    array = np.moveaxis(array, last, range(-len(last), 0))
    members = math.prod(array.shape[-len(last) : -len(axes)])
    return array.reshape(*array.shape[: -len(last)], members, *array.shape[-len(axes) :])


class Expected:
    def __init__(self, spec, values, slack):
        self.spec, self.transformed = spec, (values, slack)
        self.stored = store(spec, values, slack)
        self.values, self.slack = (arrange(spec, each) for each in self.stored)
        kind = "cf" if np.iscomplexobj(self.values) else "f"
        self.dtype, self.shape = DTYPES[kind + chain.bits_of(spec)], self.values.shape
        if spec.get("peak") or "peaks" in spec:
            count = len(chain.axes_of(spec))
            record = (spec["peaks"], INDEX + count) if "peaks" in spec else (1 + 3 * count,)
            self.dtype = DTYPES["f64"]
            self.shape = (*as_lists(spec, self.values).shape[: -1 - count], *record)

    def check(self, result):
        spec = self.spec
        assert (result.dtype, result.shape) == (self.dtype, self.shape), spec
        if spec.get("peak"):
            values, slack = (self._lists(each)[:, 0] for each in self.stored)
            check_peak(spec, result.reshape(-1, self.shape[-1]), values, slack)
        elif "peaks" in spec:
            templates = np.indices(self.stored[0].shape)[0]
            lists = map(self._lists, (*self.stored, *self._plain(), templates))
            check_peaks(spec, result.reshape(-1, *self.shape[-2:]), *lists)
        else:
            chain.assert_within(spec, result, self.values, self.slack)

    def _lists(self, stored):
        array = as_lists(self.spec, arrange(self.spec, stored))
        return array.reshape(-1, *array.shape[-1 - len(chain.axes_of(self.spec)) :])

    def _plain(self):
        if "reduce" in self.spec or "average" in self.spec:
            return np.full(self.stored[0].shape, complex(np.nan, np.nan)), self.stored[1]
        unformed = self.spec | {"form": "plain", "scale": 1, "one_sided": False}
        return store(unformed, *self.transformed)


def expect(spec, samples, **arrays):
    return Expected(spec, *chain.transform(spec, samples, **arrays))


def assert_matches(result, wanted, tolerance=2e-6):
    """For a direct comparison with SciPy: the relative L2 error of the whole."""
    assert result.shape == wanted.shape
    assert np.linalg.norm(result - wanted) < tolerance * np.linalg.norm(wanted)
