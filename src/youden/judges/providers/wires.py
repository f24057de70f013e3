"""Which protocol each provider speaks."""

from youden.judges.calling.target import Target
from youden.judges.providers.chat import Chat
from youden.judges.providers.claude import Claude
from youden.judges.providers.wire import Wire


def wire_for(target: Target) -> Wire:
    return Chat(target) if target.endpoint.provider == "openai" else Claude(target)
