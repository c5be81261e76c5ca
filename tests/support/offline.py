"""Keeps whatever speaks S3 or to a hub on this machine, in tests, benchmarks and examples."""

import atexit
import os
import socket
from urllib.parse import urlsplit

KEY_ID, SECRET = "testkey0", "testsecret0"
ENDPOINTS = [
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_STS",
    "AWS_ENDPOINT_URL_SSO",
    "AWS_EC2_METADATA_SERVICE_ENDPOINT",
    "HF_ENDPOINT",
    "S3_ENDPOINT_URL",
]

# It never listens, so it refuses every connection, and no other program can take its port.
_closed = socket.socket()
_closed.bind(("127.0.0.1", 0))
atexit.register(_closed.close)
CLOSED_ADDRESS = f"http://127.0.0.1:{_closed.getsockname()[1]}"


def environment(endpoint=CLOSED_ADDRESS, **changes):
    """This process's variables, without any of a real account. A change to None removes one."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AWS_", "HF_", "S3_", "HUGGING"))
    }
    variables = kept | dict.fromkeys(ENDPOINTS, endpoint)
    variables |= {
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "HF_TOKEN_PATH": os.devnull,
        "HF_HUB_OFFLINE": "1",
        "no_proxy": ",".join(filter(None, ["127.0.0.1,localhost", os.environ.get("no_proxy")])),
    }
    variables = {name: value for name, value in (variables | changes).items() if value is not None}
    require_loopback(variables)
    return variables


def require_loopback(variables):
    optional = ["AWS_ENDPOINT_URL_S3", "AWS_CONTAINER_CREDENTIALS_FULL_URI"]
    for name in [*ENDPOINTS, *(name for name in optional if name in variables)]:
        if urlsplit(variables.get(name, "")).hostname != "127.0.0.1":
            raise RuntimeError(f"{name} must be an address on 127.0.0.1")
    if "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI" in variables:
        raise RuntimeError("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI leads to another host")


def enter(variables):
    """Makes `variables` this process's own."""
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)
