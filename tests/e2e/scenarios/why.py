"""`troupe why` across real agents. tests/actors/leader/why_test.cpp has the servers' own waits."""

import json
import signal

from harness.checks import becomes, has, same
from harness.jobs import IDLE, NO_RETRY, block, group, job, port, task, update, wait_for
from harness.lab import Lab, scenario
from harness.services import BUILT_IN, check, service


def says(lab: Lab, subject: str, words: str) -> None:
    becomes(lambda: has(lab.cli("why", subject).splitlines()[0], words), None)


@scenario
def first_mistakes_get_their_remedies(lab: Lab) -> None:
    [client] = lab.up()
    lab.run(job("ends", group(task("true"), block("restart", attempts=5, delay="1h", interval="24h"))))
    says(lab, "ends", "exited with code 0")
    has(lab.cli("why", "ends"), 'type = "batch"')

    client.stop()
    config = client.folder / "agent.hcl"
    config.write_text(config.read_text().replace("    enabled = true", "    enabled = false"))
    client.start()
    becomes(lambda: "driver.raw_exec" in lab.get(f"/v1/node/{lab.node(client)['ID']}")["Attributes"], False)
    lab.run(job("off", group(task())))
    says(lab, "off", "no working raw_exec driver")
    has(lab.cli("why", "off"), 'plugin "raw_exec"')


@scenario
def waits_on_a_node(lab: Lab) -> None:
    """The chain crosses to the client, and a client that hangs is itself the answer."""
    [client] = lab.up()
    hook = task(wait_for(lab.out / "go"), block("lifecycle", hook="prestart"), name="init")
    lab.run(job("web", group(hook, task("exit 3"), block("restart", attempts=5, delay="1h", interval="24h"))))
    says(lab, "web", 'task "init" has not finished')
    [alloc] = lab.allocs("web")

    (lab.out / "go").touch()
    says(lab, alloc["ID"][:8], 'its restart policy sets a delay, because task "main" exited with code 3')
    has(lab.cli("why", alloc["ID"], via=client), "Since:", "Due:", "troupe alloc logs -stderr")
    says(lab, alloc["ID"], "waits for a task to restart")
    has(lab.cli("job", "status", "web"), "exited with code 3")
    has(lab.cli("alloc", "status", alloc["ID"]), "Why ", "restart policy")
    answer = json.loads(lab.cli("why", "-json", "web"))
    same([answer["Waiting"], answer["Reason"]["Kind"], answer["Reason"]["ID"]], [True, "job", "web"])

    client.process.send_signal(signal.SIGSTOP)
    says(lab, "web", f'its node "{client.name}" does not answer')
    client.process.send_signal(signal.SIGCONT)
    lab.cli("job", "stop", "-detach", "web")
    says(lab, "web", "was stopped by an operator")
    assert "Why" not in lab.cli("job", "status", "web")


@scenario
def a_check_is_not_blamed_before_the_start(lab: Lab) -> None:
    """A group's check fails while its task waits for a variable or a hook, and the short answer is that."""
    lab.up()
    page = block("template", data='{{ with nomadVar "nomad/jobs/web" }}{{ .text }}{{ end }}', destination="local/a")
    offered = service(check("socket", "tcp"), port="http", **BUILT_IN)
    lab.run(job("web", group(update(health_check="checks"), port(), offered, task(IDLE, page))))
    becomes(lambda: has(lab.cli("why", "web"), 'check "socket"', "troupe var put"), None)
    has(lab.cli("why", "web").splitlines()[0], "its template local/a needs")

    hook = task(IDLE, block("lifecycle", hook="prestart"), name="hook")
    lab.run(job("api", group(update(health_check="checks"), port(), offered, hook, task())))
    becomes(lambda: has(lab.cli("why", "api"), "is not healthy yet", 'check "socket"'), None)
    has(lab.cli("why", "api").splitlines()[0], 'task "hook" has not finished')


@scenario
def causes_stay_current_and_stay_text(lab: Lab) -> None:
    """A node that joins and does not help changes the answer, and a task's words command nothing."""
    lab.up(0)
    lab.run(job("big", group(task(memory=512))))
    says(lab, "big", "no node has joined")
    lab.add_client(memory=300)
    says(lab, "big", "1 node lacks 512 MB of free memory")

    broken = block('task "main"', block("config", command="\x1b[2Jmissing"), driver="raw_exec")
    lab.run(job("broken", group(NO_RETRY, broken), type="batch"))
    says(lab, "broken", "has ended without completing")
    text = lab.cli("why", "broken")
    assert "\x1b" not in text and "[2Jmissing" in text, text
    has(lab.cli("why", "nothing", code=1), "no job, allocation")
