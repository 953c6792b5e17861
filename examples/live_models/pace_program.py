"""The model of pace.py as a program, which needs only the standard library.

gazerig present --model "run:python pace_program.py" --tracker mouse --participant p01 --out data/p01

Started with a port, as in `python pace_program.py 5000`, it serves --model tcp://127.0.0.1:5000 instead.
"""

import json
import socket
import sys
from typing import TextIO


def serve(requests: TextIO, replies: TextIO) -> None:
    value, last_word = 0.5, None
    for request in map(json.loads, requests):
        reply = {"id": request["id"]}
        if request["type"] == "shutdown":
            return
        if request["type"] == "start":
            reply["labels"] = ["skimming", "reading"]
        elif request["type"] == "page":
            value, last_word = 0.5, None
        elif request["type"] == "fixation":
            if (word := request["word_index"]) is not None:
                if last_word is not None:
                    value += 0.1 * ((abs(word - last_word) <= 1) - value)
                last_word = word
            reply["value"] = value
        elif request["type"] == "next_document":
            reply["document"] = min(request["candidates"], key=lambda each: len(each["text"].split()))["id"]
        replies.write(json.dumps(reply) + "\n")
        replies.flush()


if len(sys.argv) == 1:
    serve(sys.stdin, sys.stdout)
else:
    with socket.create_server(("127.0.0.1", int(sys.argv[1]))) as server:
        print(server.getsockname()[1], flush=True)
        while True:
            with server.accept()[0] as connection:
                serve(connection.makefile("r"), connection.makefile("w"))
