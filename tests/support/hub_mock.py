"""The dataset API of the Hugging Face Hub, for one repository, with its files on another server."""

import hashlib
import json
import re
from urllib.parse import quote

from http_mock import Mock, Reply, WebMock, ranged

REPOSITORY = "datasets/owner/name"


class HubMock(Mock):
    url = f"hf://{REPOSITORY}"

    def __init__(self):
        super().__init__()
        self.commits, self.branches = {}, {}
        self.token, self.page_entries, self.signature = None, 1000, "signature0"
        self.storage = WebMock()
        self.storage.fault = lambda request, _: (
            Reply(403) if request.query.get("signature") != self.signature else None
        )

    def __exit__(self, *error):
        self.storage.__exit__(*error)
        super().__exit__(*error)

    def commit(self, files, branch="main"):
        name = self.branches[branch] = f"{len(self.commits):040x}"
        self.commits[name] = files
        self.storage.files |= {hashlib.sha1(it).hexdigest(): it for it in files.values()}
        return self.url

    def answer(self, request):
        is_allowed = (
            not self.token or request.headers.get("authorization") == f"Bearer {self.token}"
        )
        found = re.fullmatch(rf"(?:/api)?/{REPOSITORY}/(revision|tree|resolve)/(.*)", request.path)
        if not found or not is_allowed:
            return Reply(401, headers={"x-error-code": "RepoNotFound"})
        if found[1] == "revision":
            if found[2] not in self.branches:
                return Reply(404, headers={"x-error-code": "RevisionNotFound"})
            return Reply(body=json.dumps({"sha": self.branches[found[2]]}).encode())
        commit, _, path = found[2].partition("/")
        if found[1] == "tree":
            return self._tree(request, self.commits[commit], f"{path}/" if path else "")
        content = self.commits[commit][path]
        if len(content) < 1000:
            return ranged(request, content, {})
        name = hashlib.sha1(content).hexdigest()
        address = f"{self.storage.address}/{name}?signature={self.signature}"
        return Reply(302, b"Found", {"location": address})

    def _tree(self, request, files, prefix):
        entries = {}
        for path, content in files.items():
            if not path.startswith(prefix):
                continue
            folder, slash, _ = path[len(prefix) :].partition("/")
            if slash:
                entries[prefix + folder] = {"type": "directory", "size": 0}
            if not slash or request.query["recursive"] == "true":
                oid = hashlib.sha1(content).hexdigest()
                entries[path] = {"type": "file", "size": len(content), "oid": oid}
        first = int(request.query.get("cursor", 0))
        end = first + self.page_entries
        page = [entry | {"path": path} for path, entry in entries.items()][first:end]
        query = f"recursive={request.query['recursive']}&cursor={end}"
        link = {"link": f'<{self.address}{quote(request.path)}?{query}>; rel="next"'}
        return Reply(body=json.dumps(page).encode(), headers=link if end < len(entries) else {})
