"""MONAI Label's web application, with our guard and with clear answers to bad input."""

import os
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from monailabel.app import app

from custom_nets.errors import InputError
from custom_nets.label.guard import refusal


@app.middleware("http")
async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    reason = refusal(request.headers, os.environ.get("DERMSEG_LABEL_HOST", "127.0.0.1"))
    return JSONResponse({"detail": reason}, 403) if reason else await answer(request)


@app.exception_handler(InputError)
def bad_input(_: Request, error: InputError) -> Response:
    return JSONResponse({"detail": str(error)}, 400)
