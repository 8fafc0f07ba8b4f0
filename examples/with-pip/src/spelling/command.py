"""`spelling WORD` prints the Python keyword or builtin that is nearest to WORD."""

import argparse
import builtins
import keyword

from spelling import nearest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word")
    print(nearest(parser.parse_args().word, [*keyword.kwlist, *dir(builtins)]))
