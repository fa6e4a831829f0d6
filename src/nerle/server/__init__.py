"""The HTTP service: an API, a web page and a Label Studio backend."""

MAX_BODY_MB = 4.0
MAX_QUEUE = 256
