"""Calls the agents' port and prints the status. For use on the cluster's network:
call_gate.py ADDRESS METHOD, with {"authority", "fields", "own"} on standard input. The last is a
key and its certificate, or empty."""

import json
import sys

import grpc


def pack(fields):
    """Strings of under 16 kB, and lists for messages, as fields 1, 2 and so on."""
    packed = b""
    for number, field in enumerate(fields, 1):
        field = field.encode() if isinstance(field, str) else pack(field)
        packed += bytes([number << 3 | 2, len(field) & 127 | 128, len(field) >> 7]) + field
    return packed


address, method = sys.argv[1:]
given = json.load(sys.stdin)
options = {"grpc.ssl_target_name_override": "coordinator.rankwise.internal"}
options["grpc.enable_http_proxy"] = 0
trust = grpc.ssl_channel_credentials(*map(str.encode, [given["authority"], *given["own"]]))
with grpc.secure_channel(address, trust, list(options.items())) as channel:
    try:
        reply = channel.unary_unary(f"/rankwise.v1.{method}")(pack(given["fields"]))
        print(reply[reply.index(b"-----") :].decode())
    except grpc.RpcError as error:
        print(error.code().name)
