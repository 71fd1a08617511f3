"""Where the cache is, and the top-level kernels/ and assets/: inside an installed package, or beside a checkout's."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
_ROOT = PACKAGE if (PACKAGE / "kernels").is_dir() else PACKAGE.parent
KERNELS = _ROOT / "kernels"
ASSETS = _ROOT / "assets"


def cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("fosphorpy")
