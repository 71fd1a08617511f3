"""Working a widget as a user would, without drawing it."""

import itertools
import re

from fosphorpy.display.view.compose import compose


def composed(widget, width=1280, height=800, scale=1.0):
    widget.wait()
    viewer = widget._viewer
    viewer.size = width, height, scale
    viewer.last_scene = compose(viewer.scene(viewer.size))
    return viewer.last_scene


def texts(scene):
    return [label.text.replace("\N{MINUS SIGN}", "-") for layer in scene.under + scene.over for label in layer.labels]


def drag(widget, start, stop, **details):
    widget.handle("press", *start, **details)
    widget.handle("move", *stop)
    widget.handle("release", *stop)


def place_of(widget, target, size=(1280, 800, 1.0)):
    rect = next(rect for layer in composed(widget, *size).over for rect, name, _ in layer.buttons if name == target)
    return rect.x + 5, rect.y + 5


def click_on(widget, target, size=(1280, 800, 1.0), **details):
    drag(widget, *[place_of(widget, target, size)] * 2, **details)


def choose(widget, section, words, typed="", size=(1280, 800, 1.0)):
    """From the menu."""
    for target in ("menu", ("section", section), ("action", words)):
        click_on(widget, target, size)
    if typed:
        keys(widget, *typed)
        click_on(widget, "OK", size)


def enter(widget, chip, typed):
    click_on(widget, chip)
    keys(widget, *typed)
    click_on(widget, "OK")


def assert_no_overprint(scene):
    """No label meets another, lies under a later panel, or leaves the picture."""
    boxes = []
    for layer in scene.under + scene.over:
        assert [text for box, text in boxes if any(map(box.meets, layer.covers))] == []
        boxes += [(layer.bounds(label), label.text) for label in layer.labels]
    assert [(a, b) for (one, a), (other, b) in itertools.combinations(boxes, 2) if one.meets(other)] == []
    width, height = scene.layout.width, scene.layout.height
    assert [text for box, text in boxes if box.x < 0 or box.y < 0 or box.right > width or box.bottom > height] == []


def keys(widget, *names):
    for name in names:
        widget.handle("key", key=name)


def shown(widget):
    return " ".join(texts(composed(widget)))


def number(widget, pattern):
    """The number that the pattern's # stands for, with any prefix that follows it applied."""
    match = re.search(pattern.replace("#", r"(-?[\d.]+) ?([µmkM]?)"), text := shown(widget))
    assert match, text
    return float(match[1]) * {"µ": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "M": 1e6}[match[2]]


def y_of(widget, seconds):
    """The height in the waterfall of an input time."""
    scene = composed(widget)
    in_view, rect = scene.in_view(), scene.time.rect
    return rect.y + (in_view.stop - seconds * scene.rate) / in_view.length * rect.height


def drag_box(widget, start_s, stop_s, low_hz, high_hz):
    corners = [
        (y_of(widget, seconds), widget.hz_to_x(hz))[::-1] for seconds, hz in ((start_s, low_hz), (stop_s, high_hz))
    ]
    drag(widget, *corners, button="right")
