"""The command's entry: nothing heavy is imported until Ctrl-C can be caught."""

import gc
import sys


def main() -> int:
    try:
        gc.disable()  # what the imports make lasts to the end, and looking through it takes a tenth of their time
        from .cli import main as cli

        gc.freeze()
        gc.enable()
        return cli.main()
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
