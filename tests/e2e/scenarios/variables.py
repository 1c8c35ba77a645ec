"""Variables and root keys, with the commands that Nomad's CLI has too."""

import json
from concurrent.futures import ThreadPoolExecutor

from harness.checks import becomes, has, same, stays
from harness.lab import Lab, scenario


@scenario
def stale_writes_are_refused(lab: Lab) -> None:
    """Check-and-set holds, lists show no values, and values outlive a rotation and kill -9 unreadable on disk."""
    lab.up(0)
    lab.api.put("/v1/var/app/cache", {"Items": {"size": "1"}})
    lab.cli("var", "put", "app/db", "user=ann", "password=plaintext-canary")
    first = str(lab.get("/v1/var/app/db")["ModifyIndex"])
    has(lab.cli("var", "put", "app/db", "user=bob", code=1), "Check-and-Set conflict", first)
    lab.cli("var", "put", "-check-index", first, "app/db", "user=cy", "password=plaintext-canary")
    status, _, body = lab.api.request("PUT", f"/v1/var/app/db?cas={first}", {"Items": {"user": "di"}})
    same((status, json.loads(body)["Items"]["user"]), (409, "cy"))
    lab.cli("var", "purge", "-check-index", first, "app/db", code=1)
    same([(v["Path"], "Items" in v) for v in lab.get("/v1/vars")], [("app/cache", False), ("app/db", False)])

    def add_one(_: int) -> None:
        while True:
            seen = lab.get("/v1/var/app/cache")
            more = {"Items": {"size": str(int(seen["Items"]["size"]) + 1)}}
            if lab.status(f"/v1/var/app/cache?cas={seen['ModifyIndex']}", "PUT", more) == 200:
                return

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_one, range(30)))
    lab.cli("operator", "root", "keyring", "rotate")
    lab.api.stop()
    files = [path for path in lab.api.folder.rglob("*") if path.is_file()]
    same([path for path in files if b"plaintext-canary" in path.read_bytes()], [])
    lab.api.start()
    same(lab.cli("var", "get", "-item=password", "app/db"), "plaintext-canary")
    same(lab.get("/v1/var/app/cache")["Items"], {"size": "31"})
    has(lab.cli("operator", "root", "keyring", "list"), " active", "inactive")
    lab.cli("var", "purge", "app/db")
    has(lab.cli("var", "get", "app/db", code=1), "not found")


@scenario
def files_lists_and_limits(lab: Lab) -> None:
    """Specifications come back as they went in; lists page, filter and block; bad writes are refused."""
    [client] = lab.up()
    lab.cli("var", "init")
    lab.cli("var", "put", "first", "@spec.nv.hcl")
    same(lab.get("/v1/var/first")["Items"], {"key1": "value 1", "key2": "value 2"})
    text = 'two\r\nlines, "quoted" \\ and 日本語\n'
    lab.cli("var", "put", "app/text", f"file=@{lab.file('from a file', '.txt')}", "piped=-", stdin=text, via=client)
    items = lab.get("/v1/var/app/text")["Items"]
    same(items, {"file": "from a file", "piped": text})
    for form in ("json", "hcl"):
        lab.cli("var", "put", f"-in={form}", "-", stdin=lab.cli("var", "get", f"-out={form}", "app/text"))
        same(lab.get("/v1/var/app/text")["Items"], items)
    has(lab.cli("var", "get", "-out=table", "first"), "Check Index", "key1 = value 1")
    same(lab.cli("var", "get", "-out=go-template", "-template={{.Items.key2}}", "first").strip(), "value 2")

    lab.api.put("/v1/var/app/more", {"Items": {"a": "b"}})
    same(lab.cli("var", "list", "-out=terse", "app").split(), ["app/more", "app/text"])
    page = json.loads(lab.cli("var", "list", "-per-page=2"))
    rest = lab.cli("var", "list", "-out=terse", f"-page-token={page['QueryMeta']['NextToken']}")
    same([v["Path"] for v in page["Data"]] + rest.split(), ["app/more", "app/text", "first"])
    same(lab.cli("var", "list", "-out=terse", '-filter=Path contains "ir"').split(), ["first"])
    same(lab.api.put("/v1/search", {"Context": "vars", "Prefix": "app/t"})["Matches"]["vars"], ["app/text"])

    index = lab.api.request("GET", "/v1/var/later")[1]["X-Nomad-Index"]
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(client.get, f"/v1/var/later?index={index}")
        stays(waiting.done, False, 0.5)  # One that arrives after a write cannot tell what that was.
        lab.api.put("/v1/var/first", {"Items": {"unrelated": "write"}})
        stays(waiting.done, False, 0.3)
        lab.api.put("/v1/var/later", {"Items": {"now": "here"}})
        becomes(lambda: waiting.done() and waiting.result()["Items"], {"now": "here"})

    same(lab.status("/v1/var/big", "PUT", {"Items": {"k": "v" * 65535}}), 200)
    same(lab.status("/v1/var/big", "PUT", {"Items": {"k": "v" * 65536}}), 400)
    same(lab.status("/v1/var/big", "PUT", {"Items": {}}), 400)
    for path in ("a.b", "a%20b", "a//b", "x" * 129, "nomad", "nomad/other", "a?namespace=*", "a?cas=x"):
        same((path, lab.status(f"/v1/var/{path}", "PUT", {"Items": {"a": "b"}})), (path, 400))
