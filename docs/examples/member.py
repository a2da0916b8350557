"""Processes orders as a member of `printers`, at least once. Usage: member.py http://localhost:8080"""

import json
import sys
from urllib.request import urlopen


def main(service: str) -> None:
    options = json.dumps({"topics": ["orders"]}).encode()
    with urlopen(f"{service}/v1/groups/printers/consume", options) as stream:
        commit = f"{service}/v1/jobs/{stream.headers['Kafspan-Job']}/commit"
        for text in stream:
            line = json.loads(text)
            if "offset" in line:
                print(line["key"], flush=True)
            elif "checkpoint" in line:
                urlopen(commit, text).close()
            elif "error" in line:
                sys.exit(line["error"]["detail"])
    sys.exit("The connection broke.")


main(sys.argv[1])
