"""CPU seconds that `robotd policy import` takes to refuse the worst files, start-up included."""

import io
import resource
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from robotd.control.policy.onnx_file import MAX_BYTES
from robotd.robot.document import MAX_DUMPED_BYTES

PRESET = ("--preset", "playground-go1", "--joint-map", "*_joint=*")


def zipped(**members: bytes) -> bytes:
    blob = io.BytesIO()
    with zipfile.ZipFile(blob, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(f"policy/{name}", data)
    return blob.getvalue()


def torchscript(statement: str) -> bytes:
    code = f"class M(Module):\n  def forward(self, x):\n    {statement}\n    return x\n"
    module = b"c__torch__\nM\n)\x81}b."
    return zipped(
        **{"data.pkl": module, "constants.pkl": b").", "code/__torch__.py": code.encode()}
    )


ALIASES = "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(18))
CASES = {
    "empty, for the start-up alone": ("env.yaml", b""),
    "YAML too large": ("env.yaml", b"a" * 20 * MAX_DUMPED_BYTES),
    "YAML too deep": ("env.yaml", b"a: " + b"[" * 500_000),
    "YAML with too many values": ("env.yaml", b"a: [" + b"1, " * 300_000),
    "YAML with nested aliases": ("env.yaml", ALIASES.encode()),
    "pickle too deep": ("cfgs.pkl", b")" + b"\x85" * 1_000_000),
    "ONNX cut short": ("policy.onnx", b"\x3a\xff\xff\xff\x20" + bytes(MAX_BYTES - 8)),
    "ONNX with too many parts": ("policy.onnx", b"\x3a\x00" * 1_000_000 + b"location"),
    "checkpoint that unpacks to 200 MB": ("policy.pt", zipped(**{"data.pkl": bytes(200_000_000)})),
    "TorchScript too deep": ("policy.pt", torchscript("x = " + "[" * 100_000)),
    "TorchScript too long": ("policy.pt", torchscript("pass;" * 100_000)),
    "TorchScript that never ends": ("policy.pt", torchscript("for i in range(1000000000): pass")),
    "TorchScript with too many operations": (
        "policy.pt",
        torchscript("for i in range(9999): x = torch.neg(x)"),
    ),
}


def spent() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    robotd = Path(sys.executable).with_name("robotd")
    for label, (name, data) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, name)).write_bytes(data)
            command = [robotd, "policy", "import", path, "--robot", "dynamixel-quad"]
            command += ["--out", Path(folder, "out.yaml"), *(PRESET if "policy" in name else ())]
            before = spent()
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 2:
            sys.exit(f"{label} was not refused: {done.stderr}")
        print(
            f"{spent() - before:5.2f} s  {label}: {done.stderr.replace(folder, '.')[7:130].strip()}"
        )


if __name__ == "__main__":
    main()
