"""Bucket: a new bucket of a real server, which a test fills and inspects through botocore."""

import itertools
from concurrent.futures import ThreadPoolExecutor

from botocore.exceptions import ClientError

from harness import report
from stores import published


class Bucket:
    """shardpack reaches it through `proxy`, and the test directly."""

    # A process remembers the settings of a bucket, so no name is used twice.
    _numbers = itertools.count()

    def __init__(self, server, client, proxy):
        self.server, self.client, self.proxy = server, client, proxy
        self.name = f"bucket-{next(self._numbers)}"
        self.url = f"s3://{self.name}"
        self.dataset = f"{self.url}/ds"
        self.write_warnings = {"no_conditional_writes"} if server.name == "garage" else set()
        client.create_bucket(Bucket=self.name)

    def put(self, key, content, **options):
        self.client.put_object(Bucket=self.name, Key=key, Body=content, **options)

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def put_tree(self, folder, files):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self.put, [f"{folder}/{name}" for name in files], files.values()))
        return f"{self.url}/{folder}"

    def names(self, folder="ds"):
        lister = self.client.get_paginator("list_objects_v2")
        pages = lister.paginate(Bucket=self.name, Prefix=f"{folder}/")
        keys = (entry["Key"] for page in pages for entry in page.get("Contents", []))
        return {key.removeprefix(f"{folder}/") for key in keys}

    def tree(self, folder="ds"):
        return {name: self.get(f"{folder}/{name}") for name in self.names(folder)}

    def pending_uploads(self):
        """The key and the number of parts of each upload that was neither completed nor aborted."""
        pending = []
        for key, upload in self.proxy.uploads:
            try:
                listed = self.client.list_parts(Bucket=self.name, Key=key, UploadId=upload)
                pending.append((key, len(listed.get("Parts", []))))
            except ClientError as error:
                if error.response["Error"]["Code"] != "NoSuchUpload":
                    raise
        return pending

    def assert_holds(self, local, folder="ds", interrupted=False):
        """It has the bytes of the local dataset, and nothing else.

        A writer that was `interrupted` may not have learnt the ID of an upload, which stays empty.
        """
        remote, expected = self.tree(folder), published(local)
        assert remote.keys() == expected.keys()
        assert [name for name in expected if remote[name] != expected[name]] == []
        assert [key for key, parts in self.pending_uploads() if parts or not interrupted] == []

    def run_in_both(self, local, *words):
        """Runs a command with DS as the local dataset and as ours. Returns the second report."""
        for place in (local, self.dataset):
            result = report("shardpack", *(place if word == "DS" else word for word in words))
        self.assert_holds(local)
        return result
