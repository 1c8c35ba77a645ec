"""How agents serve the web UI's files, and the links that lead to its pages."""

import gzip
import json
import re
from urllib.parse import urlencode

from harness.checks import becomes, has, lines, same
from harness.jobs import block, group, job, task
from harness.lab import Lab, scenario
from harness.tokens import Stream, secret, variables

FOLLOWED_LINK = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}


@scenario
def every_agent_serves_the_pages(lab: Lab) -> None:
    (client,) = lab.up_with_acls()
    anonymous = {"X-Nomad-Token": ""}
    _, headers, page = lab.api.request("GET", "/ui/", headers=anonymous)
    same((headers["Content-Type"], headers["Cache-Control"]), ("text/html; charset=utf-8", "no-cache"))
    same((headers["X-Content-Type-Options"], headers["Referrer-Policy"]), ("nosniff", "no-referrer"))
    policy = headers["Content-Security-Policy"]
    has(policy, "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
    assert "unsafe" not in policy and "*" not in policy, policy

    for agent in (client, lab.add_gateway(lab.servers)):
        for path in ("/ui/jobs/a.js@default", "/ui/jobs/p%2Fdispatch-1?region=x", "/ui/../v1/jobs"):
            same(agent.request("GET", path, headers=anonymous)[2], page)
    for path, target in {"/": "/ui/", "/ui": "/ui/", "/?region=east": "/ui/?region=east"}.items():
        status, headers, _ = lab.api.request("GET", path)
        same((status, headers["Location"]), (307, target))
    same([lab.status("/ui/assets/gone.js"), lab.status("/ui/", "PUT"), lab.status("/uix")], [404, 405, 404])

    assets = re.findall(r'"(/ui/assets/[^"]+\.(js|css))"', page.decode())
    same({kind for _, kind in assets}, {"js", "css"})
    for path, kind in assets:
        _, headers, plain = lab.api.request("GET", path, headers={"Accept-Encoding": "gzip;q=0"})
        has(headers["Content-Type"], {"js": "text/javascript", "css": "text/css"}[kind])
        has(headers["Cache-Control"], "immutable")
        _, headers, packed = lab.api.request("GET", path, headers={"Accept-Encoding": "br, gzip"})
        same((headers["Content-Encoding"], gzip.decompress(packed) == plain), ("gzip", True))


@scenario
def other_sites_may_only_link_to_pages(lab: Lab) -> None:
    lab.up()
    for path, headers, status in (
        ("/ui/jobs", FOLLOWED_LINK, 200),
        ("/", FOLLOWED_LINK, 307),
        ("/v1/jobs", FOLLOWED_LINK, 403),
        ("/v1/watch?view=/v1/jobs", FOLLOWED_LINK, 403),
        ("/ui/", FOLLOWED_LINK | {"Sec-Fetch-Mode": "no-cors"}, 403),
        ("/ui/", FOLLOWED_LINK | {"Host": "other.test"}, 403),
    ):
        same((path, headers, lab.api.request("GET", path, headers=headers)[0]), (path, headers, status))

    lab.run(job("site", group(task("echo '<script>1</script>' | tee local/a.html; exec sleep 600"))))
    (alloc,) = lab.running("site")
    becomes(lambda: lab.cat(alloc, "main/local/a.html"), "<script>1</script>\n")
    file, log = "path=main/local/a.html&follow=false", "task=main&type=stdout"
    for route, query in (("cat", file), ("readat", file), ("stream", file), ("logs", log), ("logs", f"{log}&plain=1")):
        _, headers, _ = lab.api.request("GET", f"/v1/client/fs/{route}/{alloc['ID']}?{query}")
        assert headers.get_content_type() in ("text/plain", "application/json"), route
        same(headers["X-Content-Type-Options"], "nosniff")
        has(headers["Content-Security-Policy"], "sandbox")


@scenario
def the_ui_block_is_honoured(lab: Lab) -> None:
    label = block("label", text="Production", background_color="#b00", text_color="white")
    lab.up_with_acls(0, top=block("ui", label, block("consul", ui_url="https://consul.test/ui")))
    settings = lab.api.get("/v1/agent/ui", headers={"X-Nomad-Token": ""})
    same(settings["Label"], {"Text": "Production", "BackgroundColor": "#b00", "TextColor": "white"})
    same((settings["ConsulURL"], settings["VaultURL"], settings["ACLEnabled"]), ("https://consul.test/ui", "", True))
    bare = lab.add_gateway(lab.servers, block("ui", block("content_security_policy"), enabled=False))
    same([bare.request("GET", path)[0] for path in ("/", "/ui/", "/v1/agent/ui", "/v1/regions")], [404, 404, 404, 200])


@scenario
def a_watch_is_audited_view_by_view(lab: Lab) -> None:
    lab.up_with_acls(0, top=block("audit", enabled=True))
    lab.api.put("/v1/var/mine", {"Items": {"a": "b"}})
    views = urlencode({"view": ["/v1/var/mine", "/v1/var/theirs"]}, doseq=True)
    Stream(lab.api, secret(lab, "ann", variables("mine", "read")), f"/v1/watch?{views}")

    def recorded() -> list[tuple[str, int]]:
        entries = [json.loads(line)["payload"] for line in lines(lab.api.folder / "data/audit/audit.log")]
        own = [e for e in entries if e["auth"].get("name") == "ann" and e["stage"] == "OperationComplete"]
        return [(e["request"]["endpoint"], e["response"]["status_code"]) for e in own]

    becomes(recorded, [("/v1/watch", 200), ("/v1/var/mine", 200), ("/v1/var/theirs", 403)])


@scenario
def parsing_takes_the_values_of_var_flags(lab: Lab) -> None:
    lab.up(0)
    text = 'variable "n" {\n type = number\n}\n' + job("web", group("count = var.n", task()))
    same(lab.api.put("/v1/jobs/parse", {"JobHCL": text, "VariableFlags": {"n": "3"}})["TaskGroups"][0]["Count"], 3)
