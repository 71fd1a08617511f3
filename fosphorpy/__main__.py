"""The command's entry: nothing heavy is imported until Ctrl-C can be caught."""

import sys


def main() -> int:
    try:
        from .cli import main as cli

        return cli.main()
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
