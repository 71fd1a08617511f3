"""What the input and the engine are doing. Anything wrong comes first."""

import math

from ...core.errors import printable
from ...core.sweeps import SweepAxis
from ...core.units import counted, format_si
from ...pipeline.checks import length_text
from .scene import Scene
from .ticks import plain_frequency_text

_Item = tuple[int, object, str]


def status_items(scene: Scene) -> tuple[tuple[int, str, str], ...]:
    """(rank, text, ink), from left to right. Where room is short, the highest ranks go first."""
    status, frame, speed = scene.status, scene.frame, scene.status.playback.speed
    axis, rate, running = frame.axis, frame.axis.tuning.sample_rate, scene.settings is not None
    examined, settings = scene.examined, scene.settings and scene.settings.for_engine(axis.tuning)
    is_slow_to_start = not (frame.spectra or status.ended) and rate and axis.least_samples > rate
    wanted = settings and (settings.axis(axis.tuning, axis.real), settings.window_name)
    is_outdated = wanted and examined.stopped and not examined.active and wanted != (axis, frame.window)
    is_absolute = settings and settings.baseline and not settings.axis(axis.tuning, axis.real).baseline
    clipping = "Clipping: samples reach full scale, so levels may be wrong" if scene.report else "Clipping"
    items: tuple[_Item, ...] = (
        (1, printable(status.info.name.replace("\\", "/").rstrip("/").rpartition("/")[2], 48), "text"),
        (0, scene.ui.notice, "accent"),
        (0, printable(status.trouble, 80), "alert"),
        (0, status.doubt and f"Axis may be wrong: {status.doubt}", "alert"),
        (0, examined.trouble, "alert"),
        (0, status.outside_span and "The span is outside the band", "alert"),
        (0, is_absolute and "The baseline does not fit: levels are absolute", "alert"),
        (0, examined.exact < 1 and f"Rough: {math.floor(100 * examined.exact)}% exact", "alert"),
        (0, status.silent_s and f"No data for {status.silent_s} s", "alert"),
        (0, status.ended and "Ended", "accent"),
        (1, status.following and "Following", "accent"),
        (0, status.playback.paused and "Paused", "accent"),
        (0, scene.frozen and "Frozen", "accent"),
        (
            1,
            examined.active and examined.stretch and f"Examining {length_text(examined.stretch.length, rate)}",
            "accent",
        ),
        (0, examined.has_other_tunings and "Other tunings are left blank", "alert"),
        (1, examined.scrolled and status.kind != "file" and "Older than the look-back", "accent"),
        (0, examined.active and examined.exact == 1 and not frame.spectra and "No whole spectrum here", "alert"),
        (1, is_slow_to_start and f"A spectrum takes {length_text(axis.least_samples, rate, 2)}", "accent"),
        (0, is_outdated and "From before the settings changed", "alert"),
        (0, scene.ui.editing_mask and "Drag to draw the mask; M or the menu ends", "mask"),
        (0, status.recording and "Recording", "alert"),
        (0, (status.clipping or examined.clips or (scene.report and scene.report.clips)) and clipping, "alert"),
        (0, status.bad_samples and f"{status.bad_samples} bad samples", "alert"),
        (1, axis.baseline and "Relative to the baseline", "accent"),
        (0, status.dropped and f"{status.dropped} samples dropped", "alert"),
        (0, status.cut_overlap is not None and f"Overlap cut to {status.cut_overlap:.0%}", "alert"),
        (1, scene.trigger and scene.trigger.detect and "Detecting", "mask"),
        (1, scene.review and f"Reviewing {printable(scene.review.path.name, 48)}", "mask"),
        (1, status.events is not None and counted(status.events, "event"), "mask"),
        (
            2,
            speed != 1
            and not (status.ended and axis.tuning.is_swept)
            and not status.following
            and ("Full speed" if math.isinf(speed) else f"Speed {speed:g}\N{MULTIPLICATION SIGN}"),
            "accent",
        ),
        *(_of_sweeps(scene, axis) if isinstance(axis, SweepAxis) else _of_samples(scene)),
        (8, running and printable(status.device, 60), "dim"),
    )
    return tuple((rank, str(text), role) for rank, text, role in items if text)


def _of_sweeps(scene: Scene, axis: SweepAxis) -> tuple[_Item, ...]:
    merged, sweeps, skipped = axis.tuning.bins.merged, scene.frame.spectra, scene.status.skipped
    row = "record" if scene.status.info.container.endswith("binary") else "line"
    pace = length_text(axis.window_samples, axis.tuning.sample_rate, 2)
    return (
        (2, skipped and f"{counted(skipped, row)} skipped", "alert"),
        (1, not axis.baseline and "Levels are the tool's own relative dB", "dim"),
        (1, "No intercept time", "dim"),
        (3, f"{axis.bins:,} bins of {format_si(axis.step_hz, 'Hz')}", "dim"),
        (2, merged > 1 and f"Each the maximum of {merged}", "accent"),
        (4, "1 sweep" if sweeps == 1 else f"{sweeps:,} sweeps, {pace} apart", "dim"),
    )


def _of_samples(scene: Scene) -> tuple[_Item, ...]:
    status, frame, examined, running = scene.status, scene.frame, scene.examined, scene.settings is not None
    axis, rate = frame.axis, frame.axis.tuning.sample_rate
    intercept = (axis.fft_size + frame.hop) * axis.stride - 1
    span = scene.settings.span if scene.settings and examined.active else axis.span
    per_second = format_si(status.spectra_per_s, "").replace(" ", "")
    return (
        (2, rate and axis.tuning.center_hz and plain_frequency_text(axis, axis.tuning.center_hz, 1), "dim"),
        (2, format_si(rate, "S/s", 6) if rate else "Rate unknown", "dim"),
        (3, status.gain_db is not None and f"Gain {status.gain_db:g} dB", "dim"),
        (2, span and "Span " + format_si(span[1] - span[0], "Hz" if rate else "cyc"), "accent"),
        (7, f"FFT {axis.fft_size}", "dim"),
        (3, f"RBW {format_si(frame.rbw_hz, 'Hz')}" if rate else f"RBW {frame.rbw_hz:.3g}", "dim"),
        (5, "Intercept " + (format_si(intercept / rate, "s") if rate else f"{intercept} samples"), "dim"),
        (6, f"{per_second} spectra/s" if running and not examined.active else f"{frame.spectra:,} spectra", "dim"),
        (4, f"{math.floor(1000 * status.processed) / 10:g}% processed", "dim" if status.processed == 1 else "alert"),
    )
