"""The promises: which way imports run, what is public, and what stored files hold."""

import ast
import graphlib
import inspect
import json
import re
import runpy
import zipfile
from dataclasses import fields

import numpy as np
import oracle
import pytest
from support import ROOT, python, read_all

import fosphorpy
from fosphorpy.cli.arguments import make_parser
from fosphorpy.core.frame import ALL_TRACES
from fosphorpy.core.options import PARTS, ROWS, THEMES
from fosphorpy.core.windows import WINDOWS
from fosphorpy.display.view.keys import KEYS

FIXTURES = ROOT / "tests" / "fixtures"
PACKAGE = ROOT / "fosphorpy"
LAYERS = ["core", "sources", "engines", "triggers", "pipeline", "display", "cli"]
KEYWORDS = [name for name in ROWS if name not in ("device", "gl_sharing")]  # the signatures name those two


def imports():
    """What each module imports from the package, by dotted name: in functions and for type checking too."""
    found = {}
    for path in PACKAGE.rglob("*.py"):
        parts, names = path.relative_to(ROOT).with_suffix("").parts, set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                base = ".".join([*(parts[: -node.level] if node.level else ()), *filter(None, [node.module])])
                for alias in node.names:
                    place = ROOT.joinpath(*base.split("."), alias.name)
                    names.add(f"{base}.{alias.name}" if place.is_dir() or place.with_suffix(".py").exists() else base)
            elif isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
        found[".".join(parts).removesuffix(".__init__")] = {name for name in names if name.startswith("fosphorpy")}
    return found


def test_imports_run_one_way():
    def layer(module):
        folder = [*module.split("."), ""][1]
        return LAYERS.index(folder) if folder in LAYERS else len(LAYERS)

    found = imports()
    assert [(user, used) for user in found for used in found[user] if layer(used) > layer(user)] == []
    graphlib.TopologicalSorter(found).prepare()  # raises at a circle
    view = [name for name in found if name.startswith("fosphorpy.display.view.")]
    assert [name for name in view if any(".gl" in used for used in found[name])] == []


def test_the_top_has_only_public_paths_and_the_tests_mirror_the_layers():
    def folders(root):
        return {path.parent.relative_to(root) for path in root.glob("*/**/*.py")}

    assert {path.stem for path in PACKAGE.glob("*.py")} == {"__init__", "__main__", "gnuradio", "qt", "summary"}
    assert (
        {folder.parts[0] for folder in folders(PACKAGE)} == {*LAYERS} == {f.parts[0] for f in folders(ROOT / "tests")}
    )
    assert folders(ROOT / "tests") <= folders(PACKAGE)


def test_import_loads_nothing_heavier_than_numpy():
    code = "import sys; from fosphorpy import *; print(*{name.split('.')[0] for name in sys.modules})"
    heavy = {"pyopencl", "pyfftw", "OpenGL", "glfw", "PIL", "scipy", "tqdm", "qtpy", "zmq", "sigmf"}
    assert not heavy & set(python(code).stdout.split())


def parameters(function):
    return re.sub(
        r"\s+",
        " ",
        str(
            inspect.Signature([p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()])
        ),
    )


def surface():
    lines = []
    for name in fosphorpy.__all__:
        thing = getattr(fosphorpy, name)
        if inspect.isclass(thing) and issubclass(thing, Exception):
            lines.append(f"{name}({thing.__base__.__name__})")
            continue
        data = [field.name for field in fields(thing)] if hasattr(thing, "__dataclass_fields__") else []
        lines += [name + parameters(thing)] if not data or name == "Trigger" else [f"{name}.{each}" for each in data]
        for member, value in vars(thing).items() if inspect.isclass(thing) else ():
            if not member.startswith("_") and member not in data:
                lines.append(
                    f"{name}.{member}" + (parameters(getattr(thing, member)) if not isinstance(value, property) else "")
                )
    lines += [f"keyword {name}" for name in KEYWORDS]
    lines += [f"flag {flag}" for action in make_parser()._actions for flag in action.option_strings]
    lines += [f"name {name}" for name in (*WINDOWS, *THEMES, *ALL_TRACES, *PARTS)]
    lines += [f"key {key}" for key in KEYS]
    for module in ("qt", "gnuradio"):
        (kind,) = [
            node
            for node in ast.parse((ROOT / "fosphorpy" / f"{module}.py").read_text("utf-8")).body
            if isinstance(node, ast.ClassDef)
        ]
        members = [
            node.name if isinstance(node, ast.FunctionDef) else node.targets[0].id
            for node in kind.body
            if isinstance(node, ast.FunctionDef | ast.Assign)
        ]
        lines += [
            f"{module}.{kind.name}.{name}"
            for name in members
            if not re.search(r"^_|(Event|GL|Hint)$|^(work|start|stop)$", name)
        ]
    return sorted(lines)


def test_the_public_surface_is_as_promised():
    """Lines may be added to the fixture, and never changed or removed."""
    assert surface() == (FIXTURES / "public-surface.txt").read_text("utf-8").splitlines()


def test_the_docs_name_every_keyword():
    embedding = (ROOT / "docs" / "embedding.md").read_text("utf-8")
    assert [name for name in ROWS if f"`{name}`" not in embedding] == []


@pytest.mark.parametrize("name", ["write-containers", "write-keys"])
def test_the_manuals_tables_are_up_to_date(name):
    script = runpy.run_path(ROOT / "scripts" / name)
    assert script["TARGET"].read_text("utf-8") == script["page"](), f"run scripts/{name}"


def test_links_in_the_docs_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page, target)


def test_a_version_1_export_opens_whole():
    summary, stored = fosphorpy.Summary.load(FIXTURES / "v1.npz"), np.load(FIXTURES / "v1.npz", allow_pickle=False)
    for name in stored.files:
        np.testing.assert_array_equal(getattr(summary, name), stored[name])
    samples = read_all(FIXTURES / "v1.sigmf-meta")[1]
    oracle.assert_agrees(summary, oracle.spectra_db(samples, 64, 16))
    table = np.genfromtxt(FIXTURES / "v1.csv", delimiter=",", names=True)
    np.testing.assert_allclose(table["max_db"], summary.max_db, atol=1e-3)


def test_a_later_export_or_another_file_is_refused_clearly(tmp_path):
    np.savez(tmp_path / "x.npz", format_version=2)
    with pytest.raises(fosphorpy.InputError, match="newer"):
        fosphorpy.Summary.load(tmp_path / "x.npz")
    with pytest.raises(fosphorpy.InputError, match="not a whole"):
        fosphorpy.Summary.load(FIXTURES / "v1.csv")
    with zipfile.ZipFile(FIXTURES / "v1.npz") as whole, zipfile.ZipFile(tmp_path / "x.npz", "w") as damaged:
        for name in whole.namelist():
            damaged.writestr(name, b"" if name == "hits.npy" else whole.read(name))
    with pytest.raises(fosphorpy.InputError, match="not a whole"):
        fosphorpy.Summary.load(tmp_path / "x.npz")


def test_a_version_1_recording_mask_and_event_agree():
    stored, events = fosphorpy.Event(**json.loads((FIXTURES / "v1.jsonl").read_text("utf-8"))), []
    trigger = fosphorpy.Trigger(mask=FIXTURES / "v1-mask.csv")
    assert trigger.mask == ((433.6e6, -25), (434.2e6, -20))
    summary = fosphorpy.analyze(
        FIXTURES / "v1.sigmf-meta", fft_size=64, trigger=trigger, on_event=events.append, device="fftw"
    )
    (event,) = events
    assert (summary.sample_rate, summary.center_hz, summary.start_time) == (
        1e6,
        433.92e6,
        pytest.approx(1577934245, abs=1),
    )
    assert (event.peak_hz, event.peak_db, event.utc) == (
        stored.peak_hz,
        pytest.approx(stored.peak_db, abs=0.02),
        stored.utc,
    )
    assert event.peak_db == pytest.approx(20 * np.log10(0.4 * 128 / 100), abs=0.2)
    assert read_all(FIXTURES / "v1.sigmf-meta")[0].annotations[0][:2] == (event.start_sample, event.stop_sample)
