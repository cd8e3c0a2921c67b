"""Every name and number that a stored or sent message depends on. As a program, prints them."""

import subprocess
from pathlib import Path

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet

ROOT = Path(__file__).resolve().parents[2]
FORMATS = ROOT / "tests/data/formats"


def list_values(scope, enums):
    for enum in enums:
        for value in enum.value:
            yield f"{scope}{enum.name}.{value.name} = {value.number}"


def list_members(scope, messages):
    for message in messages:
        name = f"{scope}{message.name}."
        for field in message.field:
            kind = field.type_name or FieldDescriptorProto.Type.Name(field.type)[5:].lower()
            repeated = "repeated " * (field.label == field.LABEL_REPEATED)
            yield f"{name}{field.name} = {field.number} {repeated}{kind}"
        yield from list_values(name, message.enum_type)
        yield from list_members(name, message.nested_type)


def list_fields():
    protos = sorted(ROOT.glob("proto/rankwise/v1/*.proto"))
    protoc = ["protoc", "-I", ROOT / "proto", "-I/usr/include", "-o/dev/stdout", *protos]
    for file in FileDescriptorSet.FromString(subprocess.check_output(protoc)).file:
        yield from list_values("", file.enum_type)
        yield from list_members("", file.message_type)
        for service in file.service:
            for method in service.method:
                yield f"{service.name}.{method.name}({method.input_type}) {method.output_type}"


if __name__ == "__main__":
    print("\n".join(list_fields()))
