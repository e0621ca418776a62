"""The policies and gaits that a page may choose from. A page only ever names one of these."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from robotd.clients.client import Client
from robotd.clients.controls import Speeds
from robotd.control.crawl import Crawl
from robotd.control.policy.files import shipped_policies
from robotd.robot.errors import InputError
from robotd.robot.locations import policies_folder
from robotd.robot.profile import Profile
from robotd.runtime.controllers import GAITS

Load = Callable[[Client], object]


@dataclass(frozen=True)
class Offer:
    load: Load
    top: Speeds  # at a full push


@dataclass(frozen=True)
class Repertoire:
    """Policies are read before the robot runs, since reading one can stall this process."""

    given: Mapping[str, Load]  # on the command line
    shipped: Mapping[str, Load]
    installed: Mapping[str, Load]
    top: Speeds

    @classmethod
    def gather(
        cls, given: list[str], read: Callable[[str], Load], top: Speeds, warn: Callable[[str], None]
    ) -> "Repertoire":
        installed = {}
        for path in _installed_policies():
            try:
                installed[_label(path)] = read(str(path))
            except InputError as error:
                warn(f"Leaving out {path}: {error}")
        named: dict[str, Load] = {}
        for policy in given:
            label = _label(Path(policy))
            named[_label(Path(policy), whole=True) if label in named else label] = read(policy)
        shipped = {name: read(str(path)) for name, path in shipped_policies().items()}
        return cls(named, shipped, installed, top)

    def offers(self, profile: Profile) -> dict[str, Offer]:
        """The first is the page's default. A shipped policy is offered only for its own robot."""
        own = {"shipped": self.shipped[profile.name]} if profile.name in self.shipped else {}
        offers = self._policies(self.given)
        for more in (self._policies(own), self._gaits(profile), self._policies(self.installed)):
            for name, offer in more.items():
                while name in offers:
                    name += " (another)"
                offers[name] = offer
        return offers

    def _policies(self, loads: Mapping[str, Load]) -> dict[str, Offer]:
        return {f"{name} policy": Offer(load, self.top) for name, load in loads.items()}

    def _gaits(self, profile: Profile) -> dict[str, Offer]:
        offers = {}
        for name, build in GAITS.items():
            try:
                gait = build(profile)
            except InputError:  # it is not for this robot
                continue
            top = self.top
            if isinstance(gait, Crawl):  # so slow that it would use a sliver of the stick's travel
                gait.fit(np.tile(profile.travel or (0, 0), len(profile.legs)))
                top = tuple(np.minimum(top, gait.top_speeds).tolist())
            offers[name] = Offer(partial(Client.load_gait, name=name), top)
        return offers


def _installed_policies() -> list[Path]:
    """Each manifest, and each network that has no manifest of its name."""
    files = sorted(policies_folder().glob("*"))
    manifests = [path for path in files if path.suffix.lower() in (".yaml", ".yml")]
    described = {path.stem for path in manifests}
    return manifests + [p for p in files if p.suffix.lower() == ".onnx" and p.stem not in described]


def _label(path: Path, whole: bool = False) -> str:
    """A file's name need not be valid UTF-8."""
    return (str(path) if whole else path.stem).encode(errors="replace").decode()
