"""Prints each order that `billing` has processed, at least once. Usage: page.py http://localhost:8080"""

import json
import sys
from urllib.request import urlopen

PAGE = "from=group:reports&if_uncommitted=earliest&reference_group=billing&limit=20"


def main(service: str) -> None:
    while True:
        with urlopen(f"{service}/v1/topics/orders/records?{PAGE}") as page:
            job: str = page.headers["Kafspan-Job"]
            # `read` raises if the stream was cut; looping over the lines would not.
            lines: list[bytes] = page.read().splitlines()
        if not lines:
            return
        for line in lines:
            print(json.loads(line)["key"])
        urlopen(f"{service}/v1/jobs/{job}/commit", json.dumps({"group": "reports"}).encode()).close()


main(sys.argv[1])
