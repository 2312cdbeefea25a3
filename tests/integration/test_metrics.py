"""The HTTP listener, its pages, and the example alerts."""

import json
import re
import shutil
import signal
import socket

import pytest

from harness import manual, tree
from harness.daemon import wait_until
from harness.jobs import SMALL, SMALL_BYTES, assert_serves
from harness.marks import cpu_only, faulty_only, needs_ipv6
from harness.remote import http_get, http_port

ANY_PORT = ("--http", "127.0.0.1:0")
ALERTS = tree.SOURCE / "packaging/prometheus/alerts.yml"


def connect(daemon):
    return socket.create_connection(("127.0.0.1", http_port(daemon)), tree.PATIENCE_S)


def read_to_end(peer):
    with peer.makefile("rb") as stream:
        return stream.read()


def scrape(daemon):
    lines = http_get(daemon, "/metrics")[1].splitlines()
    samples = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
    return {name: float(value) for name, value in samples}


@pytest.fixture
def web(shared_daemon):
    return shared_daemon(*ANY_PORT)


@pytest.fixture
def promtool():
    return shutil.which("promtool") or pytest.skip("promtool is not on PATH")


@cpu_only
def test_off_by_default(daemon):
    assert "serving http" not in daemon.log()


def test_metrics_agree_with_the_status_and_name_no_client(start_daemon, rng):
    daemon = start_daemon(*ANY_PORT, "--devices", "0")
    client = daemon.connect()
    client.call("hello", name="secret project").ok()
    for _ in range(3):
        assert_serves(client, rng)
    client.plan(SMALL)
    client.call("nonsense").refused("invalid")
    metrics, device = scrape(daemon), client.status()["devices"][0]
    worker = 'worker="0",device="0"'
    wanted = {
        "fftd_ready": 1,
        "fftd_jobs_completed_total": 3,
        'fftd_errors_total{code="invalid"}': 1,
        'fftd_errors_total{code="busy"}': 0,
        'fftd_resource_usage{resource="plans"}': 1,
        'fftd_resource_limit{resource="plans"}': 65536,
        f'fftd_device_info{{{worker},name="{device["name"]}"}}': 1,
        f"fftd_device_memory_budget_bytes{{{worker}}}": 6 << 30,
        f"fftd_plan_cache_hits_total{{{worker}}}": device["plan_cache"]["hits"],
        f"fftd_job_duration_seconds_count{{{worker}}}": 3,
        f'fftd_job_duration_seconds_bucket{{{worker},le="+Inf"}}': 3,
    }
    assert {name: metrics.get(name) for name in wanted} == wanted
    longest = device["latency"]["max_ns"] / 1e9
    assert 0.96 * longest <= metrics[f"fftd_job_duration_seconds_sum{{{worker}}}"] <= 3.2 * longest
    for name, count in metrics.items():
        if bound := re.search(r'le="(.*)"', name):
            assert (count == 3) == (longest < float(bound[1])), name
    assert not re.search(r"secret|uid|user|pid", " ".join(metrics))


@faulty_only
def test_promtool_accepts_the_metrics(start_daemon, promtool, rng):
    daemon = start_daemon(*ANY_PORT, "--devices", "0,0,1", faulty={"devices": 2})
    assert_serves(daemon.connect(), rng)
    tree.run(promtool, "check", "metrics", input=http_get(daemon, "/metrics")[1])


@cpu_only
def test_alerts_and_the_manual_name_the_real_metrics(web):
    served = set(re.findall(r"(?m)^# TYPE (\w+)", http_get(web, "/metrics")[1]))
    used = {name.removesuffix("_bucket") for name in re.findall(r"fftd_\w+", ALERTS.read_text())}
    assert used <= served
    assert set(re.findall(r"`(fftd_\w+)`", manual.text("docs/monitoring.md"))) == served


def test_alerts_are_valid_and_fire(promtool, tmp_path):
    tree.run(promtool, "check", "rules", ALERTS)
    series = {
        'up{job="fftd"}': "1+0x40",
        "fftd_ready": "1+0x19 0+0x20",
        "fftd_uptime_seconds": "60+60x19" + " 5 65" * 10,
        "fftd_device_wait_seconds": "0+0x19 60+60x20",
        'fftd_errors_total{code="failed"}': "0+0x19 1+1x20",
        'fftd_errors_total{code="limit"}': "0+0x19 1+1x20",
        "fftd_resource_usage": "50+0x19 95+0x20",
        "fftd_resource_limit": "100+0x40",
        "fftd_plan_cache_evictions_total": "0+0x19 600+600x20",
        'fftd_job_duration_seconds_bucket{le="1"}': "0+10x19 190+0x20",
        'fftd_job_duration_seconds_bucket{le="60"}': "0+10x40",
        'fftd_job_duration_seconds_bucket{le="+Inf"}': "0+10x40",
    }
    firing = 'count(ALERTS{alertstate="firing"}) or vector(0)'
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [
            {"expr": firing, "eval_time": at, "exp_samples": [{"labels": "{}", "value": count}]}
            for at, count in (("19m", 0), ("39m", ALERTS.read_text().count("- alert:")))
        ],
    }
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [case]}))
    tree.run(promtool, "test", "rules", tmp_path / "test.yml")


@faulty_only
def test_not_ready_while_starting(start_daemon):
    flags = (*ANY_PORT, "--plan", "fft cf32 100")
    daemon = start_daemon(*flags, faulty={"hang_length": 100}, ready=False)
    assert http_get(daemon, "/ready") == (503, "starting\n")
    assert scrape(daemon)["fftd_ready"] == 0


@cpu_only
def test_not_ready_while_stopping(start_daemon):
    daemon = start_daemon(*ANY_PORT)
    assert http_get(daemon, "/ready") == (200, "ready\n")
    client = daemon.connect()
    client.submit("run", bytes(SMALL_BYTES // 2), spec=SMALL, more=True)
    client.status()
    daemon.signal(signal.SIGTERM)
    wait_until(lambda: http_get(daemon, "/ready"), (503, "stopping\n"))
    assert scrape(daemon)["fftd_ready"] == 0
    with connect(daemon):
        client.close()
        assert daemon.wait_exit() == 0


@cpu_only
def test_a_reload_says_that_these_keys_need_a_restart(start_daemon, tmp_path):
    path = tmp_path / "fftd.conf"
    path.write_text("http = 127.0.0.1:0\n")
    daemon = start_daemon("--config", path)
    path.write_text("http = off\nadmin_group = root\n")
    daemon.signal(signal.SIGHUP)
    wait_until(lambda: "reloaded" in daemon.log())
    assert re.findall(r"(\w+) needs a restart", daemon.log()) == ["http", "admin_group"]
    assert http_get(daemon, "/ready")[0] == 200


@cpu_only
@needs_ipv6
def test_ipv6(start_daemon):
    assert http_get(start_daemon("--http", "[::1]:0"), "/ready", "::1") == (200, "ready\n")


@cpu_only
def test_a_port_is_refused_while_taken_and_free_after_a_restart(start_daemon):
    first = start_daemon(*ANY_PORT)
    http_get(first, "/ready")
    flags = ("--http", f"127.0.0.1:{http_port(first)}")
    second = start_daemon(*flags, ready=False)
    assert second.wait_exit() == 1
    assert f"{flags[1]}: Address already in use" in second.log()
    first.kill()
    assert http_get(start_daemon(*flags), "/ready")[0] == 200


@cpu_only
@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"GET /ready?verbose=1 HTTP/1.0\r\n\r\n", 200),
        (b"GET /ready HTTP/1.1\r\n\r\n" * 3, 200),
        (b"GET /ready HTTP/1.1\r\nCookie: " + b"x" * 8000 + b"\r\n\r\n", 200),
        (b"GET / HTTP/1.1\r\n\r\n", 404),
        (b"GET /ready/x HTTP/1.1\r\n\r\n", 404),
        (b"POST /metrics HTTP/1.1\r\nContent-Length: 99999\r\n\r\n" + bytes(99999), 405),
        (b"GET /" + b"x" * 2000 + b" HTTP/1.1\r\n\r\n", 404),
        (b"GET /ready HTTP/1.1\r\n" + b"A: b\r\n" * 2000, 431),
    ],
    ids=lambda value: str(value)[:24],
)
def test_requests(web, sent, status):
    with connect(web) as peer:
        peer.sendall(sent[:3])
        http_get(web, "/ready")  # the first piece is read by itself
        peer.sendall(sent[3:])
        peer.shutdown(socket.SHUT_WR)
        head, body = read_to_end(peer).split(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 %d " % status)
    assert b"Content-Length: %d" % len(body) in head.split(b"\r\n")


@cpu_only
def test_what_is_not_http_gets_no_page(web):
    with connect(web) as peer:
        peer.sendall(b"\x16\x03\x01\x02\x00")
        peer.shutdown(socket.SHUT_WR)
        assert b" 200 " not in read_to_end(peer)
    assert http_get(web, "/ready")[0] == 200


@cpu_only
def test_head_has_no_body(web):
    with connect(web) as peer:
        peer.sendall(b"HEAD /ready HTTP/1.1\r\n\r\n")
        assert re.fullmatch(rb"(?s)HTTP/1.1 200 .*Length: 6\r\n(.*\r\n)?\r\n", read_to_end(peer))


@cpu_only
def test_idle_connections_are_bounded_and_keep_nobody_out(start_daemon):
    daemon = start_daemon(*ANY_PORT)

    def sockets():
        return sum(name.startswith("socket:") for name in daemon.descriptors())

    before = sockets()
    idle = [connect(daemon) for _ in range(200)]
    assert http_get(daemon, "/ready")[0] == 200
    # The one that made way for the probe may be closed just after the response.
    assert sockets() <= before + 64 + 1
    for peer in idle:
        peer.close()
    wait_until(lambda: sockets() <= before)


@cpu_only
def test_a_half_sent_request_times_out(start_daemon):
    with connect(start_daemon(*ANY_PORT, "--read-timeout", "200ms")) as peer:
        peer.sendall(b"GET /rea")
        assert read_to_end(peer) == b""
