"""A stream's first bytes get the same look as a file's."""

from ...core.block import Info
from ...core.encoding import Bytes
from ...core.errors import NotSamplesError
from ...core.options import Input
from .. import sniff
from ..containers.open_file import START_BYTES
from ..containers.table import recognise


class StartCheck:
    def __init__(self, name: str, options: Input) -> None:
        self._name, self._options = name, options
        self._start: bytes | None = b""
        self._has_objected = False

    def refuse_containers(self, start: bytes) -> None:
        if self._has_objected or not (container := recognise(start)):
            return
        self._has_objected = True
        if container.refused or container.holds_sweeps:
            error = container.refusal(self._name)
        else:
            tool = container.compression
            advice = f"pipe it through {tool} -dc" if tool else "save it, and open the file"
            error = NotSamplesError(f"{self._name}: is {container.title}, which is not read from a stream; {advice}")
        sniff.refuse(error, self._options)

    def look_at(self, data: Bytes, info: Info) -> None:
        """Judges the samples once there are enough."""
        if self._start is None:
            return
        self._start += data[: START_BYTES - len(self._start)].tobytes()
        if len(self._start) < START_BYTES:
            return
        start, self._start = self._start, None
        if info.container == "WAV":
            if self._options.format is None:
                sniff.check_stereo(self._name, [start], info.encoding)
        elif info.container != "VITA 49":
            self.refuse_containers(start)
            sniff.check(self._name, [start], info.encoding, self._options.format is not None)
