"""rsl_rl's agent.yaml, which Isaac Lab and mjlab write beside their own settings."""

from robotd.importers.export import Export
from robotd.importers.tree import Node

ACTORS = ("student", "actor", "policy")  # in a distillation, `policy` may be the teacher's


def observation_groups(agent: Node) -> list[str]:
    """Those that the actor sees, end to end."""
    groups = next(filter(None, (agent.get("obs_groups", name) for name in ACTORS)), None)
    return groups.names() if groups else ["policy"]


def activation(agent: Node) -> str | None:
    named = next(filter(None, (agent.get(name, "activation") for name in ACTORS)), None)
    return named.text() if named else None


def complete(export: Export, agent: Node) -> Export:
    export.activation = activation(agent)
    if clip := agent.get("clip_actions"):
        export.action_clip = [-clip.number(bound=True), clip.number(bound=True)]
    if not agent:
        export.notes.append(
            "Actions are not clipped. If the run's agent.yaml sets clip_actions, add it (--with)."
        )
    return export
