"""A policy as one blob, to hand to a daemon that cannot read the user's files and to record."""

import io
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


def pack_bundle(files: PolicyFiles) -> bytes:
    """A zip of the manifest, the network and any weights that were exported beside it."""
    model = files.network.path
    weights = model.with_name(f"{model.name}.data")
    members = {Path(files.document.source).stem + ".yaml": files.document.text}
    members["policy.onnx"] = read_bytes(model, MAX_BYTES)
    if weights.exists():
        members[weights.name] = read_bytes(weights, MAX_BYTES)
    blob = io.BytesIO()
    with zipfile.ZipFile(blob, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)  # undated, so equal files pack equal
    return blob.getvalue()


def open_bundle(blob: bytes) -> PolicyFiles:
    try:
        with (
            zipfile.ZipFile(io.BytesIO(blob)) as archive,
            tempfile.TemporaryDirectory(
                dir=MEMORY_DISK if MEMORY_DISK.is_dir() else None
            ) as folder,
        ):
            manifest, *rest = archive.infolist()
            if len(rest) > 2 or sum(member.file_size for member in archive.filelist) > len(blob):
                raise ValueError("it is compressed, or holds other files")
            document = Document.parse(archive.read(manifest), manifest.filename)
            checked = document.validate(Manifest)
            archive.extractall(folder, rest)
            return PolicyFiles(document, checked, Network(Path(folder, "policy.onnx")))
    except (zipfile.BadZipFile, ValueError, OSError, RuntimeError, EOFError) as error:
        raise InputError(f"Cannot unpack the policy: {error}. Send it again.") from error
