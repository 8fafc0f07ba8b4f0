# category: untyped
"""Parses a web server's log and reports on its sessions."""

from collections import defaultdict

PATHS = [
    "/",
    "/login",
    "/cart?item=12&n=2",
    "/search?q=red+shoes&page=3",
    "/static/app.js",
    "/api/v1/users/77",
]


class Request:
    def __init__(self, host, second, method, path, query, status, size):
        self.host = host
        self.second = second
        self.method = method
        self.path = path
        self.query = query
        self.status = status
        self.size = size

    @property
    def failed(self) -> bool:  # mypyc fails on a property without an annotation
        return self.status >= 400


def make_log(count):
    for i in range(count):
        second = i * 3
        clock = "%02d:%02d:%02d" % (second // 3600, second // 60 % 60, second % 60)
        status = 404 if i % 17 == 0 else 500 if i % 101 == 0 else 200
        size = "-" if i % 13 == 0 else i * 37 % 9000
        yield (
            f"10.0.{i % 7}.{i * i % 41} - - [{clock}] "
            f'"GET {PATHS[i * 5 % 6]} HTTP/1.1" {status} {size}\n'
        )


def parse_query(text):
    result = {}
    for pair in text.split("&"):
        if "=" in pair:
            key, value = pair.split("=", 1)
            result[key] = value.replace("+", " ")
    return result


def parse(line):
    head, request, tail = line.rstrip().split('"')
    host = head[: head.index(" ")]
    hours, minutes, seconds = (int(x) for x in head[head.find("[") + 1 : head.find("]")].split(":"))
    method, target, _ = request.split()
    path, _, query = target.partition("?")
    status, size = tail.split()
    second = hours * 3600 + minutes * 60 + seconds
    return Request(
        host,
        second,
        method,
        path,
        parse_query(query),
        int(status),
        int(size) if size.isdigit() else 0,
    )


def sessions(requests, gap=900):
    open_sessions = {}
    for request in requests:
        current = open_sessions.get(request.host)
        if current and request.second - current[-1].second > gap:
            yield open_sessions.pop(request.host)
        open_sessions.setdefault(request.host, []).append(request)
    yield from open_sessions.values()


def run():
    stats = defaultdict(lambda: {"hits": 0, "bytes": 0, "errors": 0})
    longest = 0
    for session in sessions(parse(line) for line in make_log(20000)):
        longest = max(longest, len(session))
        for request in session:
            if request.path.startswith("/static") or request.path.endswith(".js"):
                continue
            entry = stats[request.path]
            entry["hits"] += 1
            entry["bytes"] += request.size
            if request.failed:
                entry["errors"] += 1
    rows = sorted(stats.items(), key=lambda item: (-item[1]["hits"], item[0]))
    return longest, [
        "{:<20}{hits:>6}{bytes:>10}{errors:>4}".format(path, **entry) for path, entry in rows
    ]
