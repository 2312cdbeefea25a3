"""Chains in their text form: in the configuration, and in the manual."""

import re

from harness import manual, tree
from harness.chain_jobs import roomy_slots, run_chain
from harness.chain_specs import KINDS, random_chain
from harness.chain_text import as_text, from_text, numbers
from harness.reference import make_spec


def plan_flags(specs):
    return [word for spec in specs for word in ("--plan", as_text(spec))]


def test_configured_chains_survive_being_printed(rng, tmp_path):
    def printed(*flags):
        return tree.run(tree.PREFIX / "bin/fftd", "--check-config", "--config", *flags).stdout

    specs = [random_chain(rng, kind) for kind in KINDS * 40]
    text = printed("/dev/null", *plan_flags(specs))
    (tmp_path / "fftd.conf").write_text(text)
    assert printed(tmp_path / "fftd.conf") == text
    lines = [line for line in text.splitlines() if line.startswith("plan = ")]
    for spec, line in zip(specs, lines, strict=True):
        words = {key: value for key, _, value in (word.partition("=") for word in line.split())}
        assert all(float(words[key]) == spec[key] for key in {"gain", "scale", "hop"} & set(spec))
        assert all(key in words for key, value in spec.items() if value is True)


def test_configured_chains_need_no_planning(start_daemon, backend, rng):
    specs = [
        make_spec("fft", "cu8", [50_000], frame=256, window="hann", form="db", reduce="mean"),
        make_spec("rfft", "i16", [5000], frame=32, taps=4, window="own"),
        make_spec("correlate", "f32", [5000], filter_shape=[3, 100], mode="same"),
    ]
    client = start_daemon(*roomy_slots(backend), *plan_flags(specs)).connect()
    before = client.status()["devices"][0]["plan_cache"]["misses"]
    for spec in specs:
        run_chain(client, rng, spec, "shared")
    assert client.status()["devices"][0]["plan_cache"]["misses"] == before


def test_the_specs_in_the_manual_are_valid():
    pages = manual.text("docs/signals.md") + manual.text("docs/recipes.md")
    pattern = r"^(?:.*`)?((?:i?r?fft|i?d[cs]t|convolve|correlate) c?[fiu]\d[^`\n]*)"
    specs = sorted(set(re.findall(pattern, pages, re.M)))
    flags = [word for spec in specs for word in ("--plan", spec)]
    printed = tree.run(tree.PREFIX / "bin/fftd", "--check-config", "--config", "/dev/null", *flags)
    assert printed.stdout.count("plan = ") == len(specs) > 10


def test_the_shapes_in_the_manual_are_right(client):
    page = manual.text("docs/signals.md")
    rows = re.findall(r"^\| `(\w+ \w+ [\dx]+ .*)` \| ([\dx]+) \|$", page, re.M)
    assert rows
    for text, result in rows:
        plan = client.call("plan", handle=client.number(), spec=from_text(text)).ok()
        assert plan["shape"] == numbers(result), text


def test_the_manual_has_a_row_for_each_key_and_no_other():
    sections = {
        "docs/protocol.md": ("## The spec", "## Requests"),
        "docs/signals.md": ("## Before the transform", "## The result's shape"),
    }
    documented = set()
    for page, (start, end) in sections.items():
        section = manual.text(page).partition(start)[2].partition(end)[0]
        for first_cell in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE):
            documented.update(re.findall(r"`(\w+)`", first_cell))
    (lister,) = tree.programs("list_spec_keys")
    assert documented == set(tree.run(lister).stdout.split())
