"""The keywords, typed for editors and mypy. scripts/write-keywords writes this from core/options.py."""

from collections.abc import Callable, Iterable
from typing import TypedDict

from numpy.typing import ArrayLike

from ..core.files import PathLike
from ..core.summary import Summary
from ..core.units import Range
from ..triggers.trigger import Event, Trigger


class _Common(TypedDict, total=False):
    sample_rate: float | None
    center_hz: float | None
    fft_size: int
    rbw_hz: float | None
    span: Range | None
    window: str | ArrayLike
    overlap: float
    waterfall_mode: str
    remove_dc: bool
    baseline: PathLike | Summary | None


class AnalyzerKeywords(_Common, total=False):
    format: str | None
    full_scale: float | None
    swap_iq: bool


class AnalyzeKeywords(AnalyzerKeywords, total=False):
    gain_db: float | None
    channel: int
    recording: int | str | None
    start: float | str | None
    duration: float | str | None


class ConfigureKeywords(_Common, total=False):
    gain_db: float | None
    speed: float
    loop: bool
    paused: bool
    look_back_s: float
    persistence_s: float
    hold_decay_db_s: float
    waterfall_span_s: float
    ref_level_db: float | None
    db_per_div: float | None
    level_offset_db: float
    per_hz: bool
    traces: Iterable[str]
    colormap: str
    ui_scale: float | None
    frequency_range: Range | None
    zoom_range: Range | None
    band: Range | None
    split: float
    hide: Iterable[str]
    markers: Iterable[float]
    channels: PathLike | Iterable[Range | tuple[float, float, str]]
    review: PathLike | None
    frozen: bool
    time_range: Range | None
    on_click: Callable[[float], object] | None
    on_band: Callable[[float, float], object] | None
    trigger: Trigger | None
    on_event: Callable[[Event], object] | None


class WidgetKeywords(AnalyzeKeywords, ConfigureKeywords, total=False):
    record: PathLike | None
    pre_s: float
    post_s: float
    record_limit: float | None
    record_band: bool


class AllKeywords(WidgetKeywords, total=False):
    device: str | None
    gl_sharing: str


class InputKeywords(TypedDict, total=False):
    format: str | None
    sample_rate: float | None
    center_hz: float | None
    gain_db: float | None
    full_scale: float | None
    swap_iq: bool
    channel: int
    recording: int | str | None
    start: float | str | None
    duration: float | str | None


class CutKeywords(InputKeywords, total=False):
    span: Range | None
    device: str | None
