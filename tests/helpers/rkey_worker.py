"""A worker with its own RC queue pair, written with pyverbs: rkey_worker.py BROKER_URL OWN_DEVICE"""

import ipaddress
import json
import os
import sys
import time
import urllib.error
import urllib.request

import pyverbs.enums as verbs
from pyverbs.addr import GID, AHAttr, GlobalRoute
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, SendWR

URL, DEVICE = sys.argv[1:]
SIZE = 50_000
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))

context = Context(name=DEVICE)
domain = PD(context)
buffer = MR(domain, SIZE, verbs.IBV_ACCESS_LOCAL_WRITE)
gid_index = next(i for i in range(32) if ipaddress.IPv6Address(context.query_gid(1, i).gid).ipv4_mapped)


def call(method, path, body=None):
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    with HTTP.open(urllib.request.Request(URL + path, data, method=method), timeout=300) as response:
        answer = response.read()
        return json.loads(answer) if response.headers.get_content_type() == "application/json" else answer


def refusal(method, path, body=None):
    try:
        call(method, path, body)
    except urllib.error.HTTPError as error:
        return json.load(error)["code"]
    return None


def key_of(region):
    (extent,) = region["registrations"]["verbs"][0]["extents"]
    return int(extent["address"], 16), extent["rkey"]


class Connection:
    """An error ends a queue pair, so each refusal below needs a new one."""

    def __init__(self, **fields):
        self.completions = CQ(context, 4)
        wanted = QPInitAttr(verbs.IBV_QPT_RC, scq=self.completions, rcq=self.completions, cap=QPCap(1, 1))
        self.pair = QP(domain, wanted)
        own = {"gid": context.query_gid(1, gid_index).gid, "qpNumber": self.pair.qp_num, "psn": 7}
        self.broker = call("POST", "/connections", {**own, **fields})

        attributes = QPAttr(port_num=1)
        route = GlobalRoute(dgid=GID(self.broker["gid"]), sgid_index=gid_index, hop_limit=64)
        attributes.ah_attr = AHAttr(dlid=self.broker["lid"], gr=route, is_global=1, port_num=1)
        attributes.path_mtu = self.broker["mtu"].bit_length() - 8
        attributes.dest_qp_num = self.broker["qpNumber"]
        attributes.rq_psn = self.broker["psn"]
        attributes.sq_psn = own["psn"]
        attributes.max_rd_atomic = attributes.max_dest_rd_atomic = 1
        attributes.timeout, attributes.retry_cnt = 16, 6
        self.pair.to_rts(attributes)

    def run(self, opcode, address, rkey, length):
        request = SendWR(opcode=opcode, num_sge=1, sg=[SGE(buffer.buf, length, buffer.lkey)])
        request.set_wr_rdma(rkey, address)
        self.pair.post_send(request)
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            count, completed = self.completions.poll(1)
            if count:
                return completed[0].status
            time.sleep(0.001)
        raise TimeoutError("no completion")

    def write(self, address, rkey, data):
        buffer.write(data, len(data))
        return self.run(verbs.IBV_WR_RDMA_WRITE, address, rkey, len(data))

    def read(self, address, rkey, length):
        status = self.run(verbs.IBV_WR_RDMA_READ, address, rkey, length)
        return buffer.read(length, 0) if status == verbs.IBV_WC_SUCCESS else status


DENIED = verbs.IBV_WC_REM_ACCESS_ERR
region = call("POST", "/regions", {"name": "shared", "size": SIZE, "remoteAccess": True})
neighbour = call("POST", "/regions", {"name": "neighbour", "size": SIZE})
distance = neighbour["handle"]["offset"] - region["handle"]["offset"]
assert (neighbour["handle"]["slab"], distance) == (region["handle"]["slab"], 65536)
assert [each["registrations"]["verbs"][0]["remoteAccess"] for each in (region, neighbour)] == [True, False]
address, rkey = key_of(region)

connection = Connection()
written, uploaded = os.urandom(SIZE), os.urandom(SIZE)
assert connection.write(address, rkey, written) == verbs.IBV_WC_SUCCESS
assert call("GET", "/regions/shared/data") == written
call("PUT", "/regions/shared/data", uploaded)
assert connection.read(address, rkey, SIZE) == uploaded
print("it reads and writes the region")

assert connection.read(address + SIZE - 1, rkey, 2) == DENIED
assert Connection().write(address + distance, rkey, b"x") == DENIED
assert Connection().write(*key_of(neighbour), b"x") == DENIED
assert Connection().read(*key_of(neighbour), 1) == DENIED
assert call("GET", "/regions/neighbour/data") == bytes(SIZE)
print("it cannot reach the neighbour")

sealed_key = key_of(call("POST", "/regions/shared/seal"))
assert Connection().write(address, rkey, b"x") == DENIED
assert Connection().write(*sealed_key, b"x") == DENIED
assert Connection().read(*sealed_key, SIZE) == uploaded
print("a seal leaves a key that only reads")

expiring = Connection(ttlSeconds=1)
deadline = time.monotonic() + 120
while expiring.read(*sealed_key, 1) == uploaded[:1]:
    assert time.monotonic() < deadline, "the connection did not expire"
    time.sleep(0.2)
assert refusal("DELETE", f"/connections/{expiring.broker['id']}") == "connection_not_found"
call("DELETE", f"/connections/{connection.broker['id']}")
assert refusal("POST", "/connections", {"gid": "localhost", "qpNumber": 1, "psn": 0}) == "invalid_request"
print("connections expire")

survivor = Connection()
assert survivor.read(*sealed_key, 1) == uploaded[:1]
call("DELETE", "/regions/shared")
assert survivor.read(*sealed_key, 1) == DENIED
print("a delete revokes the key")
