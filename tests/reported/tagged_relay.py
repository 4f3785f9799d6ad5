"""The faithful relay, made to pass on one header, which tells whose call a forwarded request is.

python tagged_relay.py PATIENCE RELAY'S ARGUMENTS ...

A PATIENCE other than 0 replaces the seconds that the relay waits for its backend. It ends with its stdin.
"""

import http.client
import os
import runpy
import sys
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

TAG = "x-reenacted-call"
RELAY = Path(__file__).parent.parent / "sweeps" / "relay.py"


def main(patience, *arguments):
    current = threading.local()
    parse_request, endheaders = BaseHTTPRequestHandler.parse_request, http.client.HTTPConnection.endheaders

    def take_tag(handler):
        if is_parsed := parse_request(handler):
            current.tag = handler.headers[TAG]
            del handler.headers[TAG]
        return is_parsed

    def give_tag(connection, *rest, **options):
        connection.putheader(TAG, current.tag)
        endheaders(connection, *rest, **options)
        if float(patience):
            connection.sock.settimeout(float(patience))

    BaseHTTPRequestHandler.parse_request, http.client.HTTPConnection.endheaders = take_tag, give_tag
    threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
    sys.argv, sys.path[0] = [str(RELAY), *arguments], str(RELAY.parent)
    runpy.run_path(str(RELAY), run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
