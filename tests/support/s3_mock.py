"""A small S3 server, as strict as AWS documents it. botocore checks every signature."""

import base64
import hashlib
import itertools
import re
from dataclasses import dataclass, field
from urllib.parse import quote_plus
from xml.etree import ElementTree

from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from crc32c import crc32c

from http_mock import Mock, Reply, etag_of, ranged
from offline import KEY_ID, SECRET

CRC = "x-amz-checksum-crc32c"
MIN_PART_BYTES = 5 << 20


def encoded_crc(content):
    return base64.b64encode(crc32c(content).to_bytes(4, "big")).decode()


def element(name, **children):
    return f"<{name}>{''.join(f'<{k}>{v}</{k}>' for k, v in children.items())}</{name}>"


def error(status, code, **more):
    return Reply(status, element("Error", Code=code, Message="No.", **more).encode())


def signer_of(request):
    """The access key ID, the region, the signed headers' names and the signature."""
    form = r"AWS4-HMAC-SHA256 Credential=(\w+)/\d+/([\w-]+)/\w+/aws4_request, "
    found = re.fullmatch(
        form + r"SignedHeaders=(\S+), Signature=(\w+)", request.headers["authorization"]
    )
    return found[1], found[2], found[3].split(";"), found[4]


def is_signed(request, secret, service="s3"):
    key, region, names, signature = signer_of(request)
    required = {"host", *(name for name in request.headers if name.startswith("x-amz-"))}
    # From the decoded request, so that botocore's own encoding is the oracle too.
    path = quote_plus(request.path, safe="/~").replace("+", "%20")
    own = AWSRequest(
        request.method,
        f"http://{request.headers['host']}{path}",
        {name: request.headers[name] for name in names},
        params=request.query,
    )
    own.context["timestamp"] = request.headers["x-amz-date"]
    auth = (S3SigV4Auth if service == "s3" else SigV4Auth)(
        Credentials(key, secret), service, region
    )
    expected = auth.signature(auth.string_to_sign(own, auth.canonical_request(own)), own)
    return required <= set(names) and signature == expected


@dataclass
class Object:
    content: bytes
    etag: str
    crc: str | None = None


@dataclass
class Upload:
    key: str
    has_crc: bool
    parts: dict = field(default_factory=dict)


class S3Mock(Mock):
    """Has one bucket. Its name is new in each process, which remembers a bucket's settings."""

    _numbers = itertools.count()

    def __init__(self, **options):
        super().__init__(**options)
        self.bucket = f"bucket{next(self._numbers)}"
        self.url = f"s3://{self.bucket}"
        self.objects, self.uploads = {}, {}
        self.secrets, self.expired = {KEY_ID: SECRET}, set()
        self.region, self.page_keys = "us-east-1", 1000
        self.is_public, self.honours_conditions, self.takes_checksums = False, True, True

    def put_tree(self, prefix, files):
        for name, content in files.items():
            self.objects[f"{prefix}/{name}"] = Object(content, etag_of(content))
        return f"{self.url}/{prefix}"

    def tree(self, prefix):
        return {
            key.removeprefix(f"{prefix}/"): found.content
            for key, found in self.objects.items()
            if key.startswith(f"{prefix}/")
        }

    def answer(self, request):
        bucket, _, key = request.path[1:].partition("/")
        if refusal := self._refusal(request):
            return refusal
        if bucket != self.bucket:
            return error(404, "NoSuchBucket")
        if "uploads" in request.query or "uploadId" in request.query:
            return self._multipart(request, key)
        if request.method == "PUT":
            return self._put(request, key)
        if request.method == "DELETE":
            self.objects.pop(key, None)
            # As in Garage. In AWS such an upload may complete and never be seen.
            self.uploads = {name: it for name, it in self.uploads.items() if it.key != key}
            return Reply(204)
        return self._get(request, key) if key else self._list(request.query)

    def _refusal(self, request):
        if "authorization" not in request.headers:
            return None if self.is_public else error(403, "AccessDenied")
        key, region, _, _ = signer_of(request)
        if region != self.region:
            return error(400, "AuthorizationHeaderMalformed", Region=self.region)
        if key in self.expired:
            return error(400, "ExpiredToken", Token=request.headers.get("x-amz-security-token"))
        if key not in self.secrets:
            return error(403, "InvalidAccessKeyId", AWSAccessKeyId=key)
        if not is_signed(request, self.secrets[key]):
            return error(403, "SignatureDoesNotMatch", AWSAccessKeyId=key)
        if not self.takes_checksums and {CRC, "x-amz-checksum-algorithm"} & request.headers.keys():
            return error(501, "NotImplemented")
        return None

    def _get(self, request, key):
        if not (found := self.objects.get(key)):
            return error(404, "NoSuchKey")
        if request.headers.get("if-match", found.etag) != found.etag:
            return error(412, "PreconditionFailed")
        has_crc = found.crc and request.headers.get("x-amz-checksum-mode") == "ENABLED"
        headers = {"etag": found.etag} | ({CRC: found.crc} if has_crc else {})
        return ranged(request, found.content, headers)

    def _put(self, request, key):
        old, headers = self.objects.get(key), request.headers
        if headers.get(CRC, encoded_crc(request.body)) != encoded_crc(request.body):
            return error(400, "BadDigest")
        if self.honours_conditions and "if-match" in headers and not old:
            return error(404, "NoSuchKey")
        conflicts = old and (
            "if-none-match" in headers or headers.get("if-match", old.etag) != old.etag
        )
        if self.honours_conditions and conflicts:
            return error(412, "PreconditionFailed")
        self.objects[key] = Object(request.body, etag_of(request.body), headers.get(CRC))
        return Reply(headers={"etag": self.objects[key].etag})

    def _list(self, query):
        prefix, after = query["prefix"], query.get("start-after", "")
        after = bytes.fromhex(query.get("continuation-token", after.encode().hex()))
        names = {}
        for key in self.objects:
            if key.startswith(prefix):
                folder, slash, _ = key[len(prefix) :].partition("/")
                is_folder = slash and "delimiter" in query
                names[(f"{prefix}{folder}/" if is_folder else key).encode()] = (
                    None if is_folder else key
                )
        later = sorted(name for name in names if name > after)
        page = later[: min(int(query.get("max-keys", 1000)), self.page_keys)]
        text = "<EncodingType>url</EncodingType>"
        text += f"<IsTruncated>{str(page != later).lower()}</IsTruncated>"
        if page != later:
            text += f"<NextContinuationToken>{page[-1].hex()}</NextContinuationToken>"
        for name in page:
            if found := self.objects.get(names[name]):
                text += element(
                    "Contents", Key=quote_plus(name), Size=len(found.content), ETag=found.etag
                )
            else:
                text += element("CommonPrefixes", Prefix=quote_plus(name))
        return Reply(body=f"<ListBucketResult>{text}</ListBucketResult>".encode())

    def _multipart(self, request, key):
        if "uploads" in request.query:
            name = f"upload+{next(self._numbers)}="
            self.uploads[name] = Upload(key, "x-amz-checksum-algorithm" in request.headers)
            return Reply(body=element("InitiateMultipartUploadResult", UploadId=name).encode())
        upload = self.uploads.get(name := request.query["uploadId"])
        if not upload or upload.key != key:
            return error(404, "NoSuchUpload")
        if request.method == "PUT":
            if upload.has_crc and request.headers.get(CRC) != encoded_crc(request.body):
                return error(400, "BadDigest")
            upload.parts[int(request.query["partNumber"])] = request.body
            return Reply(headers={"etag": etag_of(request.body)})
        if request.method == "GET":
            return Reply(body=b"<ListPartsResult/>")
        reply = self._complete(request, upload) if request.method == "POST" else Reply(204)
        if reply.status < 300:
            del self.uploads[name]
        return reply

    def _complete(self, request, upload):
        listed = ElementTree.fromstring(request.body)
        parts = [upload.parts.get(int(part.findtext("{*}PartNumber"))) for part in listed]
        if None in parts or [etag_of(it) for it in parts] != [
            it.findtext("{*}ETag") for it in listed
        ]:
            return error(400, "InvalidPart")
        # R2 wants one size, too.
        if any(len(it) < MIN_PART_BYTES or len(it) != len(parts[0]) for it in parts[:-1]):
            return error(400, "EntityTooSmall")
        content = b"".join(parts)
        if upload.has_crc and request.headers.get(CRC) != encoded_crc(content):
            return error(400, "BadDigest")
        etag = f'"{hashlib.md5(content).hexdigest()}-{len(parts)}"'
        self.objects[upload.key] = Object(content, etag, request.headers.get(CRC))
        return Reply(body=b"  \n<CompleteMultipartUploadResult/>")
