"""Keeps other web pages from driving the server through an annotator's browser. MONAI Label allows every origin."""

from collections.abc import Mapping
from urllib.parse import urlsplit

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def refusal(headers: Mapping[str, str], listening_on: str) -> str | None:
    """Why a request with these lower-case headers is refused, if it is. Viewers send no browser headers, and pass."""
    host = headers.get("host", "")
    if listening_on in LOOPBACK and urlsplit(f"//{host}").hostname not in LOOPBACK:
        return "This server answers only to its own address."  # A page can point its own name at 127.0.0.1.
    foreign_origin = "origin" in headers and urlsplit(headers["origin"]).netloc != host
    if foreign_origin or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return "This server takes no requests from other web pages."
    return None
