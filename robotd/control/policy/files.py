"""Finding a policy's manifest and network from the one name that the user gives."""

from dataclasses import dataclass
from pathlib import Path

from robotd.control.policy.manifest import Manifest
from robotd.control.policy.network import Network
from robotd.robot.document import Document
from robotd.robot.errors import InputError, suggest
from robotd.robot.locations import SHIPPED

METADATA_KEY = "robotd_manifest"


@dataclass(frozen=True)
class PolicyFiles:
    document: Document
    manifest: Manifest
    network: Network


def shipped_policies() -> dict[str, Path]:
    return {path.stem: path for path in sorted((SHIPPED / "policies").glob("*.onnx"))}


def load_policy(name: str | Path) -> PolicyFiles:
    """A shipped policy's name, a manifest, or an ONNX file with a manifest inside or beside it."""
    shipped = shipped_policies()
    path = Path(name) if Path(name).exists() else shipped.get(str(name))
    if path is None:
        advice = suggest(str(name), shipped) if shipped else "Check the path."
        raise InputError(f"'{name}' is neither a file nor a shipped policy. {advice}")
    if path.suffix.lower() == ".onnx":
        network = Network.read(path)
        document = _manifest_of(network)
        return PolicyFiles(document, document.validate(Manifest), network)
    document = Document.read(path)
    manifest = document.validate(Manifest)
    model = path.parent / manifest.model if manifest.model else path.with_suffix(".onnx")
    if not model.exists():
        raise document.error(["model"], f"there is no {model}. Set 'model' to the ONNX file.")
    return PolicyFiles(document, manifest, Network.read(model))


def _manifest_of(network: Network) -> Document:
    path = network.path
    if METADATA_KEY in network.metadata:
        return Document.parse(network.metadata[METADATA_KEY].encode(), f"The manifest in {path}")
    for beside in (path.with_suffix(".yaml"), path.with_suffix(".yml")):
        if beside.exists():
            return Document.read(beside)
    if (folders := path.with_name("manifest.yaml")).exists():
        document = Document.read(folders)
        if (path.parent / str(document.data.get("model"))).resolve() == path.resolve():
            return document
    inputs = ", ".join(f"{name} {tensor}" for name, tensor in network.inputs.items())
    raise InputError(
        f"{path} has no manifest to say what its inputs ({inputs}) hold. "
        f"Write {path.with_suffix('.yaml')}, as docs/manifest.md describes."
    )
