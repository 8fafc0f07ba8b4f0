"""Times `run()` of one module in this process: `python -P measure.py FOLDER MODULE`.

Prints the least CPU time of 3 to 30 calls after a warm-up, the peak resident memory after the
first three of them, and every distinct checksum.
"""

import gc
import importlib
import sys
import time


def peak_kilobytes() -> int:
    """From Linux's /proc, because getrusage also counts the process that started this one."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM:"))


def main(folder: str, name: str) -> None:
    sys.path.insert(0, folder)
    run = importlib.import_module(name).run
    checksums = {repr(run())}
    times: list[float] = []
    while len(times) < 3 or (len(times) < 30 and sum(times) < 0.3):
        gc.collect()
        start = time.process_time()
        result = run()
        times.append(time.process_time() - start)
        checksums.add(repr(result))
        if len(times) == 3:
            peak = peak_kilobytes()
    print((min(times), peak, sorted(checksums)))


if __name__ == "__main__":
    main(*sys.argv[1:])
