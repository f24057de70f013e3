"""Who made a model, going by its name."""

import re

_MARKS = {
    "anthropic": r"claude|anthropic",
    "google": r"gemini|gemma|palm|bison|flan|google",
    "deepseek": r"deepseek",
    "alibaba": r"qwen|qwq|alibaba",
    "meta": r"(?:code)?llama|meta",
    "mistral": r"(?:mi[sx]|minis|magis|codes|devs|pix)tral",
    "xai": r"grok|xai",
    "cohere": r"command-[ar]|cohere",
    "microsoft": r"phi|microsoft",
    "amazon": r"nova-(?:micro|lite|pro|premier)|amazon",
    "moonshot": r"kimi|moonshot",
    "zhipu": r"(?:chat)?glm|zhipu",
    "huggingface": r"smollm",
    # Last, because gateways put "openai/" before other makers' models.
    "openai": r"(?:chat|instruct)?gpt(?!-?(?:j|neo|4all))|davinci|codex|openai|(?:^|(?<=/))o[1-9](?![0-9])",
}


def family_of(name: str) -> str | None:
    """The maker of the model with this id or name, if the name tells."""
    lowered = name.lower()
    for family, mark in _MARKS.items():
        if re.search(rf"(?<![a-z])(?:{mark})(?![a-z])", lowered):
            return family
    return None
