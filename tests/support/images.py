"""Container images in each of their formats, made from this machine's files."""

import gzip
import hashlib
import io
import json
import subprocess
import tarfile

from support.paths import ROOT

OURS = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
OTHER = "arm64" if OURS != "arm64" else "amd64"
OCI = "application/vnd.oci.image."
COMPRESSORS = {
    "": bytes,
    "+gzip": gzip.compress,
    "+zstd": lambda data: subprocess.check_output(["zstd"], input=data),
}


def member(name, data=b"", **fields):
    info = tarfile.TarInfo(name)
    info.size, info.mode = len(data), 0o755
    for field, value in fields.items():
        setattr(info, field, value)
    return info, data


def link(name, target, kind=tarfile.SYMTYPE):
    return member(name, type=kind, linkname=str(target))


def tar(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for info, data in members:
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def busybox_layer():
    applets = "sh cat cp env grep id kill ls mkdir readlink sleep stat touch true".split()
    with open("/bin/busybox", "rb") as program:
        return tar(
            member("bin/busybox", program.read()), *(link(f"bin/{a}", "busybox") for a in applets)
        )


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def configuration(layers, architecture=OURS, env=()):
    rootfs = {"type": "layers", "diff_ids": [digest(layer) for layer in layers]}
    fields = {"architecture": architecture, "os": "linux", "rootfs": rootfs}
    return json.dumps({**fields, "config": {"Env": [*env], "User": "77"}}).encode()


class Layout:
    def __init__(self):
        self.files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(self, kind, data):
        data = json.dumps({"schemaVersion": 2, **data}).encode() if isinstance(data, dict) else data
        self.files["blobs/" + digest(data).replace(":", "/")] = data
        return {"mediaType": OCI + kind, "digest": digest(data), "size": len(data)}

    def image(self, *layers, compression="", architecture=OURS, env=(), tag=None, listed=False):
        """Returns its descriptor, which names its platform if it is `listed`."""
        compress = COMPRESSORS[compression]
        manifest = {
            "config": self.blob("config.v1+json", configuration(layers, architecture, env)),
            "layers": [self.blob("layer.v1.tar" + compression, compress(one)) for one in layers],
        }
        descriptor = self.blob("manifest.v1+json", manifest)
        if listed:
            descriptor["platform"] = {"architecture": architecture, "os": "linux"}
        if tag:
            descriptor["annotations"] = {"org.opencontainers.image.ref.name": tag}
        return descriptor

    def index(self, *descriptors):
        self.files["index.json"] = json.dumps(
            {"schemaVersion": 2, "manifests": descriptors}
        ).encode()
        return self

    def archive(self, *more):
        return tar(*(member(name, data) for name, data in self.files.items()), *more)

    def write(self, folder):
        for name, data in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)


def oci(*layers, **options):
    layout = Layout()
    return layout.index(layout.image(*layers, **options))


def docker_archive(*layers, **options):
    names = [f"{digest(layer)[7:]}/layer.tar" for layer in layers]
    manifest = [{"Config": "config.json", "RepoTags": ["solver:1"], "Layers": names}]
    return tar(
        *map(member, names, layers),
        member("config.json", configuration(layers, **options)),
        member("manifest.json", json.dumps(manifest).encode()),
    )


def build_mpi_image(mpi, path, *programs):
    builder = ROOT / "tests/kubernetes/testbed/build-mpi-image"
    subprocess.run(["env", "WITHOUT_SSH=1", builder, mpi, "mpi:1", path, *programs], check=True)
    return path
