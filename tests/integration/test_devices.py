"""Choosing devices, and telling them apart."""

import shutil

import pytest

from harness import tree
from harness.jobs import assert_serves
from harness.marks import faulty_only

THREE = {"devices": 3}


def indices(daemon):
    return [device["index"] for device in daemon.status()["devices"]]


@pytest.mark.backends("faulty", "cuda")
def test_a_device_is_named_by_what_the_status_and_the_log_show(start_daemon, rng):
    first = start_daemon(faulty=THREE)
    device = first.status()["devices"][-1]
    shown = tree.run(tree.PREFIX / "bin/fftctl", "status", env=first.client_env).stdout
    for key in ("bus_id", "uuid"):
        assert device[key] in first.log()
        assert device[key] in shown
    for name in (device["bus_id"], device["bus_id"][4:].lower(), device["uuid"]):
        daemon = start_daemon("--devices", name, faulty=THREE)
        assert indices(daemon) == [device["index"]]
        assert_serves(daemon.connect(), rng)


@pytest.mark.backends("cuda")
def test_the_names_are_those_of_nvidia_smi(daemon):
    if not shutil.which("nvidia-smi"):
        pytest.skip("nvidia-smi is not on PATH")
    listed = tree.run("nvidia-smi", "--query-gpu=pci.bus_id,uuid", "--format=csv").stdout
    for device in daemon.status()["devices"]:
        assert f"{device['bus_id']}, {device['uuid']}" in listed


@faulty_only
def test_a_name_that_no_device_has(start_daemon):
    daemon = start_daemon("--devices", "0,0000:01:00.0", faulty=THREE, ready=False)
    assert daemon.wait_exit() > 0
    assert "00000000:01:00.0" in daemon.log()


@faulty_only
@pytest.mark.parametrize("fault", ["closed_devices", "wrong_devices"])
def test_all_leaves_out_an_unusable_device_but_a_list_does_not(start_daemon, rng, fault):
    daemon = start_daemon(faulty=THREE | {fault: 0b010})
    assert indices(daemon) == [0, 2]
    assert "a device is left out" in daemon.log()
    assert_serves(daemon.connect(), rng)
    for flags, bits in (("--devices", "0,1"), 0b010), ((), 0b111):
        assert start_daemon(*flags, faulty=THREE | {fault: bits}, ready=False).wait_exit() > 0
