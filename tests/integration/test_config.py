"""The config file and the flags, as `fftd --check-config` reads them."""

import os
import re

import pytest

from harness import tree

MIB, GIB = 1 << 20, 1 << 30
ANNOTATED = tree.PREFIX / "share/fftd/fftd.conf"
SAMPLE = """\
# A comment
socket = /run/example/fftd.sock
backend = cpu
devices = 0,1
memory_budget = 4G
plan = rfft f32 8x4096
plan = fft cf32 2x64x64 axes=1,2 norm=ortho
write_timeout = 90s
"""


def fftd(*flags, runtime_dir="", check=True):
    return tree.run(
        tree.PREFIX / "bin/fftd", *flags, env={"XDG_RUNTIME_DIR": runtime_dir}, check=check
    )


def parse(printed):
    settings = {}
    for line in printed.splitlines():
        key, value = line.split(" = ")
        settings[key] = [*settings.get(key, []), value] if key == "plan" else value
    return settings


def to_bytes(size):
    return int(size[:-1]) << 10 * " KMGT".index(size[-1])


@pytest.fixture
def check(tmp_path):
    def run(content, *flags, **options):
        path = tmp_path / "fftd.conf"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return fftd("--check-config", "--config", path, *flags, **options)

    return run


@pytest.fixture
def read(check):
    return lambda *arguments, **options: parse(check(*arguments, **options).stdout)


@pytest.fixture
def refusal(check):
    def run(*arguments, **options):
        done = check(*arguments, check=False, **options)
        assert done.returncode > 0
        assert not done.stdout
        assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr

    return run


def test_defaults(read):
    settings = read("")
    ram = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    for key, size in {
        "max_pinned_bytes": ram // 2,
        "max_pinned_bytes_per_user": ram // 4,
        "max_inline_bytes": min(4 * GIB, ram // 4),
        "max_inline_bytes_per_user": min(2 * GIB, ram // 8),
    }.items():
        assert to_bytes(settings.pop(key)) == size // MIB * MIB
    assert settings == {
        "socket": "/run/fftd/fftd.sock",
        "backend": "auto",
        "log_level": "info",
        "http": "off",
        "tcp": "off",
        "token_file": "none",
        "tcp_threads": "auto",
        "admin_group": "none",
        "devices": "all",
        "memory_budget": "auto",
        "slot_size": "16M",
        "fuse_limit": "256K",
        "pin_slice": "16M",
        "plan_cache_count": "256",
        "plan_cache_bytes": "1G",
        "cpu_threads": "auto",
        "read_timeout": "1min",
        "stop_timeout": "20s",
        "poll_time": "100us",
        "compile_timeout": "1min",
        "compiler_idle": "30s",
        "hang_timeout": "2min",
        "max_job_bytes": "1T",
        "max_stream_frame_bytes": "64M",
        "write_timeout": "1min",
        "max_connections": "8192",
        "max_connections_per_user": "2048",
        "max_jobs": "65536",
        "max_jobs_per_user": "16384",
        "max_buffers": "32768",
        "max_buffers_per_user": "8192",
        "max_plans": "65536",
        "max_plans_per_user": "16384",
        "max_device_bytes": "auto",
        "max_device_bytes_per_user": "auto",
    }


def test_socket_follows_the_runtime_directory(read, refusal):
    assert read("", runtime_dir="/run/user/7")["socket"] == "/run/user/7/fftd/fftd.sock"
    deep = "/" + "d" * 100
    assert "XDG_RUNTIME_DIR: the path is too long" in refusal("", runtime_dir=deep)
    assert read("socket = /s", runtime_dir=deep)["socket"] == "/s"


def test_sample(read):
    assert read(SAMPLE) == read("") | {
        "socket": "/run/example/fftd.sock",
        "backend": "cpu",
        "devices": "0,1",
        "memory_budget": "4G",
        "plan": [
            "rfft f32 8x4096 axes=1 lengths=4096",
            "fft cf32 2x64x64 axes=1,2 lengths=64,64 norm=ortho",
        ],
        "write_timeout": "90s",
    }


SAVED_AS = {
    "crlf": SAMPLE.replace("\n", "\r\n"),
    "cr": SAMPLE.replace("\n", "\r"),
    "bom": "\ufeff" + SAMPLE,
    "joined files": SAMPLE.replace("backend", "\ufeffbackend"),
    "no final newline": SAMPLE.rstrip(),
    "header": "[fftd]\n" + SAMPLE,
    "loose header": " [ FFTD ] # main\n" + SAMPLE,
    "upper case": SAMPLE.upper().replace("/RUN/EXAMPLE/FFTD.SOCK", "/run/example/fftd.sock"),
    "dashes": SAMPLE.replace("_", "-"),
    "indented": SAMPLE.replace("\n", "\n \t "),
    "tight": SAMPLE.replace(" = ", "="),
    "colons": SAMPLE.replace(" = ", ": "),
    "no-break spaces": SAMPLE.replace(" ", "\u00a0"),
    "trailing blanks": SAMPLE.replace("\n", " \t\n\n"),
    "hash comments": SAMPLE.replace("\n", '  # it\'s "so"; a = b\n'),
    "semicolon comments": SAMPLE.replace("\n", " ; why\n"),
    "double quotes": re.sub(r" = (.*)", r' = "\1" # why', SAMPLE),
    "single quotes": re.sub(r" = (.*)", r" = '\1'", SAMPLE),
    "curly quotes": re.sub(r" = (.*)", " = \u201c\\1\u201d", SAMPLE),
    "long comment": "# " + "x = y " * 4000 + "\n" + SAMPLE,
    "latin-1 comment": ("# caf\u00e9\n" + SAMPLE).encode("latin-1"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_reads_the_same_however_it_is_saved(read, form):
    assert read(SAVED_AS[form]) == read(SAMPLE)


@pytest.mark.parametrize(
    ("key", "written", "printed"),
    [
        *(("memory_budget", size, "4G") for size in ("4g", "4 GiB", "4GB", "4096M", "4294967296")),
        ("memory_budget", "1.5G", "1536M"),
        ("memory_budget", "0.1G", "107374182"),
        ("memory_budget", "2G# why", "2G"),
        ("memory_budget", "AUTO", "auto"),
        ("memory_budget", "0", "auto"),
        ("slot_size", "4K", "4K"),
        ("slot_size", "1G", "1G"),
        ("write_timeout", "200ms", "200ms"),
        ("write_timeout", "4.35 s", "4350ms"),
        ("write_timeout", "1.5min", "90s"),
        ("max_jobs", "010", "10"),
        ("devices", "1, 0, 0", "1,0,0"),
        ("devices", "1b:00.0, 0001:af:00.0,2", "00000000:1B:00.0,00000001:AF:00.0,2"),
        ("devices", "gpu-0123ABCD" + "-0000" * 4 + "0" * 8, "GPU-0123abcd" + "-0000" * 4 + "0" * 8),
        ("log_level", "Debug", "debug"),
        ("http", "LocalHost:9750 # why", "localhost:9750"),
        ("http", "0.0.0.0:65535", "0.0.0.0:65535"),
        ("http", '"[::]:0"', "[::]:0"),
        ("http", "[FE80::1%eth0]:80", "[fe80::1%eth0]:80"),
        ("http", "OFF", "off"),
        ("admin_group", "root", "root"),
        ("admin_group", "4242", "4242"),
        ("socket", '"/a ;b #c"', '"/a ;b #c"'),
        ("socket", "/" + "s" * 106, "/" + "s" * 106),
        ("backend", "/Long" * 200, "/Long" * 200),
    ],
    ids=lambda text: text[:20],
)
def test_values(read, key, written, printed):
    assert read(f"{key} = {written}\n")[key] == printed


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("slot_sise = 4M", 'unknown key "slot_sise"; did you mean slot_size?'),
        ("colour = blue", 'unknown key "colour"; fftd --help'),
        ("log_level = debug", "log_level: already set on line 1"),
        ("slot_size 4M", "expected KEY = VALUE"),
        ("[gpu]", "unknown section [gpu]"),
        ("[fftd] slot_size = 4M", "text follows [fftd]"),
        ("slot_size =", "slot_size: the value is empty"),
        ("slot_size = # none", "slot_size: the value is empty"),
        ("slot_size = 16", "slot_size: 16 is too small: the least is 4K"),
        ("slot_size = 2G", "slot_size: 2G is too large: the most is 1G"),
        ("slot_size = -4M", 'slot_size: "-4M" is not a size'),
        ("slot_size = 4 parsecs", 'slot_size: "4 parsecs" is not a size'),
        ("slot_size = auto", 'slot_size: "auto" is not a size'),
        ("slot_size = 1,5M", 'slot_size: "1,5M" has a comma'),
        ('slot_size = "4M', "slot_size: the closing quote is missing"),
        ('slot_size = "4" M', "slot_size: text follows the closing quote"),
        ("pin_slice = 3M", "pin_slice: 3M is not a power of two"),
        ("memory_budget = 512K", "memory_budget: 512K is too small: the least is 1M"),
        ("memory_budget = 16777217T", 'memory_budget: "16777217T" is too large'),
        ("max_jobs = 18446744073709551617", 'max_jobs: "18446744073709551617" is too large'),
        ("max_jobs = 1.000", 'max_jobs: "1.000" is not a whole number'),
        ("plan_cache_count = 0", "plan_cache_count: 0 is too small"),
        ("write_timeout = 60", 'write_timeout: "60" is not a duration with a unit'),
        ("backend = opencl", 'backend: "opencl" is not one of auto, cuda, cpu'),
        ("devices = GPU-0123", 'devices: "GPU-0123" is not'),
        ("devices = 0-3", 'devices: "0-3" is not'),
        ("devices = " + "0," * 16 + "0", "devices: lists more than 16"),
        ("plan = rfft f32 8x64 axes=5", "plan: axes: 5 is out of range"),
        ("socket = /" + "s" * 107, "socket: the path is too long"),
        ("http = 9750", 'http: "9750" has no host'),
        ("http = :9750", 'http: ":9750" has no host'),
        ("http = localhost", 'http: "localhost" has no port'),
        ("http = [::1]", 'http: "[::1]" has no port'),
        ("http = ::1:9750", 'http: "::1:9750" needs brackets'),
        ("http = []:9750", 'http: "[]:9750" has a host that is no name'),
        ("http = 0:9750", 'http: "0:9750" has a host that is no name'),
        ("http = 010.0.0.1:80", 'http: "010.0.0.1:80" has a host that is no name'),
        ("http = localhost:65536", 'http: "localhost:65536" has a port that is not'),
        ("http = localhost:-1", 'http: "localhost:-1" has a port that is not'),
        ("http = http://localhost:80", 'http: "http://localhost:80" is a URL'),
        ("admin_group = no-such-group", 'admin_group: there is no group "no-such-group"'),
        ("admin_group = 4294967296", 'admin_group: there is no group "4294967296"'),
        ("socket = ~/fftd.sock", "socket: '~' is not expanded"),
        ("socket = /a#b", "socket: '#' is ambiguous"),
        ("backend = " + "/long" * 2000, "the line is longer than"),
        ("\x1b[2J = 1", 'unknown key "?[2J"'),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_an_error_names_the_file_the_first_bad_line_and_the_cause(refusal, line, cause):
    content = f"log_level = info\r\n\r\n{line}\r\nalso_wrong = 1\r\nand this\r\n"
    assert f"fftd.conf:3: {cause}" in refusal(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SAMPLE.encode("utf-16"), "UTF-16"),
        (SAMPLE.encode("utf-16-le"), "UTF-16"),
        (SAMPLE.encode("utf-16-be"), "UTF-16"),
        (SAMPLE + "\0\0\0", "NUL byte"),
        ("#\n" * MIB, "too large"),
    ],
    ids=["utf-16", "utf-16-le", "utf-16-be", "nul", "huge"],
)
def test_a_file_that_is_not_plain_text(refusal, content, cause):
    assert cause in refusal(content)


def test_a_file_that_cannot_be_read(refusal, tmp_path):
    assert "Is a directory" in refusal("", "--config", tmp_path)
    deep = tmp_path / ("d" * 250) / ("e" * 250) / "absent.conf"
    assert "absent.conf: No such file" in refusal("", "--config", deep)


def test_flags_win_and_plans_add(read):
    flags = ["--memory-budget", "1G", "--devices=all", "--plan", "fft cf64 16", "--backend=cuda"]
    from_file = read(SAMPLE)
    assert read(SAMPLE, *flags, "--memory-budget", "2G") == from_file | {
        "memory_budget": "2G",
        "devices": "all",
        "backend": "cuda",
        "plan": [*from_file["plan"], "fft cf64 16 axes=0 lengths=16"],
    }


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--slot-sise 4M", "did you mean --slot-size?"),
        ("--slot-size 1", "--slot-size: 1 is too small"),
        ("--slot-size", "--slot-size needs a value"),
        ("--socket --backend cpu", "--socket needs a value"),
        ("--version=2", "--version takes no value"),
        ("serve", 'unexpected argument "serve"'),
    ],
)
def test_bad_flags(refusal, flags, cause):
    assert cause in refusal("", *flags.split())


def test_printed_settings_read_back(check):
    printed = check(SAMPLE, "--socket", "/it's #1; a socket").stdout
    assert check(printed).stdout == printed


def test_help_and_version_need_no_valid_file(check):
    assert "Usage: fftd" in check("nonsense", "--help").stdout
    assert re.match(r"fftd \d+\.\d+\.\d+", check("nonsense", "--version").stdout)


def test_help_and_the_annotated_file_have_every_key_with_its_default(read):
    defaults, annotated = read(""), ANNOTATED.read_text()
    assert read(annotated) == defaults
    assert read(re.sub(r"(?m)^#(\w+ = )", r"\1", annotated)) == defaults
    assert set(re.findall(r"(?m)^#(\w+) = ", annotated)) == set(defaults)
    examples = re.findall(r"(?m)^# +(plan = .*)", annotated)
    assert len(read("\n".join(examples))["plan"]) == len(examples)
    listed = set(re.findall(r"(?m)^  --(\S+)", fftd("--help").stdout))
    assert listed >= {key.replace("_", "-") for key in [*defaults, "plan"]}


@pytest.mark.backends("cpu")
def test_a_daemon_runs_with_its_file(start_daemon, tmp_path):
    path = tmp_path / "fftd.conf"
    path.write_text("max_jobs = 77\nmax_plans = 5\nmemory_budget = 64 MiB\n")
    status = start_daemon("--config", path, "--max-plans", "6").status()
    assert (status["limits"]["jobs"], status["limits"]["plans"]) == (77, 6)
    assert status["devices"][0]["memory"]["budget"] == 64 * MIB
