"""The caller's side: it plans, hands out the pieces and joins their results. It opens no compute device."""

from collections import Counter, defaultdict, deque
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import closing
from dataclasses import replace

from ...core.axis import Axis, Tuning
from ...core.options import Options
from ...core.threads import SIGNALS_S
from ...sources.base import Source
from ...triggers.watch import check_reach
from ..checks import check_settings
from ..totals import Totals
from .joining import JoinedEvents, JoinedTotals
from .order import write_order
from .plan import Part, Piece, pieces_of, visits_of
from .refusals import recording_of
from .task import Result, run_piece


def run(source: Source, options: Options, tuning: int, executor: Executor) -> tuple[Totals, Axis]:
    """The totals that keep the tuning with this number, and the axis that the input ends on."""
    recording, info, trigger = recording_of(source), source.info, options.events.trigger
    tunings = info.tunings or (info.tuning,)
    check_settings(options.settings, source, tunings, identified=True)
    options = replace(options, settings=options.settings.sized_for(info.tuning))
    visits = visits_of(recording.unbroken(), options.settings, info.encoding.real)
    if trigger:
        check_reach(trigger, options.settings.axes(info))
    counts: defaultdict[Tuning, Counter[str]] = defaultdict(Counter)
    for visit in visits:
        counts[visit.tuning].update(samples=visit.samples, spectra=visit.spectra, dropped_samples=visit.dropped_samples)
    kept = next((each for number, each in enumerate(tunings) if number == tuning and counts[each]["spectra"]), None)
    # A visit that is too short for a spectrum may still have bad samples to count.
    wanted = [visit for visit in visits if visit.tuning == kept or (trigger and visit.spectra)]
    totals, events = JoinedTotals(), JoinedEvents(recording, options)
    with closing(_results(executor, info.name, write_order(recording, options), pieces_of(wanted, kept))) as results:
        for part, result in results:
            totals.take(part, result)
            events.take(part, result)
    summaries = {}
    if kept and (summary := totals.summary()):
        summaries[kept], counts[kept]["bad_samples"] = summary, totals.bad_samples
    return Totals(tunings, dict(counts), summaries), visits[-1].axis


def _results(
    executor: Executor, name: str, order: bytes, pieces: Sequence[Piece]
) -> Generator[tuple[Part, Result], None, None]:
    """In order. It lets go of each as it gives it, and cancels the rest if it is closed early or fails."""
    pending: deque[Future[list[Result]]] = deque()
    try:
        for piece in pieces:
            pending.append(executor.submit(run_piece, order, piece))
        for piece in pieces:
            while not pending[0].done():  # on Windows, Ctrl-C does not end a wait
                wait([pending[0]], SIGNALS_S)
            yield from zip(piece, pending.popleft().result(), strict=True)
    except BrokenExecutor as error:
        pending.clear()  # the pool is failing them all, and one that is cancelled meanwhile can make it hang
        raise type(error)(
            f"{name}: a worker has died or could not start, so there is no result; try again with a new pool"
        ) from error
    finally:
        for future in reversed(pending):  # from the far end, or the workers would start one after another
            future.cancel()
