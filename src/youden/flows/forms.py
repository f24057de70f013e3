"""The parameter forms of a project's deployments: its own evaluations and judges, and nothing else."""

from collections.abc import Sequence
from typing import Any

from youden.flows.definitions import FLOWS
from youden.jobs.host import Job
from youden.project.project import Project


def form(job: Job, project: Project, evaluations: Sequence[str], *, scheduled: bool) -> dict[str, Any]:
    """A JSON schema, with the flow's own descriptions. `project` is left out: a folder can name any code."""
    from youden.jobs.probe import NAMES as PROBES

    judges = sorted(path.stem for path in (project.root / "judges").glob("*.toml"))
    fields: dict[str, dict[str, Any]] = {
        "evaluation": {"type": "string", "enum": list(evaluations), "default": evaluations[0]},
        "sample": {"type": "integer", "minimum": 1},
        "batch": {"type": "boolean"},
        "dev": {"type": "boolean", "default": False},
        "only": {"type": "array", "items": {"type": "string", "enum": list(PROBES)}},
        "items": {"type": "integer", "minimum": 1, "default": 200},
    }
    if judges:
        fields["judge"] = fields["against"] = {"type": "string", "enum": judges}
        fields["judges"] = {"type": "array", "items": fields["judge"]}
    if scheduled:
        fields["scheduled"] = {"type": "boolean", "default": True}
    return {
        "title": "Parameters",
        "type": "object",
        "additionalProperties": False,  # the server would take an unknown name, and the run then crash on it
        "required": ["evaluation"],
        "properties": {
            name: {"title": name.capitalize(), "description": own["description"], "position": own["position"]}
            | fields[name]
            for name, own in FLOWS[job].parameters.properties.items()
            if name in fields
        },
    }
