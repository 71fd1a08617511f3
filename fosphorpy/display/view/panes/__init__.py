"""The panes, from the top of the picture down. A new one is a module here and its place in `PANES`."""

from .events import EventList
from .frequency_axis import FrequencyAxis
from .samples import BoxSamples
from .spectrum import Spectrum
from .status_line import StatusLine
from .tables import TABLES
from .timeline import Timeline
from .toolbar import Toolbar
from .waterfall import Waterfall

PANES = (
    Toolbar(),
    Spectrum(),
    FrequencyAxis(),
    Waterfall(),
    BoxSamples(),
    EventList(),
    *TABLES,
    Timeline(),
    StatusLine(),
)
