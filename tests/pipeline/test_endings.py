"""However a run ends, nothing is lost and nothing hangs."""

import gc
import json
import os
import signal
import socket
import subprocess
import threading
import time
import weakref
from contextlib import ExitStack

import numpy as np
import oracle
import peers
import psutil
import pytest
import support
import systems
from support import burst, python, until

from fosphorpy import Analyzer, FosphorWidget, Summary, Trigger, analyze


def recorded_events(folder):
    return [note for path in folder.glob("*.sigmf-meta") for note in json.loads(path.read_text())["annotations"]]


@pytest.mark.parametrize("last_line", ["", "del widget"])
def test_leaving_python_without_close_loses_no_event(tmp_path, device, last_line):
    code = f"""
        import sys, oracle, fosphorpy
        on_event = lambda event: print(event.stop_sample)
        widget = fosphorpy.FosphorWidget(
            trigger=fosphorpy.Trigger(level_db=-30), on_event=on_event, record=sys.argv[1], device=sys.argv[2]
        )
        widget.push(oracle.noise(5_000_192, -60))
        widget.push(oracle.tone(4096, 0.25))
        {last_line}
    """
    result = python(code, tmp_path, device)
    assert (result.stdout, result.stderr, len(recorded_events(tmp_path))) == ("5004288\n", "", 1)


@pytest.mark.parametrize("work", ["analyzer.feed(samples)", "fosphorpy.analyze(samples, device=sys.argv[1])"])
def test_leaving_python_while_a_daemon_thread_works(opencl, work):
    code = f"""
        import sys, threading, oracle, fosphorpy
        analyzer, samples, working = fosphorpy.Analyzer(device=sys.argv[1]), oracle.scene(100_000), threading.Event()
        def work():
            while True:
                {work}
                working.set()
        threading.Thread(target=work, daemon=True).start()
        working.wait()
    """
    assert [python(code, opencl.id).stderr for _ in range(3)] == [""] * 3


def test_a_forked_worker_uses_fftw_once_the_parent_has_used_opencl(opencl):
    systems.skip_unless(systems.LINUX, "only Linux forks safely")
    code = """
        import multiprocessing, sys, oracle, fosphorpy
        def work(_):
            return fosphorpy.analyze(oracle.scene(9000), device=sys.argv[1])
        first = work(0)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            (summary,) = pool.map_async(work, [0]).get(60)
        print(summary.device, abs(summary.mean_db - first.mean_db).max() < 0.02)
    """
    result = python(code, opencl.id)
    assert (result.stdout, "does not survive a fork" in result.stderr) == ("FFTW True\n", True)


def test_a_call_that_races_close_works_or_says_closed(device):
    def keep_calling(call):
        try:
            while True:
                started.set()
                call()
        except Exception as error:
            errors.append(repr(error))

    for _ in range(4):
        widget, errors, started = FosphorWidget(device=device), [], threading.Event()
        widget.push(burst())
        calls = (
            widget.summary,
            lambda widget=widget: widget.push(burst()),
            lambda widget=widget: widget.snapshot(100, 80),
            lambda widget=widget: widget.configure(overlap=np.random.choice([0, 0.5]), frozen=np.random.rand() < 0.5),
        )
        threads = [threading.Thread(target=keep_calling, args=(call,)) for call in calls]
        for thread in threads:
            thread.start()
        started.wait()
        widget.summary()
        widget.close()
        for thread in threads:
            thread.join()
        assert errors == ["ValueError('the widget is closed')"] * 4


def test_on_event_may_use_the_widget_while_it_closes():
    seen = []
    with FosphorWidget(trigger=Trigger(level_db=-30), device="fftw") as widget:
        widget.configure(on_event=lambda event: seen.append(widget.summary().samples))
        widget.push(oracle.tone(9000, 0.25))
    assert seen == [9000]


@pytest.mark.timeout(60)
def test_any_error_in_the_recordings_writer_is_raised(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: 1 / 0)
    widget = FosphorWidget(trigger=Trigger(level_db=-30), record=tmp_path, device="fftw")
    widget.push(burst())
    with pytest.raises(ZeroDivisionError):
        widget.close()


@pytest.mark.parametrize("nohup", [False, True])
def test_a_hangup_writes_the_outputs_unless_it_is_ignored(tmp_path, nohup):
    systems.skip_unless(not systems.WINDOWS, "Windows has no SIGHUP")
    command = [*support.COMMAND, "--export", tmp_path / "x.npz", "--trigger-level", "-30", "--events", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(["nohup", *command] if nohup else command, **pipes) as process:
        process.stdin.write(burst().tobytes())
        process.stdin.flush()
        process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGHUP)
        process.communicate(burst().tobytes()) if nohup else process.wait()
    assert process.returncode == (0 if nohup else 128 + signal.SIGHUP)
    assert Summary.load(tmp_path / "x.npz").samples in ([18000] if nohup else range(4500, 9001))


@pytest.mark.parametrize("kind", ["pipe", "tcp", "udp"])
def test_ctrl_c_ends_a_run_whose_source_has_fallen_silent(tmp_path, kind):
    samples, done, port = burst(), threading.Event(), support.free_port(socket.SOCK_DGRAM)
    job = "--format", "cf32", "--export", tmp_path / "x.npz", "--trigger-level", "-30", "--events", "-"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with ExitStack() as stack:
        if kind == "tcp":
            port = stack.enter_context(peers.serving(lambda client: (client.sendall(samples), done.wait())))
        stack.callback(done.set)
        command = [*support.COMMAND, "-" if kind == "pipe" else f"{kind}://127.0.0.1:{port}", *job, "--device", "fftw"]
        process = stack.enter_context(subprocess.Popen(command, **pipes, **systems.OWN_CONSOLE))
        stack.callback(process.kill)
        if kind == "pipe":
            process.stdin.write(samples.tobytes())
            process.stdin.flush()
        elif kind == "udp":
            sender = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            until(lambda: port in [each.laddr.port for each in psutil.net_connections("udp4")])
            for part in np.split(samples, 9):
                sender.sendto(part, ("127.0.0.1", port))
        assert b"start_sample" in process.stdout.readline()
        time.sleep(0.5)
        systems.press_ctrl_c(process)
        assert process.wait(60) == 130
    assert Summary.load(tmp_path / "x.npz").samples == len(samples)


def test_an_event_under_way_is_kept_when_the_x_server_goes(tmp_path):
    with support.virtual_screen() as (server, display):
        job = "--trigger-level", "-30", "--events", tmp_path / "x.jsonl", "--record", tmp_path, "--device", "fftw"
        pipes = dict.fromkeys(("stdin", "stderr"), subprocess.PIPE)
        with subprocess.Popen(
            [*support.COMMAND, *job], env=support.HEADLESS | {"DISPLAY": display}, **pipes
        ) as process:
            process.stdin.write(oracle.tone(50_000, 0.25).tobytes())
            process.stdin.flush()
            until(lambda: b"using" in process.stderr.readline())
            until(lambda: list(tmp_path.glob("*.sigmf-data")))
            server.terminate()
            assert (process.wait(60), b"X server has gone" in process.stderr.read()) == (1, True)
    assert json.loads((tmp_path / "x.jsonl").read_text())["start_sample"] == 0
    assert len(recorded_events(tmp_path)) == 1


def test_on_event_may_draw_at_exit_and_its_error_is_shown():
    code = """
        import time, support, fosphorpy
        def on_event(event):
            time.sleep(0.2)
            print(widget.snapshot(100, 80).shape, 1 / (event.start_sample < 18000))
        widget = fosphorpy.FosphorWidget(trigger=fosphorpy.Trigger(level_db=-30), on_event=on_event, device="fftw")
        for _ in range(3):
            widget.push(support.burst())
    """
    result = python(code)
    assert (result.stdout, "ZeroDivisionError" in result.stderr) == ("(80, 100, 3) 1.0\n" * 2, True)


def test_an_analyzer_may_close_from_on_event_and_be_fed_at_exit():
    code = """
        import atexit, support, fosphorpy
        atexit.register(lambda: (last.feed(support.burst()), print(last.summary().samples)))
        last = fosphorpy.Analyzer(device="fftw")
        one = fosphorpy.Analyzer(trigger=fosphorpy.Trigger(level_db=-30), on_event=lambda e: one.close(), device="fftw")
        one.feed(support.burst())
    """
    result = python(code)
    assert (result.stdout, result.stderr) == ("9000\n", "")


def test_nothing_waits_for_the_garbage_collector(device):
    samples, analyzer = burst().copy(), Analyzer(trigger=Trigger(level_db=-30), device=device)
    analyzer.feed(samples)
    references = weakref.ref(samples), weakref.ref(analyzer._pipeline._processor.engine.backend)
    gc.disable()
    try:
        analyze(samples, trigger=Trigger(level_db=-30), device=device)
        del samples, analyzer
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()
