"""Python's side of ClientScenariosTest: makes the call on each line of its input, and prints the outcome as JSON."""

import json
import sys
from collections.abc import Iterator

import boltmem

OPERATION = "id state bytes bytes_done error"
PROPERTIES = {
    boltmem.Broker: "local",
    boltmem.Region: "id name node size dtype shape labels sealed signal_value failure expires_at",
    boltmem.Transfer: f"{OPERATION} transport destination_id route",
    boltmem.Broadcast: f"{OPERATION} bytes_skipped nodes",
}
objects = {"boltmem": boltmem}


def describe(value):
    if type(value) in PROPERTIES:
        return {name: getattr(value, name) for name in PROPERTIES[type(value)].split()}
    if isinstance(value, boltmem.BoltmemError):
        return type(value).__name__.removesuffix("Error")
    return value.decode() if isinstance(value, bytes) else str(value)


def call(target, method, arguments, result):
    if "data" in arguments:
        arguments["data"] = arguments["data"].encode()
    others = arguments.pop("others", [])
    try:
        value = getattr(objects[target], method)(*others, **arguments)
        objects[result] = value
        return {"returned": list(value) if isinstance(value, Iterator) else value}
    except boltmem.BoltmemError as error:
        return {"raised": error, "message": str(error)}


for line in sys.stdin:
    request = json.loads(line, object_hook=lambda members: objects.get(members.get("object"), members))
    print(json.dumps(call(**request), default=describe), flush=True)
