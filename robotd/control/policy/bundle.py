"""A policy as one blob, to hand to a daemon that cannot read the user's files and to record."""

import io
import re
import tempfile
import zipfile
from pathlib import Path

from robotd.control.policy.files import PolicyFiles
from robotd.control.policy.manifest import Manifest
from robotd.control.policy.network import MAX_BYTES, Network
from robotd.robot.document import Document
from robotd.robot.errors import InputError
from robotd.robot.files import read_bytes

MEMORY_DISK = Path("/dev/shm")  # has room when the real disk is full
MAX_FILES = 1000
LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")  # an external_data key, and a length


def pack_bundle(files: PolicyFiles) -> bytes:
    """A zip of the manifest, the network and any weights that were exported beside it."""
    model = files.network.path
    network = read_bytes(model, MAX_BYTES)
    label = re.sub(r"[^\w.-]", "_", Path(files.document.source).stem)
    members = {f"{label}.yaml": files.document.text, "policy.onnx": network}
    room = MAX_BYTES
    for name in _weight_files(network):
        path = model.parent / name
        if path.is_file() and path.resolve().is_relative_to(model.parent.resolve()):
            members[name] = read_bytes(path, room)
            room -= len(members[name])
    blob = io.BytesIO()
    with zipfile.ZipFile(blob, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)  # undated, so equal files pack equal
    return blob.getvalue()


def _weight_files(network: bytes) -> list[str]:
    """Found by their protobuf bytes, since the onnx package is not installed on a robot."""
    found = (network[key.end() : key.end() + key[1][0]] for key in LOCATION.finditer(network))
    return sorted({name.decode(errors="replace") for name in found})


def open_bundle(blob: bytes) -> PolicyFiles:
    try:
        with (
            zipfile.ZipFile(io.BytesIO(blob)) as archive,
            tempfile.TemporaryDirectory(
                dir=MEMORY_DISK if MEMORY_DISK.is_dir() else None
            ) as folder,
        ):
            manifest, *rest = archive.infolist()
            if len(rest) > MAX_FILES or sum(member.file_size for member in archive.filelist) > len(
                blob
            ):
                raise ValueError("it is compressed, or holds too many files")
            document = Document.parse(archive.read(manifest), manifest.filename)
            checked = document.validate(Manifest)
            archive.extractall(folder, rest)
            return PolicyFiles(document, checked, Network(Path(folder, "policy.onnx")))
    except (zipfile.BadZipFile, ValueError, OSError, RuntimeError, EOFError) as error:
        raise InputError(f"Cannot unpack the policy: {error}. Send it again.") from error
