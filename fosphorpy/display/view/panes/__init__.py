"""The panes, from the top of the picture down. A new one is a module here and its place in `PANES`."""

from .events import Events
from .frequency_axis import FrequencyAxis
from .samples import Samples
from .spectrum import Spectrum
from .status_line import StatusLine
from .tables import TABLES
from .timeline import Timeline
from .toolbar import Toolbar
from .waterfall import Waterfall

PANES = (Toolbar(), Spectrum(), FrequencyAxis(), Waterfall(), Samples(), Events(), *TABLES, Timeline(), StatusLine())
