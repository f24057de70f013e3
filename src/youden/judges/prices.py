"""What tokens cost. An unknown price is None, never zero."""

from typing import NamedTuple

from youden.judges.calling.messages import Usage
from youden.judges.calling.target import Target
from youden.judges.families import family_of
from youden.settings.endpoint import PriceSettings

BATCH_SHARE = 0.5
_PROBE = 1000  # tokens: below any provider's surcharge for long prompts


class Price(NamedTuple):
    """Dollars for one token."""

    input: float
    cache_read: float
    cache_write: float
    output: float

    def of(self, usage: Usage, batch: bool = False) -> float:
        plain = max(0, usage.input - usage.cache_read - usage.cache_write)
        dollars = (
            plain * self.input
            + usage.cache_read * self.cache_read
            + usage.cache_write * self.cache_write
            + usage.output * self.output
        )
        return dollars * BATCH_SHARE if batch else dollars


def stated_price(stated: PriceSettings) -> Price:
    rates = (stated.input, stated.cached_input, stated.cache_write, stated.output)
    return Price(*((stated.input if rate is None else rate) / 1e6 for rate in rates))


def listed_price(target: Target) -> Price | None:
    """From the table that comes with genai-prices. Its look-up is too slow to make for each call."""
    model = target.endpoint.model
    maker = target.endpoint.provider if target.is_providers_own else family_of(model)
    if maker not in ("openai", "anthropic"):
        return None
    import genai_prices

    probes = (
        genai_prices.Usage(input_tokens=_PROBE),
        genai_prices.Usage(input_tokens=_PROBE, cache_read_tokens=_PROBE),
        genai_prices.Usage(input_tokens=_PROBE, cache_write_tokens=_PROBE),
        genai_prices.Usage(output_tokens=_PROBE),
    )
    try:
        totals = [genai_prices.calc_price(probe, model, provider_id=maker).total_price for probe in probes]
    except LookupError:
        return None
    return Price(*(float(total) / _PROBE for total in totals)) if any(totals) else None
