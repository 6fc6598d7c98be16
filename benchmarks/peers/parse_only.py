"""A FastAPI route that parses a scoring request into pydantic models, and does nothing else."""

from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()


class Response(BaseModel):
    item_id: str
    correct: bool
    scheduled_options: int | None = None


class Request(BaseModel):
    responses: list[Response]


@app.post("/score")
async def score(request: Request) -> int:
    return len(request.responses)
