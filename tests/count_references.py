"""On a debug interpreter, print by how many references each repeat of a topic's cases grows."""

import gc
import importlib
import json
import os
import sys

from run_cases import isolated, outcome

WARM_UPS, REPEATS = 2, 3


def growth(case, tidy):
    """The least change over several repeats, so that caches which fill up do not count."""
    totals = [0] * (WARM_UPS + REPEATS)
    for repeat in range(len(totals)):
        outcome(case)
        tidy()
        gc.collect()
        sys._clear_type_cache()
        totals[repeat] = sys.gettotalrefcount()
    return min((totals[n] - totals[n - 1] for n in range(WARM_UPS, len(totals))), key=abs)


def main(name):
    sys.path[0] = os.getcwd()
    modules = [
        importlib.import_module(n) for n in (name, f"{name}_use") if os.path.exists(f"{n}.py")
    ]
    cases = {k: v for m in modules for k, v in vars(m).items() if k.startswith("case_")}
    exceptions = [value for value in gc.get_objects() if isinstance(value, BaseException)]

    def tidy():
        """Undo the growth that a topic intends, within which a leak could hide."""
        for module in modules:
            vars(module).get("LOG", []).clear()
        for exception in exceptions:
            exception.__traceback__ = None

    gc.freeze()
    growths = {key: isolated(lambda c=case: growth(c, tidy)) for key, case in cases.items()}
    print(json.dumps(growths))


if __name__ == "__main__":
    main(sys.argv[1])
