"""Running the benchmark and printing it."""

from collections.abc import Iterable
from dataclasses import asdict

from ...core.errors import DeviceError, InputError, printable
from ...core.threads import cores
from ...core.units import format_si
from ...engines.devices.choose import candidates
from ..reports import print_json
from ..terminal import print_message
from . import calls, cases, detection, drawing, examining, network, starting, sweeps, window
from .figure import Figure
from .signals import noise_file

_ROW = "{:<32}{:>6}{:>9}{:>12}{:>12}  {}"


def _row(result: cases.Result) -> str:
    case, rate = result.case, result.samples_per_s
    notes = [f"{case.format} {case.signal}, {case.route}"]
    notes += [words for words, applies in (("trigger", case.trigger), ("FFTW engine", case.fftw)) if applies]
    versus = ""
    if other := result.yardstick_samples_per_s:
        versus = f"{rate / other:.2f} of {result.yardstick} ({format_si(other, '')})"
    rates = format_si(rate, ""), format_si(result.spectra_per_s, "")
    return _ROW.format(", ".join(notes), case.fft_size, f"{case.overlap:.0%}", *rates, versus).rstrip()


def _figure_row(figure: Figure) -> str:
    other = figure.yardstick_value
    versus = f"{figure.value / other:.2f} of {figure.yardstick} ({format_si(other, figure.unit)})" if other else ""
    value = f"{figure.value:.1%}" if figure.unit == "cores" else format_si(figure.value, figure.unit)
    return f"{figure.name:<47}{value:>12}{'':12}  {versus}".rstrip()


def _collect(figures: Iterable[Figure], as_json: bool) -> list[dict[str, object]]:
    collected = []
    for figure in figures:
        collected.append(figure._asdict())
        if not as_json:
            print(_figure_row(figure), flush=True)
    return collected


def run_benchmark(spec: str | None, as_json: bool, every_size: bool) -> None:
    device = next(candidates(spec))
    if device.type == "simulator":
        raise InputError(f"{device.name} is a simulator, which would take hours over the benchmark")
    print_message(f"using {device.name} [{device.id}]")
    if not as_json:
        print(_ROW.format("medians, every output on", "points", "overlap", "samples/s", "spectra/s", "yardstick"))
    results = []
    for result in cases.run(device, cases.plan(device, every_size)):
        values = asdict(result)
        results.append(values.pop("case") | values)
        if not as_json:
            print(_row(result), flush=True)
    with noise_file(device) as path:
        sections = {
            "calls": calls.figures(device, path),
            "starting": starting.figures(device, path),
            "window": window.figures(device, path),
            "examining": examining.figures(device, path, with_large_files=every_size),
            "network": network.figures(device),
            "detection": detection.figures(device),
            "sweeps": sweeps.figures(device, with_large_files=every_size),
        }
        figures = {name: _collect(section, as_json) for name, section in sections.items()}
    try:
        drawn = drawing.measure(device.id)
    except DeviceError as error:
        print_message(f"drawing is not measured: {error}")
        drawn = None
    if as_json:
        machine = {"device": device.name, "id": device.id, "cores": cores()}
        print_json(machine | {"results": results} | figures | {"drawing": drawn})
    elif drawn:
        line = "a {size} frame: {python_ms:.1f} ms of Python, {frame_ms:.1f} ms in all, on {renderer}"
        print(printable(line.format(**drawn)))
