"""The right answers for the steps after the transform, from `cross` to `average`."""

import numpy as np
import scipy.fft

from harness import chain_reference as chain


def cross_pairs(spec, values, slack):
    axis = chain.channel_axis_of(spec)
    (left, left_slack), (right, right_slack) = (
        (values.take(indices, axis).astype(complex), slack.take(indices, axis))
        for indices in np.triu_indices(values.shape[axis])
    )
    return left * right.conj(), abs(left) * right_slack + (abs(right) + right_slack) * left_slack


def reduce_rows(values, group, *functions):
    rows = np.split(values, range(group, values.shape[1], group) if group else [], 1)
    return np.stack([np.stack([each(row, 1) for row in rows], 1) for each in functions], 1)


def average_neighbours(values, axis, count):
    line = np.moveaxis(values, axis, -1)
    groups = line.shape[-1] // count
    means = line[..., : groups * count].reshape(*line.shape[:-1], groups, count).mean(-1)
    return np.moveaxis(means, -1, axis)


def store(spec, values, slack):
    """Gives [template][mean or maximum][row], and stops short of dB and the peaks."""
    axes, form = chain.axes_of(spec), spec.get("form", "plain")
    if spec.get("cross"):
        values, slack = cross_pairs(spec, values, slack)
    if form != "plain":
        values = abs(values)
    if form in ("power", "db"):
        values, slack = values**2, (2 * values + slack) * slack
    if "reduce" in spec:
        functions = [getattr(np, name) for name in spec["reduce"].split("_")]
        values = reduce_rows(values, spec.get("group"), *functions)
        worst = [np.max if each is np.min else each for each in functions]
        slack = reduce_rows(slack, spec.get("group"), *worst)
    else:
        values, slack = values[:, None], slack[:, None]
    both = np.stack([values * spec.get("scale", 1), slack * abs(spec.get("scale", 1))])
    if spec.get("one_sided"):
        both[chain.along(axes[-1], slice(1, (chain.lengths_of(spec)[-1] + 1) // 2))] *= 2
    if spec.get("fftshift"):
        both = scipy.fft.fftshift(both, axes[:-1] if spec["transform"] == "rfft" else axes)
    for i, axis in enumerate(axes):
        first, count = (spec.get(key, [0] * 3)[i] for key in ("first_bin", "bins"))
        both = both[chain.along(axis, slice(first, first + count if count else None))]
    if "average" in spec:
        both = average_neighbours(both, axes[-1], spec["average"])
    return both[0], both[1].real
