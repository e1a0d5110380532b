import sys

from examples.demo import captured, live
from examples.demo.stage import Derailed, say
from testbed.programs import Unavailable, find


def main() -> None:
    try:
        programs = find()
    except Unavailable as error:
        say(f"No real control plane: {error}.", style="yellow")
        return captured.show()
    return live.show(programs)


try:
    main()
except Derailed as error:
    sys.exit(f"The demo went wrong: {error}")
except KeyboardInterrupt:
    sys.exit(130)
