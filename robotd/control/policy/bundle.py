"""A policy as one blob, to hand to a daemon that cannot read the user's files and to record."""

import io
import re
import zipfile
from pathlib import Path

from robotd.control.policy.files import PolicyFiles
from robotd.control.policy.manifest import Manifest
from robotd.control.policy.network import Network
from robotd.control.policy.onnx_file import self_contained
from robotd.robot.document import Document
from robotd.robot.errors import InputError

NETWORK = "policy.onnx"


def pack_bundle(files: PolicyFiles) -> bytes:
    """A zip of the manifest and the network."""
    label = re.sub(r"[^\w.-]", "_", Path(files.document.source).stem)
    blob = io.BytesIO()
    with zipfile.ZipFile(blob, "w") as archive:
        for name, data in ((f"{label}.yaml", files.document.text), (NETWORK, files.network.data)):
            archive.writestr(zipfile.ZipInfo(name), data)  # undated, so equal files pack equal
    return blob.getvalue()


def open_bundle(blob: bytes) -> PolicyFiles:
    try:
        with zipfile.ZipFile(io.BytesIO(blob)) as archive:
            manifest, network = archive.infolist()
            if manifest.file_size + network.file_size > len(blob):
                raise ValueError("it is compressed")
            document = Document.parse(archive.read(manifest), manifest.filename)
            data = self_contained(archive.read(network), NETWORK, None)
    except (zipfile.BadZipFile, ValueError, OSError, RuntimeError, EOFError) as error:
        raise InputError(f"Cannot unpack the policy: {error}. Send it again.") from error
    return PolicyFiles(document, document.validate(Manifest), Network(data, Path(NETWORK)))
