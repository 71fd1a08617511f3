"""Where the top-level kernels/ and assets/ folders are: inside an installed package, or beside a checkout's."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
_ROOT = PACKAGE if (PACKAGE / "kernels").is_dir() else PACKAGE.parent
KERNELS = _ROOT / "kernels"
ASSETS = _ROOT / "assets"
