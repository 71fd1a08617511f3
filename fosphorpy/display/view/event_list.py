"""Which rows of the list of events are in view, and which is chosen."""

from .layout import Layout
from .scene import Scene
from .table_drawing import row_height


def rows_in(layout: Layout) -> int:
    """Below the headings."""
    return max(0, int(dict(layout.rects)["events"].height) // row_height(layout) - 1)


def first_place(scene: Scene) -> int:
    table, state = scene.listed, scene.ui.event_list
    index = table.index_of(state.top)
    place = 0 if index is None else int(table.sorted_by(state.column, state.descending)[1][index])
    return max(0, min(place, len(table) - rows_in(scene.layout)))


def listed_choice(scene: Scene) -> int | None:
    """The index of the chosen event, which may be listed at another place in the input than its box has."""
    event, placed = scene.ui.visited_event, scene.review.placed if scene.review else None
    if placed:
        event = scene.ui.event_list.unopened or next((listed for listed in placed if placed[listed] == event), None)
    return scene.listed.index_of(event)
