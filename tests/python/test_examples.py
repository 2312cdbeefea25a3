"""The Python examples, run as their users would."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import fft, ndimage
from scipy.sparse import linalg

EXAMPLES = Path(__file__).parents[2] / "client/examples"


@pytest.fixture
def example(served):
    def run(name, *arguments, status=0):
        done = subprocess.run(
            [sys.executable, EXAMPLES / name, *arguments],
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def shifts_in(output):
    return np.array(re.findall(r"(\S+) down, +(\S+) across", output), float)


def test_registration_of_generated_images(example):
    wanted = [(0, 0), (3, -7), (-0.25, 12.4), (20.7, -1.3)]
    np.testing.assert_allclose(shifts_in(example("registration.py")), wanted, atol=0.05)


def test_registration_of_a_file(example, rng, tmp_path):
    image, shifts = rng.integers(0, 4096, (17, 32), np.uint16), rng.integers(-8, 9, (70, 2))
    np.save(tmp_path / "stack.npy", [image, *(np.roll(image, shift, (0, 1)) for shift in shifts)])
    found = shifts_in(example("registration.py", tmp_path / "stack.npy"))
    np.testing.assert_allclose(found[1:], shifts, atol=0.01)


def test_mri_of_the_phantom(example, tmp_path):
    assert "@" in example("mri.py", "-o", tmp_path / "image.npy")
    image = np.load(tmp_path / "image.npy")
    corner, middle, ring, hole = image[[0, 67, 10, 47], [0, 64, 64, 76]]
    np.testing.assert_allclose([corner, middle, ring, hole], [0, 0.4, 1, 0], atol=1e-5)


def test_mri_of_the_recording(example, data, tmp_path):
    example("mri.py", data / "mri_kspace.npy", "-o", tmp_path / "image.npy")
    kspace, axes = np.load(data / "mri_kspace.npy").astype(complex), (1, 2)
    coils = fft.fftshift(fft.ifft2(fft.ifftshift(kspace, axes), norm="ortho"), axes)
    wanted = np.linalg.norm(coils, axis=0)
    np.testing.assert_allclose(np.load(tmp_path / "image.npy"), wanted, atol=1e-5 * wanted.max())


def sense_by_scipy(centred):
    kspace = fft.ifftshift(centred.astype(complex), (1, 2))
    shape = kspace.shape[1:]
    rows = np.round(fft.fftfreq(shape[0]) * shape[0])[:, None]
    is_middle = abs(rows) < 12
    mask = is_middle | (np.arange(shape[0])[:, None] % 2 == 0)
    maps = fft.ifft2(kspace * is_middle * (1 + np.cos(np.pi * rows / 12)))
    maps /= np.linalg.norm(maps, axis=0)

    def adjoint(spectra):
        return (maps.conj() * fft.ifft2(mask * spectra, norm="ortho")).sum(0).ravel()

    def normal(image):
        return adjoint(fft.fft2(maps * image.reshape(shape), norm="ortho")) + 0.01 * image

    target = adjoint(kspace)
    operator = linalg.LinearOperator((target.size,) * 2, normal, dtype=complex)
    image, status = linalg.cg(operator, target, atol=0)
    assert status == 0
    return fft.fftshift(image.reshape(shape))


def test_sense_of_the_recording(example, data, tmp_path):
    path = data / "mri_kspace.npy"
    output = example("sense.py", path, "-i", "80", "-o", tmp_path / "image.npy")
    wanted = sense_by_scipy(np.load(path))
    assert np.linalg.norm(np.load(tmp_path / "image.npy") - wanted) < 1e-3 * np.linalg.norm(wanted)
    assert float(output.split()[-1]) < 1e-5


def test_sense_finds_the_phantom_in_half_of_its_rows(example, tmp_path):
    assert "@" in example("sense.py", "-o", tmp_path / "image.npy")
    image = abs(np.load(tmp_path / "image.npy"))
    corner, middle, ring, hole = image[[0, 67, 10, 47], [0, 64, 64, 76]]
    np.testing.assert_allclose([corner, middle, ring, hole], [0, 0.4, 1, 0], atol=0.1)


@pytest.mark.parametrize("shape", [(64,), (16, 1, 9), (8, 16, 4)])
def test_poisson(example, rng, tmp_path, shape):
    source = rng.standard_normal(shape) + 1
    np.save(tmp_path / "source.npy", source)
    output = example("poisson.py", tmp_path / "source.npy", "-o", tmp_path / "solution.npy")
    solution = np.load(tmp_path / "solution.npy")
    found = ndimage.laplace(solution, mode="nearest")
    np.testing.assert_allclose(found, source - source.mean(), atol=1e-11)
    assert abs(solution.mean()) < 1e-11
    assert float(output.split()[-1]) < 1e-11


def test_poisson_of_two_charges(example):
    assert float(example("poisson.py").split()[-1]) < 1e-10


@pytest.mark.backends("cpu")
def test_bad_files_are_named_and_none_is_replaced(example, tmp_path):
    path = tmp_path / "kspace.npy"
    np.save(path, np.ones((2, 4, 4), np.complex64))
    assert "stack of real images" in example("registration.py", path, status=1)
    assert "File exists" in example("mri.py", path, "-o", path, status=1)
    assert "File exists" in example("sense.py", path, "-o", path, status=1)
    assert "grid of real values" in example("poisson.py", path, status=1)
    assert np.load(path).shape == (2, 4, 4)
