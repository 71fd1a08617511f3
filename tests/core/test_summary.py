"""Adding, weighing and storing summaries."""

import gzip
import pickle
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import oracle
import pytest
from support import ROOT, python

from fosphorpy import FosphorWidget, InputError, Summary, analyze

ON, OFF = oracle.tone(512_000, 0.25, 1), np.zeros(512_000, np.complex64)


@pytest.mark.parametrize("mode", ["max", "mean"])
@pytest.mark.parametrize("overlaps", [(0, 0, 0), (0.75, 0.75, 0.75), (0.75, 0, 0.5)])
def test_totals_of_adjoining_stretches_add_up(overlaps, mode):
    parts, hops = np.split(oracle.scene(3 * 64_000), 3), [round(64 * (1 - overlap)) for overlap in overlaps]
    levels = [oracle.spectra_db(part, 64, hop) for part, hop in zip(parts, hops, strict=True)]
    options = {"fft_size": 64, "waterfall_mode": mode, "device": "fftw"}
    total = sum(analyze(part, overlap=overlap, **options) for part, overlap in zip(parts, overlaps, strict=True))
    oracle.assert_agrees(total, np.concatenate(levels), np.repeat(hops, list(map(len, levels))))
    assert (total.samples, len(total.waterfall_db) <= 2048) == (3 * 64_000, True)
    with pytest.raises(InputError, match="fft_size"):
        total + analyze(ON, device="fftw")


def test_totals_weigh_time_in_a_run_in_a_sum_and_in_a_file(device, tmp_path):
    with FosphorWidget(overlap=0.75, device=device) as widget:
        widget.push(ON)
        widget.configure(overlap=0)
        widget.push(OFF)
        run = widget.summary()
    run.save(tmp_path / "x.npz")
    added = analyze(ON, overlap=0.75, device=device) + analyze(OFF, overlap=0, device=device)
    kept = Summary.load(tmp_path / "x.npz"), pickle.loads(pickle.dumps(run)), replace(run, device="")
    for summary in (run, added, run + added, *kept):
        assert summary.mean_db[768] == pytest.approx(-3.01, abs=0.02)
        assert summary.duty_cycle(0.2, 0.3, -20) == pytest.approx(0.5, abs=0.003)
        assert (summary.hits.sum(axis=0) == summary.spectra).all()


def test_summaries_with_different_custom_windows_are_refused(tmp_path):
    ramp = np.linspace(0.1, 1, 1024)
    analyze(ON, window=ramp, device="fftw").save(tmp_path / "x.npz")
    first = Summary.load(tmp_path / "x.npz")
    assert (first + analyze(ON, window=3 * ramp, device="fftw")).spectra == 2 * first.spectra
    for other in (np.hanning(1024), ramp[::-1]):
        with pytest.raises(InputError, match="differ in window"):
            first + analyze(ON, window=other, device="fftw")


def test_a_summary_pickled_by_the_first_release_loads():
    stored = pickle.loads(gzip.decompress(Path(__file__).with_name("v1.pickle.gz").read_bytes()))
    export = Summary.load(ROOT / "tests" / "fixtures" / "v1.npz")
    for field in fields(Summary):
        np.testing.assert_array_equal(getattr(stored, field.name), getattr(export, field.name))
    assert (stored + export).duty_cycle(0, 1e9, -30) == export.duty_cycle(0, 1e9, -30) > 0
    assert b"fosphorpy.summary" in pickle.dumps(stored)


def test_a_summary_draws_itself_however_it_was_imported():
    code = "from fosphorpy import analyze; print(analyze([1j] * 2000, device='fftw')._repr_png_()[1:4])"
    assert python(code).stdout == "b'PNG'\n"


def test_a_flipped_bit_in_an_export_is_refused_or_harmless(tmp_path):
    whole = sum(analyze(ON[:200], fft_size=64, overlap=overlap, device="fftw") for overlap in (0, 0.5))
    whole.save(path := tmp_path / "x.npz")
    data, rng, refused = path.read_bytes(), np.random.default_rng(1), 0
    for place in rng.choice(len(data), 1200, replace=False):
        path.write_bytes(data[:place] + bytes([data[place] ^ 1 << rng.integers(8)]) + data[place + 1 :])
        try:
            np.testing.assert_equal(vars(Summary.load(path)), vars(whole))
        except InputError:
            refused += 1
    assert refused > 600


def test_saving_over_a_file_keeps_its_mode(tmp_path):
    (path := tmp_path / "x.npz").touch(0o600)
    mode = path.stat().st_mode
    analyze(ON, device="fftw").save(path)
    assert (path.stat().st_mode, Summary.load(path).samples) == (mode, len(ON))
