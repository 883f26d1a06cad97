"""Runs rhel-upgrade on the control host, with Ansible's way of reaching the task's host.

With `step`, a task takes part in the one run that lasts for the whole play. With none, it is a command of its own.
This is one file because a role's action plugins cannot import one another.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import multiprocessing
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

Document = dict[str, Any]

SCHEMA_VERSION = 1
PROTOCOL = 1
COMMANDS = ["upgrade", "plan", "stage", "arm", "rollback", "errata", "abort", "repair", "status", "gate", "history"]
STEPS = ["join", "start", "await-hooks", "begin-hook", "end-hook", "end", "result", "page"]
CHECK_MODE_WORDS = {
    "upgrade": ["plan"],
    "stage": ["plan"],
    "arm": ["arm", "--dry-run"],
    "rollback": ["rollback", "--dry-run"],
    "repair": ["verify"],
}
REBOOTING_COMMANDS = ("upgrade", "rollback")
INSTALLING_COMMANDS = ("upgrade", "plan", "stage", "arm")
PROXIES = ("http_proxy", "https_proxy", "no_proxy")

# Documented in library/rhel_upgrade.py.
ARGUMENTS: Document = {
    "command": {"type": "str", "default": "upgrade", "choices": COMMANDS},
    "plan": {"type": "path"},
    "to": {"type": "str"},
    "step": {"type": "str", "choices": STEPS},
    "hooks": {"type": "list", "elements": "str", "default": []},
    "failure": {"type": "str"},
    "reason": {"type": "str"},
    "in_place_only": {"type": "bool", "default": False},
    "until": {"type": "str", "choices": ["stage", "claim", "drain", "confirm"]},
    "kubeconfig": {"type": "path"},
    "binary": {"type": "path"},
    "extra_args": {"type": "raw", "default": []},
    "tls_verify": {"type": "bool", "default": True},
    "package_lists": {
        "type": "dict",
        "options": {
            "node": {"type": "list", "elements": "str"},
            "support": {"type": "list", "elements": "str"},
            "support_base": {"type": "list", "elements": "str"},
            "support_by_arch": {"type": "dict"},
            "support_by_os_major_version": {"type": "dict"},
        },
    },
    **{name: {"type": "str"} for name in PROXIES},
}

# What tasks/settings.yml puts in the place of openshift-ansible's version variables.
PIN_MARK = "@pinned@"

display = Display()


def find_binary(named: str | None) -> str:
    """Prefers a checkout's own build, which matches these playbooks."""
    playbooks = Path(__file__).resolve().parents[3]
    built = shutil.which(playbooks.parent / "bin/rhel-upgrade") if playbooks.name == "playbooks" else None
    found = shutil.which(named or built or "rhel-upgrade")
    if not found:
        raise AnsibleActionFail(
            f"there is no program {named or 'rhel-upgrade'} on the control host. "
            "Next: install its RPM, run make build in a checkout, or set rhel_upgrade_binary to its path"
        )
    return str(found)


def package_names(listed: object) -> list[str]:
    """Drops openshift-ansible's version suffixes, as the binary pins those packages itself."""
    if not isinstance(listed, list):
        raise AnsibleActionFail(f"{listed!r} is not a list of packages. Next: write it as ['one', 'another']")
    return [str(spec).partition(PIN_MARK)[0].strip().removesuffix("-") for spec in listed]


def release_changes(lists: Document) -> list[Document]:
    """Says in a release file's terms what the package lists replace."""
    changes: list[Document] = []

    def replace(name: str, packages: object, **hosts: object) -> None:
        if packages is not None:
            changes.append({"list": name, "set": package_names(packages), **hosts})

    replace("node", lists.get("node"))
    if lists.get("support") is not None:  # the whole, which leaves its parts no say
        replace("support", lists["support"])
        replace("support-arch", [])
        replace("support-rhel", [])
        return changes
    replace("support", lists.get("support_base"))
    for arch, packages in (lists.get("support_by_arch") or {}).items():
        replace("support-arch", packages, arch=arch)
    for major, packages in (lists.get("support_by_os_major_version") or {}).items():
        if not str(major).isdecimal():
            raise AnsibleActionFail(f"{major!r} is not a major version of RHEL. Next: key the lists by '8' or '9'")
        replace("support-rhel", packages, rhel=int(major))
    return changes


def package_flags(args: Document, scratch: Path) -> list[str]:
    flags = []
    if not args["tls_verify"]:
        flags.append("--no-tls-verify")
    follows_plan = (
        args["command"] != "plan" and args["plan"]
    )  # which has the lists and the release as they were approved
    if args["to"] and args["command"] != "upgrade" and not follows_plan:
        flags.append(f"--to={args['to']}")
    if not follows_plan and (changes := release_changes(args["package_lists"] or {})):
        file = scratch / "release.json"
        file.write_text(json.dumps({"version": 1, "changes": changes}))
        flags.append(f"--release-file={file}")
    return flags


def plan_file(named: str) -> Path:
    """A directory holds the plan beside its page."""
    path = Path(named)
    return path if path.suffix.lower() == ".json" or path.is_file() else path / "plan.json"


def save_flags(named: str) -> list[str]:
    """One variable names the plan to save and the plan to follow, so what is there may have been approved."""
    file = plan_file(named)
    taken = [file, file.with_suffix(".html"), *Path(named).glob("*.json")]
    if found := next((path for path in taken if path.exists()), None):
        raise AnsibleActionFail(f"there is a plan in {found} already. Next: remove it, or name another place")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AnsibleActionFail(f"cannot save the plan: {error}. Next: correct rhel_upgrade_plan") from error
    return [f"--save={file}"]


def follow_flags(named: str, command: str, host: str) -> list[str]:
    if plan_file(named).exists() or not Path(named).is_dir():
        return [f"--plan={plan_file(named)}"]
    # 0.2.0 saved a file for each host. Together they are one change.
    together = b"".join(file.read_bytes() for file in sorted(Path(named).glob("*.json")))
    change = f"--change={hashlib.sha256(together).hexdigest()[:12]}"
    return (
        [change] if command == "rollback" else [f"--plan={named}/{host}.json", *([] if command == "arm" else [change])]
    )


def kubeconfig_for(named: str | None) -> str | None:
    """AWX gives a job no kubeconfig, so one is made in Ansible's private directory, for the program and the hooks."""
    default = os.path.realpath(os.path.expanduser("~/.kube/config"))
    chosen = named != default if named else "KUBECONFIG" in os.environ
    if chosen or os.path.exists(default):
        return named
    if not os.environ.get("K8S_AUTH_HOST"):
        return os.environ.get("K8S_AUTH_KUBECONFIG") or named
    cluster: Document = {"server": os.environ["K8S_AUTH_HOST"]}
    if os.environ.get("K8S_AUTH_SSL_CA_CERT"):
        cluster["certificate-authority"] = os.environ["K8S_AUTH_SSL_CA_CERT"]
    elif not boolean(os.environ.get("K8S_AUTH_VERIFY_SSL", True)):
        display.warning("the API server's certificate is not checked, as the credential has K8S_AUTH_VERIFY_SSL off")
        cluster["insecure-skip-tls-verify"] = True
    config = {
        "clusters": [{"name": "job", "cluster": cluster}],
        "users": [{"name": "job", "user": {"token": os.environ.get("K8S_AUTH_API_KEY", "").strip()}}],
        "contexts": [{"name": "job", "context": {"cluster": "job", "user": "job"}}],
        "current-context": "job",
    }
    file = Path(constants.DEFAULT_LOCAL_TMP, "rhel-upgrade-kubeconfig")
    with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:  # other hosts' tasks write it too
        json.dump(config, draft)
    os.replace(draft.name, file)
    return str(file)


def last_flags(args: Document) -> list[str]:
    """Has the admin's own, and those that have to overrule them."""
    extra = args["extra_args"] or []
    flags = shlex.split(extra) if isinstance(extra, str) else [str(word) for word in extra]
    if args["in_place_only"]:
        flags.append("--reboot=never")
    if kubeconfig := kubeconfig_for(args["kubeconfig"]):
        flags.append(f"--kubeconfig={kubeconfig}")
    return flags


def decode(output: str) -> Document:
    document: Document = json.loads(output)
    if document.get("schemaVersion") != SCHEMA_VERSION:
        raise AnsibleActionFail("rhel-upgrade answers in another format. Next: use the playbooks that came with it")
    return document


def differences(node: Document, check_mode: bool) -> list[Document]:
    plan = node.get("plan", {})
    installs = check_mode or any(step["name"] == "install" for step in node.get("steps", []))
    diffs: list[Document] = []
    if installs and plan.get("changes"):
        diff = {}
        for side, key in (("before", "from"), ("after", "to")):
            diff[side] = "".join(f"{c['name']}-{c[key]}.{c['arch']}\n" for c in plan["changes"] if key in c)
            diff[side + "_header"] = f"packages of {node['node']}"
        diffs.append(diff)
    for drift in node.get("drift") or (plan.get("drift", []) if installs else []):
        diffs.append({"prepared": f"restore {drift['path']}, undoing: {drift['detail']}\n{drift.get('diff', '')}"})
    return diffs


def describe(problem: Document) -> str:
    return f"{problem['cause']}. Next: {problem['next']}." if problem.get("next") else f"{problem['cause']}."


def failure_message(node: Document) -> str:
    parts = [describe(problem) for problem in node.get("problems", []) + node.get("unmet", [])]
    if node.get("unfinished"):
        parts.append(f"Step {node['unfinished']} is unfinished. Next: run the playbook again.")
    if node.get("rolledBack"):
        parts.append("It has been rolled back.")
    if node.get("state"):
        parts.append(f"The node is {node['state']}.")
    if node.get("evidence"):
        parts.append(f"Its logs are in {node['evidence']}.")
    return f"{node['outcome']}: " + " ".join(parts)


def last_words(stderr: Path) -> str:
    return " ".join(stderr.read_text(errors="replace").splitlines()[-2:])


def at_socket(use: Callable[[str], None]) -> None:
    """Goes by a short name, as the whole path may be too long for a socket."""
    before = os.getcwd()
    os.chdir(constants.DEFAULT_LOCAL_TMP)
    try:
        use("rhel-upgrade.socket")
    finally:
        os.chdir(before)


def play_log() -> Path:
    return Path(constants.DEFAULT_LOCAL_TMP, "rhel-upgrade.log")


def start_program(binary: str) -> None:
    """The first task to come starts it. It ends by itself, at a safe point, once ansible-playbook has."""
    ansible = multiprocessing.parent_process() or multiprocessing.current_process()
    with play_log().open("a") as log, socket.socket(socket.AF_UNIX) as listener:
        fcntl.lockf(log, fcntl.LOCK_EX)
        if Path(constants.DEFAULT_LOCAL_TMP, "rhel-upgrade.socket").exists():
            return
        at_socket(listener.bind)
        listener.listen(socket.SOMAXCONN)
        argv = [binary, "play", f"--ansible-pid={ansible.pid}"]
        subprocess.Popen(argv, stdin=listener.fileno(), stdout=log, stderr=log, start_new_session=True)


def exchange(request: Document) -> Document:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            at_socket(connection.connect)
            connection.sendall(json.dumps({"protocol": PROTOCOL, **request}).encode())
            answer: Document = json.loads(connection.makefile("rb").read())
    except (OSError, ValueError) as error:
        words = last_words(play_log()) if play_log().exists() else ""
        raise AnsibleActionFail(
            f"rhel-upgrade does not answer: {words or error}. Next: see rhel-upgrade status, then run this again"
        ) from error
    return answer


class ActionModule(ActionBase):
    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: Document | None = None) -> Document:
        result: Document = super().run(tmp, task_vars)
        _, args = self.validate_argument_spec(ARGUMENTS)
        args["host"] = (task_vars or {}).get("inventory_hostname", "")
        args["batch"] = list((task_vars or {}).get("ansible_play_batch", []))
        acts = {"join": self._join, "page": self._page, "status": self._status, "gate": self._gate}
        act = acts.get(args["step"] or args["command"], self._take_step if args["step"] else self._run_alone)
        with tempfile.TemporaryDirectory(prefix="ansible-") as scratch:
            return result | act(args, Path(scratch))

    def _join(self, args: Document, scratch: Path) -> Document:
        if self._task.play.strategy.endswith(("free", "host_pinned")):
            raise AnsibleActionFail("the hosts of a run have to keep in step. Next: use the strategy linear")
        only_stage = args["command"] == "stage" and not self._task.check_mode
        # plan takes all of an upgrade's options, so that rhel_upgrade_args serves for staging too.
        words = self._words(args, scratch, ["plan"] if only_stage else None)
        if args["command"] != "rollback":  # these go through the socket, and so are on no command line
            words[1:1] = [f"--{name.replace('_', '-')}={args[name]}" for name in PROXIES if args[name]]
        points = [
            name.removeprefix("openshift_node_").removesuffix("_hook").replace("_", "-") for name in args["hooks"]
        ]
        start_program(find_binary(args["binary"]))
        self._ask(args, words=words, hooks=points, onlyStage=only_stage, sudoPassword=self._sudo_password())
        return {"changed": False, "kubeconfig": kubeconfig_for(args["kubeconfig"])}

    def _take_step(self, args: Document, _scratch: Path) -> Document:
        answer = self._ask(args, failure=args["failure"] or "")
        if args["step"] in ("begin-hook", "result") and self._connection.transport == "ssh":
            self._connection.reset()  # the host may have rebooted under Ansible's shared connection
        if hook := answer.get("hook"):
            variable = f"openshift_node_{hook['point'].replace('-', '_')}_hook"
            return {"hook": variable, "node": hook["node"], "command": hook["command"], "plan": {"to": hook["release"]}}
        if args["step"] == "end":
            screen = answer.get("screen", "")
            self._show("" if answer.get("repeated") else screen)
            return {"changed": False, "stdout": screen, "stdout_lines": screen.splitlines()}
        if args["step"] == "result":
            return self._result_of(answer["node"], answer.get("problem"))
        return {"changed": False, "hosts": answer.get("hosts", [])}

    def _ask(self, args: Document, **more: object) -> Document:
        """Passes the run's progress on until there is an answer."""
        while True:
            answer = exchange({"step": args["step"], "host": args["host"], "hosts": args["batch"], **more})
            self._show(answer.get("said", ""))
            if "problem" in answer and "node" not in answer:
                raise AnsibleActionFail(describe(answer["problem"]))
            if not answer.get("waiting"):
                return answer

    def _show(self, text: str) -> None:
        if text.strip() and not self._task.no_log:
            display.display(text.rstrip(), stderr=True)

    def _page(self, args: Document, scratch: Path) -> Document:
        file = plan_file(args["plan"])
        page = self._call(args, ["plan", f"--plan={file}", "--output=html"], scratch)
        file.with_suffix(".html").write_text(page, encoding="utf-8")
        return {"changed": True, "plan": str(file), "page": str(file.with_suffix(".html"))}

    def _status(self, args: Document, scratch: Path) -> Document:
        snapshot = scratch / "snapshot.yaml"  # so that the screen and the report are of one moment
        screen = self._call(args, ["status", f"--save={snapshot}", *last_flags(args)], scratch)
        report = self._call(args, ["status", f"--from={snapshot}", *last_flags(args), "--output=json"], scratch)
        return {"changed": False, "report": decode(report), "stdout": screen, "stdout_lines": screen.splitlines()}

    def _gate(self, args: Document, scratch: Path) -> Document:
        update = [f"--to={args['to']}"] if args["to"] else []
        report = decode(self._call(args, ["gate", *update, *last_flags(args), "--output=json"], scratch))
        blockers = []
        for finding in report["findings"]:
            subject = finding.get("node") or finding.get("pool") or "cluster"
            text = f"{finding['code']} ({subject}): {finding['message']}. Next: {finding['remedy']}"
            if finding["severity"] == "blocker":
                blockers.append(text)
            else:
                display.warning(text)
        return {
            "changed": False,
            "report": report,
            "failed": not report["passed"],
            "msg": "\n".join(blockers) or "passed",
        }

    def _run_alone(self, args: Document, scratch: Path) -> Document:
        if self._task.check_mode and args["command"] == "abort":
            return {"changed": False, "skipped": True, "msg": "abort has no check mode"}
        if args["command"] in ("stage", "arm", "errata"):
            raise AnsibleActionFail(
                f"{args['command']} is for all hosts at once. Next: use the role's {args['command']}.yml"
            )
        secrets = {f"RHEL_UPGRADE_{name.upper()}": args[name] for name in PROXIES}
        secrets["RHEL_UPGRADE_SUDO_PASSWORD"] = self._sudo_password()
        output = self._call(args, [*self._words(args, scratch), "--output=json"], scratch, secrets)
        if args["command"] in REBOOTING_COMMANDS and not self._task.check_mode:
            self._connection.reset()  # the host may have rebooted under Ansible's shared connection
        node: Document = decode(output)["nodes"][0]
        if args["command"] != "plan" or not args["plan"] or self._task.check_mode or node.get("problems"):
            return self._result_of(node, None)
        unsaved = None if plan_file(args["plan"]).exists() else {"cause": last_words(scratch / "stderr")}
        return self._result_of(node, unsaved) | {"changed": not unsaved}

    def _result_of(self, node: Document, problem_of_the_run: Document | None) -> Document:
        for warning in node.pop("warnings", []):
            display.warning(f"{node['node']}: {warning}")
        result = dict(node)
        if self._task.check_mode and node["outcome"] == "drifted":  # which is what a repair would change
            result["changed"] = True
        elif node.get("problems") or node.get("unmet") or node.get("unfinished"):
            result |= {"failed": True, "msg": failure_message(node)}
        elif problem_of_the_run:
            result |= {"failed": True, "msg": describe(problem_of_the_run)}
        elif self._task.check_mode:
            result["changed"] = node["outcome"] == "planned"
        if self._task.diff:
            result["diff"] = differences(
                node, bool(self._task.check_mode) or node["outcome"] in ("planned", "staged", "armed")
            )
        return result

    def _words(self, args: Document, scratch: Path, start: list[str] | None = None) -> list[str]:
        """Is the command line for the task's host, with no secret in it."""
        command: str = args["command"]
        checking = bool(self._task.check_mode)
        words = [*(start or (CHECK_MODE_WORDS.get(command, [command]) if checking else [command])), *self._ssh_flags()]
        if command in (*REBOOTING_COMMANDS, "arm"):
            words.append("--yes")
        if command in REBOOTING_COMMANDS and args["until"]:
            words.append(f"--until={args['until']}")
        if command in INSTALLING_COMMANDS:
            words += package_flags(args, scratch)
        if command in (*INSTALLING_COMMANDS, "errata") and any(args[name] for name in PROXIES):
            words.append("--prefer-cluster-proxy")
        if args["reason"] and words[0] not in ("verify", "history", "errata"):
            words.append(f"--reason={args['reason']}")
        if args["plan"] and command == "plan":
            words += [] if checking else save_flags(args["plan"])
        elif args["plan"] and command in (*INSTALLING_COMMANDS, "rollback"):
            words += follow_flags(args["plan"], command, args["host"])
        return words + last_flags(args)

    def _sudo_password(self) -> str:
        become = self._connection.become
        return str(become.get_option("become_pass") or "") if become else ""

    def _ssh_flags(self) -> list[str]:
        if self._connection.transport != "ssh":
            raise AnsibleActionFail(
                f"the host's connection is {self._connection.transport}, and rhel-upgrade needs ssh. "
                "Next: run the task on the worker itself, with no delegate_to, and with ansible_connection=ssh"
            )
        option = self._connection.get_option
        if shutil.which(option("ssh_executable")) != shutil.which("ssh"):
            raise AnsibleActionFail(
                f"Ansible uses {option('ssh_executable')}, and rhel-upgrade the ssh on PATH. "
                "Next: put that program first on PATH, under the name ssh"
            )
        if option("password"):
            display.warning("rhel-upgrade does not use the SSH password; it needs a key or an agent")

        flags = ["--ssh=system", f"--ssh-host={option('host')}"]
        for flag, name in (("user", "remote_user"), ("port", "port"), ("key", "private_key_file")):
            if option(name):
                flags.append(f"--ssh-{flag}={option(name)}")
        # ssh keeps an option's first value. A shared connection would outlive the reboot, and hang.
        ssh_args = ["-oControlMaster=no", "-oControlPath=none", *shlex.split(option("ssh_args") or "")]
        if option("host_key_checking") is False:
            ssh_args.append("-oStrictHostKeyChecking=no")
        for name in ("ssh_common_args", "ssh_extra_args"):
            ssh_args += shlex.split(option(name) or "")
        ssh_args += [f"-oConnectTimeout={option('timeout')}", "-oBatchMode=yes"]
        return flags + [f"--ssh-arg={arg}" for arg in ssh_args]

    def _call(self, args: Document, words: list[str], scratch: Path, secrets: Document | None = None) -> str:
        """Returns standard output, and passes progress on as it comes."""
        argv = [find_binary(args["binary"]), *words]
        environment = os.environ | {name: str(value) for name, value in (secrets or {}).items() if value}
        if not self._task.no_log:
            display.vvv(f"EXEC {shlex.join(argv)}")

        # Files, not pipes: if Ansible is interrupted, the binary must live to reach a safe point.
        stdout, stderr = scratch / "stdout", scratch / "stderr"
        with stdout.open("w") as out, stderr.open("w") as err, stderr.open(errors="replace") as progress:
            process = subprocess.Popen(argv, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            running = True
            while running:
                time.sleep(0.1)
                running = process.poll() is None
                self._show(progress.read())
        output = stdout.read_text(encoding="utf-8", errors="replace")
        if not output:
            raise AnsibleActionFail(f"rhel-upgrade exited with {process.returncode}: {last_words(stderr)}")
        return output
