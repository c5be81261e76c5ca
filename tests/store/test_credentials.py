"""Each source of AWS credentials, against mocks on loopback."""

import hashlib
import json
from datetime import datetime, timedelta, timezone
from urllib.parse import parse_qsl

import pytest

import offline
from harness import read_tree, report, run, write_tree
from http_mock import Mock, Reply
from s3_mock import element, is_signed, signer_of
from stores import is_read_of


class Issuer(Mock):
    """STS, SSO, a container's agent and an instance's metadata service."""

    def __init__(self, s3):
        super().__init__()
        self.s3, self.lifetime, self.issued = s3, timedelta(hours=1), 0

    def keys(self):
        self.issued += 1
        key = f"temporary{self.issued}"
        self.s3.secrets[key] = "temporarysecret"
        expiry = datetime.now(timezone(timedelta(hours=-5))) + self.lifetime
        return {
            "AccessKeyId": key,
            "SecretAccessKey": "temporarysecret",
            "SessionToken": "temporary/token+" * 100,
            "Expiration": expiry.isoformat(),
        }

    def answer(self, request):
        headers = request.headers
        if request.method == "POST":
            form = dict(parse_qsl(request.body.decode()))
            assert form["RoleArn"] == "arn:aws:iam::1:role/a"
            if form["Action"] == "AssumeRole":
                assert is_signed(request, offline.SECRET, "sts")
            elif form["WebIdentityToken"] != "identity":
                return Reply(
                    403, b"<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>"
                )
            result = {f"{form['Action']}Result": element("Credentials", **self.keys())}
            return Reply(body=element("Response", **result).encode())
        if request.path == "/federation/credentials":
            assert (headers["x-amz-sso_bearer_token"], request.query["role_name"]) == ("login", "a")
            keys = {name[0].lower() + name[1:]: value for name, value in self.keys().items()}
            return Reply(
                body=json.dumps({"roleCredentials": keys | {"expiration": 4 * 10**12}}).encode()
            )
        if request.path == "/latest/api/token":
            return Reply(body=b"identity")
        assert headers.get("authorization", headers.get("x-aws-ec2-metadata-token")) == "identity"
        if request.path.endswith("security-credentials/"):
            return Reply(body=b"role")
        keys = self.keys()
        return Reply(body=json.dumps(keys | {"Token": keys.pop("SessionToken")}).encode())


STATIC = f"aws_access_key_id = {offline.KEY_ID}\nAWS_SECRET_ACCESS_KEY={offline.SECRET}\r\n"
ROLE = "role_arn = arn:aws:iam::1:role/a\n"
SSO = "sso_account_id = 1\nsso_role_name = a\n"
# The text of ~/.aws/config, and variables. HOME and ISSUER stand for a folder and an address.
SOURCES = {
    "config": (f"# note\n[default]\ns3 =\n  addressing_style = path\n{STATIC}", {}),
    "credentials": ("", {"AWS_PROFILE": "stored"}),
    "process": ("[profile a]\ncredential_process = cat 'HOME/keys.json'", {"AWS_PROFILE": "a"}),
    "role": (f"[default]\n{ROLE}source_profile = stored", {}),
    "identity in a profile": (f"[default]\n{ROLE}web_identity_token_file = HOME/token", {}),
    "identity": ("", {"AWS_ROLE_ARN": ROLE[11:-1], "AWS_WEB_IDENTITY_TOKEN_FILE": "HOME/token"}),
    "sso": (f"[default]\n{SSO}sso_session = work\n[sso-session work]\nsso_region = us-east-1", {}),
    "container": (
        "",
        {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": "ISSUER/keys",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "HOME/token",
        },
    ),
    "instance": (
        "",
        {"AWS_EC2_METADATA_SERVICE_ENDPOINT": "ISSUER/", "AWS_EC2_METADATA_DISABLED": None},
    ),
}


@pytest.fixture
def issuer(s3):
    with Issuer(s3) as mock:
        yield mock


@pytest.fixture
def log_in(s3, issuer, use, dataset, tmp_path):
    def with_source(name):
        def fill(text):
            return text and text.replace("HOME", str(tmp_path)).replace("ISSUER", issuer.address)

        config, variables = SOURCES[name]
        files = {
            ".aws/config": fill(config),
            ".aws/credentials": f"[stored]\n{STATIC}",
            f".aws/sso/cache/{hashlib.sha1(b'work').hexdigest()}.json": '{"accessToken": "login"}',
            "keys.json": json.dumps(issuer.keys() | {"Version": 1}),
            "token": "identity\n",
        }
        write_tree(tmp_path, {path: text.encode() for path, text in files.items()})
        unset = [
            "AWS_ACCESS_KEY_ID",
            "AWS_SECRET_ACCESS_KEY",
            "AWS_CONFIG_FILE",
            "AWS_SHARED_CREDENTIALS_FILE",
        ]
        use(
            s3,
            AWS_ENDPOINT_URL_STS=issuer.address,
            AWS_ENDPOINT_URL_SSO=issuer.address,
            **dict.fromkeys(unset) | {key: fill(value) for key, value in variables.items()},
        )
        return s3.put_tree("ds", read_tree(dataset))

    return with_source


@pytest.mark.parametrize("name", SOURCES)
def test_each_source_signs_and_is_asked_once(s3, issuer, log_in, name):
    assert report("shardcheck", log_in(name))["samples"] == 24
    (key,) = {signer_of(request)[0] for request in s3.requests}
    assert (key == offline.KEY_ID) == (name in ("config", "credentials"))
    assert issuer.issued <= 2


def test_credentials_are_renewed_before_they_expire(s3, issuer, log_in):
    issuer.lifetime = timedelta(seconds=3)
    report("shardbench", log_in("container"), "--duration", "2.5")
    assert 2 <= len({signer_of(request)[0] for request in s3.requests}) < len(s3.requests) / 2


def test_credentials_that_expire_early_are_renewed_in_the_middle_of_a_read(s3, log_in):
    url = log_in("identity")
    s3.fault = lambda request, _: (
        s3.expired.add("temporary2") if is_read_of("1.tar")(request) else None
    )
    assert report("shardcheck", url)["samples"] == 24
    assert s3.expired


def test_errors_name_the_source_and_no_key(s3, log_in, tmp_path):
    def message(url):
        result = run("shardcheck", url, expect=2)
        assert b"temporary" not in result.stdout + result.stderr
        return result.stderr.decode()

    url = log_in("process")
    s3.expired.add("temporary1")
    assert "credential_process of the profile 'a' have expired" in message(url)
    (tmp_path / "keys.json").write_text('{"AccessKeyId": "temporary"')
    assert "must give both" in message(url)
    log_in("identity")
    (tmp_path / "token").write_text("temporary")
    assert "STS answered HTTP 403 AccessDenied" in message(url)
    log_in("sso")
    next((tmp_path / ".aws/sso/cache").iterdir()).unlink()
    assert "aws sso login" in message(url)
    log_in("credentials")
    (tmp_path / ".aws/credentials").unlink()
    assert "no such profile" in message(url)


@pytest.mark.parametrize("name", [*offline.ENDPOINTS, "AWS_CONTAINER_CREDENTIALS_FULL_URI"])
def test_the_harness_refuses_an_address_on_another_host(name):
    with pytest.raises(RuntimeError, match=name):
        offline.environment(**{name: "http://host.invalid"})
