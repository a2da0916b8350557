"""Prints orders as they arrive, and goes on across a rolling restart. Usage: follow.py http://localhost:8080"""

import json
import sys
from urllib.request import urlopen


def follow(url: str) -> str:
    """Returns the path to go on with."""
    with urlopen(url) as stream:
        for line in map(json.loads, stream):
            if "error" not in line:
                print(line["key"], flush=True)
            elif line["error"]["code"] == "shutting_down":
                return str(line["error"]["resume"])
            else:
                sys.exit(line["error"]["detail"])
    sys.exit("The connection broke.")


path = "/v1/topics/orders/records?follow=true&from=latest-1"
while True:
    path = follow(sys.argv[1] + path)
