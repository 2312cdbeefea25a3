"""libfftd when each of its allocations fails in turn. tests/faulty/starved_*.c make the checks."""

import pytest

from harness import injection, remote, tree

SCENES = ("connect", "calls", "jobs", "stream", "release", "reconnect", "reconnect_stream")
SCENES += ("large", "repeat", "device", "reconnect_device", "no_wait")
# A client that can never allocate again may try for all of its patience.
SHORT_PATIENCE_MS = 300


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("transport", ["unix", "tcp"])
@pytest.mark.parametrize("scene", SCENES)
def test_each_allocation_fails(shared_daemon, token_file, scene, transport, tmp_path, rng, request):
    daemon = shared_daemon(*remote.tcp_flags(token_file), "--slot-size", "64K")
    env = {"FFTD_TOKEN_FILE": str(token_file), **daemon.client_env}
    if transport == "tcp":
        env["FFTD_ADDRESS"] = "tcp://{}:{}".format(*remote.tcp_address(daemon))

    def attempt(trigger, calls):
        trigger.arm(calls)
        patience = 0 if calls[0] == calls[1] else SHORT_PATIENCE_MS
        program = tree.PREFIX / "libexec/fftd/starved_client"
        done = tree.run(program, scene, patience, env=env | trigger.preload("libfftd"), check=False)
        assert done.returncode == 0, done.stdout[-600:] + done.stderr
        trigger.assert_all_given_back()
        daemon.wait_unused()
        return bool(done.stdout)

    # Those that look the host up and read the token
    always = range(1, 5) if (scene, transport) == ("connect", "tcp") else ()
    summary = injection.sweep(attempt, tmp_path, rng, always=always)
    if injection.IS_FULL:
        request.node.user_properties.append(("summary", f"libfftd {scene} {transport}: {summary}"))
