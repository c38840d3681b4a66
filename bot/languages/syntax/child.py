"""The program that parser_process.py starts. It serves requests until its input ends."""

import pickle
import resource
import signal
import sys
from pathlib import Path


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.path[:] = [str(Path(__file__).parents[3]), *sys.argv[1:]]
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    while True:
        try:
            seconds, function, arguments = pickle.load(requests)
        except EOFError:
            return
        # Processor time, so that a busy machine does not matter. The signal ends the process.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        answer = function(*arguments)
        signal.setitimer(signal.ITIMER_PROF, 0)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    main()
