"""What one writes first: AsyncOpenAI, `create()` and a semaphore. No cache, statistics or report."""

import asyncio
import json
from pathlib import Path

from openai import AsyncOpenAI


async def main() -> None:
    job = json.loads(Path("job.json").read_text())
    client = AsyncOpenAI(base_url=job["url"], api_key="none")
    window = asyncio.Semaphore(job["in_flight"])
    described = {"name": "verdict", "strict": True, "schema": job["schema"]}

    async def judge(prompt: str) -> str:
        async with window:
            reply = await client.chat.completions.create(
                model=job["model"],
                messages=[
                    {"role": "system", "content": job["instructions"]},
                    {"role": "user", "content": prompt},
                ],
                response_format={"type": "json_schema", "json_schema": described},
            )
        return json.loads(reply.choices[0].message.content)["verdict"]

    verdicts = await asyncio.gather(*map(judge, json.loads(Path("prompts.json").read_text())))
    print(len(verdicts))


asyncio.run(main())
