"""libfftd across restarts. The C programs end the daemon, and a supervisor here starts the next."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ring, tree
from harness.daemon import UNJOINED

POISON_LENGTH = 100
LOSSES_TO_FAIL = 5
TSAN = {"TSAN_OPTIONS": UNJOINED["TSAN_OPTIONS"] + " atexit_sleep_ms=0"}


@pytest.fixture
def supervised(start_daemon):
    """Runs a program, and gives the exit status of each daemon that ended meanwhile.

    `first` and `later` steer the faulty backend in the first daemon and in the others.
    """

    def run(name, *arguments, first=None, later=None, polls=False):
        daemon = start_daemon(faulty=first, env=TSAN)
        socket, hold = daemon.socket, daemon.directory / "hold"
        is_over = threading.Event()
        endings = []

        def supervise(daemon):
            while not is_over.wait(0.002):
                if daemon and daemon.process.poll() is not None:
                    endings.append(daemon.wait_exit())
                    daemon = None
                if not daemon and not hold.exists():
                    daemon = start_daemon(
                        faulty=later or first, env=TSAN, socket=socket, ready=False
                    )
            return daemon

        program = tree.PREFIX / f"libexec/fftd/recovery_library_{name}"
        with ThreadPoolExecutor() as pool:
            supervisor = pool.submit(supervise, daemon)
            try:
                env = {**daemon.client_env, "FFTD_TEST_HOLD": str(hold)}
                tree.run(program, *arguments, env=env | (ring.polling() if polls else {}))
            finally:
                is_over.set()
                if last := supervisor.result():
                    last.signal(signal.SIGCONT)
        last.wait_unused()
        return endings

    return run


def test_ten_thousand_jobs_through_many_kills(supervised, backend):
    kills = 3 if backend == "cuda" else 20
    assert supervised("stream", kills) == [-signal.SIGKILL] * kills


@pytest.mark.parametrize("polls", [False, True])
def test_calls_during_an_outage(supervised, polls):
    assert supervised("outage", polls=polls) == [-signal.SIGKILL] * 6


def test_kills_beside_the_ring_and_the_staging_buffer(supervised):
    assert supervised("staging") == [-signal.SIGKILL] * 6


def test_a_graceful_restart(supervised):
    # On the faulty backend the delay makes sure that later jobs meet a daemon that is draining.
    assert supervised("restart", first={"delay_us": 20_000}) == [0]


def test_device_arrays_are_lost(supervised):
    assert supervised("device") == [-signal.SIGKILL] * 2 + [0]


def test_streams_report_their_gaps(supervised):
    endings = supervised("gaps", first={"delay_us": 1000})
    assert endings == [0, 0] + [-signal.SIGKILL] * 4


def test_streams_keep_their_replaced_arrays(supervised):
    assert supervised("replacing") == [0] + [-signal.SIGKILL] * 5


@pytest.mark.backends("faulty")
@pytest.mark.parametrize("request_kind", ["job", "new_plan"])
def test_a_request_that_kills_the_daemon_fails_alone(supervised, request_kind):
    steering = {"lose_length": POISON_LENGTH, "delay_us": 1000}
    assert supervised("poison", request_kind, first=steering) == [1] * LOSSES_TO_FAIL


@pytest.mark.backends("faulty")
def test_a_job_is_sent_once_with_reconnecting_off(supervised):
    steering = {"lose_length": POISON_LENGTH}
    assert supervised("poison", "job_without_reconnecting", first=steering) == [1]


@pytest.mark.backends("faulty")
def test_a_plan_that_the_next_daemon_refuses_fails_alone(supervised):
    steering = {"refuse_length": POISON_LENGTH}
    assert supervised("poison", "refused_plan", later=steering) == [-signal.SIGKILL]


@pytest.mark.backends("faulty")
def test_a_plan_that_kills_the_next_daemon_fails_alone(supervised):
    endings = supervised("poison", "deadly_plan", later={"lose_length": POISON_LENGTH})
    assert endings == [-signal.SIGKILL] + [1] * LOSSES_TO_FAIL
