"""Specs to and from their text form."""

import json
import re

BARE_KEYS = ("transform", "dtype", "shape")
LIST_KEYS = ("shape", "axes", "lengths", "pad", "levels", "filter_shape", "first_bin", "bins")


def as_text(spec):
    def word(key, value):
        if isinstance(value, list):
            value = ",".join(map(str, value))
        if key in BARE_KEYS:
            return value
        return key if value is True else f"{key}={value}"

    return " ".join(word(*pair) for pair in spec.items())


def numbers(text):
    return [json.loads(each) for each in re.split("[x,]", text)]


def from_text(text):
    def value(key, word):
        if key in LIST_KEYS:
            return numbers(word)
        return json.loads(word) if re.match(r"-?\d", word) else word or True

    words = text.split()
    pairs = [*zip(BARE_KEYS, words, strict=False), *(w.partition("=")[::2] for w in words[3:])]
    return {key: value(key, word) for key, word in pairs}
