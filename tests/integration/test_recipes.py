"""The recipes of docs/recipes.md as written: their numbers, and the bytes that they move."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import fft, signal

from harness import chain_reference as chain
from harness import manual, tree
from harness.chain_check import assert_matches
from harness.chain_jobs import compute, upload
from harness.chain_peaks import FOUND, IMAGINARY, INDEX, REAL, TEMPLATE, VALUE
from harness.chain_text import from_text, numbers
from harness.streams import Piece, Stream

# The CPU backend has no link.
pytestmark = pytest.mark.backends("faulty", "cuda")

CORRELATOR = tree.PREFIX / "libexec/fftd/example_correlator"
LEVELS = np.array([-3.3165, -1, 1, 3.3165])


class Recipe:
    """Holds a run to the sizes on the page, and the link's traffic to twice what is needed."""

    def __init__(self, client, heading):
        self.client = client
        self.text = manual.text("docs/recipes.md").split(f"## {heading}\n")[1].split("\n## ")[0]
        self.spec = from_text(manual.FENCED.search(self.text)[2])
        self.sizes = [int(n.replace(",", "")) for n in re.findall(r"([\d,]+) bytes", self.text)]
        self.shape = numbers(re.search(r"- Back: \D*([\dx]+)", self.text)[1])

    def draw(self, rng):
        return chain.draw(rng, self.spec["dtype"], self.spec["shape"])

    def _moved(self):
        devices = self.client.status()["devices"]
        return np.array(
            [sum(each[f"{way}loaded_bytes"] for each in devices) for way in ("up", "down")]
        )

    def measure(self, sent, work, needs_back=None):
        """`work` runs twice, since the first run also uploads the filter."""
        work()
        before = self._moved()
        result = work()
        assert ([sent, result.nbytes], list(result.shape)) == (self.sizes, self.shape)
        moved = self._moved() - before
        # The status leaves out a small job that the device reads and writes in host memory.
        assert moved.all() or not needs_back
        assert (moved <= 2 * np.array([sent, needs_back or result.nbytes])).all(), moved
        return result

    def run(self, samples, needs_back=None, **arrays):
        keys = {"spec": self.spec, **upload(self.client, **arrays)}

        def work():
            return self.client.call("run", samples.tobytes(), **keys).array()

        return self.measure(samples.nbytes, work, needs_back)


def visibilities(inputs, points):
    """[pair][bin], from [input][time]."""
    frames = inputs[:, : inputs.shape[1] // points * points].reshape(len(inputs), -1, points)
    spectra = np.fft.fft(frames) if np.iscomplexobj(frames) else np.fft.rfft(frames)
    matrix = np.einsum("ifb,jfb->ijb", spectra, spectra.conj()) / frames.shape[1]
    return matrix[np.triu_indices(len(inputs))]


def read_vdif(raw):
    """[thread][time], in the order of the packets."""
    payloads = raw.reshape(-1, 8, 5032)[:, :, 32:].swapaxes(0, 1)
    return LEVELS[payloads[..., None] >> np.arange(0, 8, 2) & 3].reshape(8, -1)


def test_cross_spectra(client, rng):
    recipe = Recipe(client, "Cross-spectra")
    samples = recipe.draw(rng)
    assert_matches(recipe.run(samples, 2000).T, visibilities(chain.widen(samples).T, 64))


def test_full_stokes(client, rng):
    recipe = Recipe(client, "Full Stokes")
    samples = recipe.draw(rng)
    xx, xy, yy = np.moveaxis(recipe.run(samples), -1, 0)
    x, y = chain.widen(samples).T.reshape(2, 5, -1)

    def power(field):
        keys = {"nperseg": 64, "noverlap": 0, "detrend": False, "return_onesided": False}
        return fft.fftshift(signal.welch(field, **keys)[1], -1)

    # Each is the difference of the powers in two opposite polarisations, but I is their sum.
    assert_matches(xx + yy, power(x) + power(y))
    assert_matches(xx - yy, power(x) - power(y), 1e-5)
    assert_matches(2 * xy.real, (power(x + y) - power(x - y)) / 2, 1e-5)
    assert_matches(-2 * xy.imag, (power(x - 1j * y) - power(x + 1j * y)) / 2, 1e-5)


def test_an_fx_correlator(client, rng):
    recipe = Recipe(client, "An FX correlator")
    raw, stream = chain.draw(rng, "u8", [2, 8 * 5032]), Stream(client, rng, recipe.spec)

    def push(piece, flush):
        keys = {"stream": stream.handle, "sequence": next(stream.sequence), "flush": flush}
        return client.call("push", piece.tobytes(), count=recipe.spec["shape"][1], **keys).ok()

    def work():
        push(raw[0], flush=False)
        return push(raw[1], flush=True).array()

    assert_matches(recipe.measure(raw.nbytes, work, 19_000), visibilities(read_vdif(raw), 128))


def test_coherent_dedispersion(client, rng):
    recipe = Recipe(client, "Coherent dedispersion")
    (taps,), (count, _) = recipe.spec["filter_shape"], recipe.spec["shape"]

    def chirp(points):
        """Spreads a pulse over 12,000 samples."""
        return np.exp(2j * np.pi * 6000 * fft.fftfreq(points) ** 2)

    sky = rng.normal(0, 10, (2, count, 2)).view(complex)[..., 0]
    sky[:, 100_032:100_096] *= 5
    received = np.ascontiguousarray(fft.ifft(fft.fft(sky) * chirp(count)).T)
    samples = received.view(float).round().astype("i1").view(chain.numpy_dtype("ci8"))
    kernel = fft.fftshift(fft.ifft(chirp(taps).conj())).astype("c8")
    series = recipe.run(samples, 31_000, filter=kernel)
    voltages = signal.fftconvolve(chain.widen(samples), kernel[:, None].astype(complex), "valid", 0)
    assert_matches(series, (abs(voltages) ** 2).reshape(-1, 64, 2).mean(1))
    assert_array_equal(series.argmax(0), (100_032 - taps // 2) // 64)


def test_narrow_channels(client, rng):
    recipe = Recipe(client, "Narrow channels from a wide band")
    samples, centres = recipe.draw(rng), rng.uniform(-0.5, 0.5, 16)
    lowpass = signal.firwin(2561, 1 / 256).astype("f4")
    channels = recipe.run(samples, 205_000, filter=lowpass, tuning=centres)
    mixed = chain.widen(samples) * np.exp(-2j * np.pi * np.outer(centres, np.arange(len(samples))))
    assert_matches(channels, signal.upfirdn(lowpass.astype(float), mixed, down=256)[:, 5:-5], 1e-5)


def test_a_matched_filter_search(client, rng):
    recipe = Recipe(client, "A matched-filter search")
    bank = (np.exp(2j * np.pi * rng.random((32, 4096))) / 64).astype("c8")
    samples = rng.normal(0, 0.5**0.5, 2 * 262_144).astype("f4").view("c8")
    samples[77_777 : 77_777 + 4096] += 10j * bank[20]
    lists = recipe.run(samples, 41_000, filter=bank)
    assert lists[20, 0, INDEX] == 77_777
    assert 0.5 < lists[:, 0, FOUND].mean() / (len(samples) * np.exp(-12)) < 2
    for index in (0, 20, 31):
        scores = signal.correlate(samples.astype(complex), bank[index].astype(complex), "valid")
        lags = signal.find_peaks(abs(scores) ** 2, height=12)[0]
        lags = lags[np.argsort(-abs(scores[lags]))]
        records = lists[index, : int(lists[index, 0, FOUND])]
        assert_array_equal(records[:, INDEX], lags)
        assert_allclose(records[:, VALUE], abs(scores[lags]) ** 2, 1e-5)
        assert_allclose(records[:, REAL] + 1j * records[:, IMAGINARY], scores[lags], 1e-5)


def test_a_doppler_search(client, rng):
    recipe = Recipe(client, "A Doppler search")
    codes, shifts = rng.choice(np.int8([-1, 1]), (8, 4096)), np.arange(-20, 21) / 8192
    carriers = np.exp(2j * np.pi * np.outer(shifts, np.arange(4096)))
    received = 5 * np.roll(codes[6], 1234) * carriers[33] + rng.normal(0, 20, 8192).view(complex)
    samples = received.view(float).round().astype("i1").view(chain.numpy_dtype("ci8"))
    records = recipe.run(samples, filter=codes, tuning=shifts)
    assert (*divmod(records[0, TEMPLATE], 8), records[0, INDEX]) == (33, 6, 1234)
    for value, template, delay in records[:, [VALUE, TEMPLATE, INDEX]]:
        shift, code = divmod(int(template), 8)
        replica = np.roll(codes[code], int(delay)) * carriers[shift]
        assert_allclose(value, abs(np.vdot(replica, chain.widen(samples))) ** 2, 1e-5)


def test_live_audio(client, rng):
    recipe = Recipe(client, "Live audio")
    stream, blocks, results = Stream(client, rng, recipe.spec), [], []

    def work():
        blocks.append(recipe.draw(rng))
        results.append(stream.run([Piece(blocks[-1])])[0].array())
        return results[-1]

    for _ in range(200):
        work()
    recipe.measure(blocks[0].nbytes, work)
    sound, rooms = np.concatenate(blocks).astype(float), stream.arrays["filter"].T.astype(float)
    assert_matches(np.concatenate(results), signal.fftconvolve(sound, rooms, axes=0)[: len(sound)])


def test_the_inverse_stft(client, rng):
    recipe = Recipe(client, "The inverse STFT")
    forward = from_text(re.search(r"`(rfft .*?)`", recipe.text)[1])
    sound = chain.draw(rng, forward.pop("dtype"), forward.pop("shape"))
    assert_matches(recipe.run(compute(client, samples=sound, **forward))[192:-240], sound)


@pytest.mark.parametrize(("name", "points"), [("pulsar_2pol.dada", 64), ("vlbi_2bit.vdif", 128)])
def test_the_correlator_in_c(daemon, data, name, points):
    raw = np.fromfile(data / name, np.uint8)
    if name.endswith("vdif"):
        inputs = read_vdif(raw)
    else:
        inputs = raw[4096:].view("i1").astype(float).view(complex).reshape(-1, 2).T
    wanted = visibilities(inputs, points)
    output = tree.run(CORRELATOR, data / name, points, env=daemon.client_env).stdout
    rows = np.loadtxt(output.splitlines()).reshape(*wanted.shape, 5)
    assert_array_equal(rows[:, 0, :2].T, np.triu_indices(len(inputs)))
    assert (rows[..., 2] == np.arange(wanted.shape[1])).all()
    for found, pair in zip(rows[..., 3] + 1j * rows[..., 4], wanted, strict=True):
        assert_matches(found, pair, 1e-5)


@pytest.mark.parametrize("name", ["noise.dada", "noise.vdif"])
def test_the_correlator_refuses_other_files(tmp_path, name):
    (tmp_path / name).write_bytes(b"\xff" * 5000)
    done = tree.run(CORRELATOR, tmp_path / name, 64, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "neither PSRDADA" in done.stderr
