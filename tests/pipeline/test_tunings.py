"""Recordings that move between tunings."""

import json

import oracle
import pytest
from support import burst, cli, write_visits

from fosphorpy import InputError, Trigger, analyze


def test_a_mask_is_learnt_across_visits_shorter_than_the_learning_time(tmp_path, device, caplog):
    known = oracle.noise(9000, -60) + oracle.tone(9000, -0.1)
    visits = [(1e8, known), *[(hz, oracle.noise(9000, -60, seed)) for seed in (2, 3) for hz in (2e8, 1e8)]]
    path, events = write_visits(tmp_path / "x", *visits, (2e8, known), (1e8, known + burst())), []
    analyze(path, tuning=0, trigger=Trigger(margin_db=10, learn_s=0.015), on_event=events.append, device=device)
    assert [event.peak_hz for event in events] == pytest.approx([199.9e6, 100.25e6], abs=1e3)
    assert "never armed" not in caplog.text
    analyze(path, tuning=0, trigger=Trigger(margin_db=10, learn_s=0.03), device=device)
    assert "never armed at 1 of the tunings" in caplog.text


def test_visits_shorter_than_one_fft_are_counted_and_do_no_harm(tmp_path):
    path = write_visits(tmp_path / "x", (1e8, burst()[:500]), (2e8, burst()), (1e8, burst()), (3e8, burst()[:500]))
    result = cli(path, "--no-window", "--trigger-level", "-30", "--device", "fftw")
    assert (result.returncode, [json.loads(line)["peak_hz"] for line in result.stdout.splitlines()]) == (
        0,
        [200.25e6, 100.25e6],
    )
    assert analyze(path, tuning=0, device="fftw").samples == 9500
    assert "too short for one spectrum: 1 tuning" in cli(path, "--export", tmp_path / "x.csv").stderr
    with pytest.raises(InputError, match="tuning 2 is too short"):
        analyze(path, tuning=2, device="fftw")


def test_any_one_of_seventy_tunings_can_be_had(tmp_path):
    path = write_visits(tmp_path / "x", *[(1e6 * number, oracle.scene(300, number)) for number in range(70)])
    for number in (0, 69):
        summary = analyze(path, tuning=number, fft_size=64, device="fftw")
        oracle.assert_agrees(summary, oracle.spectra_db(oracle.scene(300, number), 64, 16))
