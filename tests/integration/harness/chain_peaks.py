"""Checks the records of `peak` and `peaks`. Rounding may break a tie either way."""

import numpy as np

from harness import chain_reference as chain

VALUE, REAL, IMAGINARY, TEMPLATE, FOUND, INDEX = range(6)


def wraps(spec, position, size):
    """Whether the ends of this transformed axis are neighbours."""
    if chain.is_linear(spec) or spec["transform"] in chain.REAL_TO_REAL:
        return False
    is_half = spec["transform"] == "rfft" and position + 1 == len(chain.axes_of(spec))
    return size == chain.lengths_of(spec)[position] and not is_half


def neighbours(spec, values):
    """For each transformed axis, the values before and after. Those axes must be the last."""
    count = len(chain.axes_of(spec))
    for position, axis in enumerate(range(-count, 0)):
        for shift, end in ((1, 0), (-1, -1)):
            beside = np.roll(values, shift, axis)
            if not wraps(spec, position, values.shape[axis]):
                beside[chain.along(axis, end)] = np.nan
            yield beside


def whole_numbers(spec, numbers, sizes):
    assert ((numbers == numbers.round()) & (numbers >= 0) & (numbers < sizes)).all(), spec
    return numbers.astype(int).T


def check_peak(spec, records, values, slack):
    """Takes [list][transformed axes]. Any index will do whose value is as good as the greatest."""
    count = len(chain.axes_of(spec))
    slack = slack.reshape(len(records), -1).max(1)
    index = whole_numbers(spec, records[:, 1 : 1 + count], values.shape[1:])
    place = (np.arange(len(records)), *index)
    chain.assert_within(spec, records[:, 0], values.reshape(len(records), -1).max(1), slack)
    chain.assert_within(spec, records[:, 0], values[place], slack)
    for i, beside in enumerate(neighbours(spec, values)):
        chain.assert_within(spec, records[:, 1 + count + i], beside[place], slack)


def maxima(spec, values, margin):
    """Where a value beats the threshold and its neighbours by the margin, which may be negative."""
    threshold = spec.get("threshold", 0)
    is_peak = values - margin >= (10 ** (threshold / 10) if spec.get("form") == "db" else threshold)
    for beside in neighbours(spec, values + margin):
        is_peak &= ~(values - margin < beside)
    return is_peak


def check_peaks(spec, records, values, slack, plain, plain_slack, templates):
    """Takes [list][template][transformed axes]. `plain` is what `form` was taken of."""
    margin = 3 * slack + np.finfo(float).tiny
    certain, possible = maxima(spec, values, margin), maxima(spec, values, -margin)
    lists, within = len(records), tuple(range(1, values.ndim))
    found = records[:, 0, FOUND]
    assert (records[:, :, FOUND] == found[:, None]).all(), spec
    least, most = certain.sum(within), possible.sum(within)
    assert ((least <= found) & (found <= most)).all(), (spec, least, found, most)

    is_used = np.arange(spec["peaks"]) < found[:, None]
    assert np.isnan(np.delete(records[~is_used], FOUND, 1)).all(), (spec, "an unused record")
    assert not (records[:, 1:, VALUE] > records[:, :-1, VALUE]).any(), (spec, "out of order")
    used, owner = records[is_used], np.nonzero(is_used)[0]
    member = used[:, [TEMPLATE]] - templates.reshape(lists, -1)[owner, :1]
    index = whole_numbers(spec, np.hstack([member, used[:, INDEX:]]), values.shape[1:])
    place = (owner, *index)
    assert possible[place].all(), (spec, "no peak", used[~possible[place]][:3])
    assert len(set(zip(*place, strict=True))) == len(used), (spec, "a peak is listed twice")
    chain.assert_within(spec, used[:, VALUE], values[place], slack[place])
    for column, part in ((REAL, plain.real), (IMAGINARY, plain.imag)):
        unformed = spec | {"form": "plain"}
        chain.assert_within(unformed, used[:, column], part[place], plain_slack[place])

    weakest = np.full(lists, np.inf)
    np.minimum.at(weakest, owner, (values + margin)[place])
    certain[place] = False
    best_left = np.where(certain, values - margin, -np.inf).max(within)
    bar = np.where(found > spec["peaks"], weakest, -np.inf)
    assert (best_left <= bar).all(), (spec, "a peak is missing")
