"""What cannot be split, and why."""

import os
from concurrent.futures import Executor

from ...core.errors import InputError
from ...core.options import Options
from ...sources.base import Source
from ...sources.file import FileRecording
from ...sources.opening import is_stream
from ...sources.recording import Player
from ...triggers.trigger import Trigger
from ..checks import check_is_trigger


def _refusal(what: str, reason: str, remedy: str = "") -> InputError:
    advice = f"{remedy}, or leave out the executor" if remedy else "leave out the executor"
    return InputError(f"{what} cannot be split over an executor: {reason}; {advice}")


def check_request(source: object, options: Options, executor: object) -> None:
    """Before the input is opened, which would already take a stream's samples."""
    if not isinstance(executor, Executor):
        hint = "; for a Dask client, give client.get_executor()" if hasattr(executor, "get_executor") else ""
        raise TypeError(f"the executor must be a concurrent.futures.Executor, not {executor!r}{hint}")
    if not isinstance(source, str | os.PathLike):
        raise _refusal("an array", "workers open a path themselves", "save it to a file")
    if _is_stream(source):
        raise _refusal(f"{source}: a pipe or a URL", "it can be read only once, in order", "record it to a file")
    if options.settings.remove_dc:
        raise _refusal("remove_dc", "the mean that it subtracts depends on all earlier samples")
    check_is_trigger(options.events.trigger)
    if options.events.trigger is not None:
        _check_trigger(options.events.trigger)


def _is_stream(path: str | os.PathLike[str]) -> bool:
    try:
        return is_stream(path)
    except OSError:  # opening it says what is wrong
        return False


def _check_trigger(trigger: Trigger) -> None:
    if trigger.detect:
        raise _refusal("detection", "the floor and the signals under way depend on all earlier samples")
    if trigger.merge_gap_s or trigger.max_duration_s:
        raise _refusal("a trigger that merges or splits its events", "where one starts depends on those before it")
    if trigger.holdoff_s:
        raise _refusal("a trigger with holdoff_s", "where an event may start depends on all events before it")
    if trigger.margin_db is not None:
        reason = "the later pieces would have to wait until it is learnt"
        raise _refusal("a trigger that learns its mask (margin_db)", reason, "give it a mask")
    if trigger.density is not None:
        raise _refusal("a density trigger", "its dwells would lie across the seams between pieces")


def recording_of(source: Source) -> FileRecording:
    if source.info.tuning.is_swept:
        raise _refusal(f"{source.info.name}: a log of sweeps", "its rows make sense only when read from the start")
    if not (isinstance(source, Player) and isinstance(source.recording, FileRecording)):
        raise _refusal(f"{source.info.name}: a stream", "it can be read only once, in order", "record it to a file")
    if source.recording.compressed:
        reason = "every worker would have to decompress it from its start"
        raise _refusal(f"{source.info.name}: a compressed file", reason, "decompress it first")
    return source.recording
