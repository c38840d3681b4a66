"""Play the model by hand.

To reply from another shell:
    mkfifo replies
    python -m standins.claude <>replies >requests.log &
    echo 'bash {"command": "ls"}' >replies
"""

import argparse
from contextlib import suppress

from standins.claude.console import Console


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m standins.claude",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--port", type=int, default=0, help="by default, any that is free")
    port = parser.parse_args().port
    try:
        with suppress(KeyboardInterrupt):
            Console().run(port)
    except (OSError, OverflowError) as error:
        parser.error(f"cannot serve on port {port}: {error}")


if __name__ == "__main__":
    main()
