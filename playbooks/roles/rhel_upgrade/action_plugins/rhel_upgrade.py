"""Runs rhel-upgrade on the control host, with Ansible's way of reaching the task's host.

This is one file because a role's action plugins cannot import one another.
"""

from __future__ import annotations

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

Document = dict[str, Any]

SCHEMA_VERSION = 1
EXIT_NO = 3
COMMANDS = ["upgrade", "plan", "rollback", "abort", "repair", "status", "history"]
CHECK_MODE_COMMANDS = {
    "upgrade": ["plan"],
    "plan": ["plan"],
    "rollback": ["rollback", "--dry-run"],
    "repair": ["verify"],
    "history": ["history"],
}
REBOOTING_COMMANDS = ("upgrade", "rollback")
PROXIES = ("http_proxy", "https_proxy", "no_proxy")

# Documented in library/rhel_upgrade.py.
ARGUMENTS: Document = {
    "command": {"type": "str", "default": "upgrade", "choices": COMMANDS},
    "plan": {"type": "path"},
    "plan_is_one_of_many": {"type": "bool", "default": False},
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
    if any(args[name] for name in PROXIES):
        flags.append("--prefer-cluster-proxy")
    follows_plan = args["command"] == "upgrade" and args["plan"]  # which has the lists as they were approved
    if not follows_plan and (changes := release_changes(args["package_lists"] or {})):
        file = scratch / "release.json"
        file.write_text(json.dumps({"version": 1, "changes": changes}))
        flags.append(f"--release-file={file}")
    return flags


def change_flags(args: Document) -> list[str]:
    """Names one change in all tasks of a play, so that a node installs what was staged, and all roll back together."""
    if args["plan"] and not args["plan_is_one_of_many"]:
        return []  # it is a change of its own
    if args["plan"]:
        shared = b"".join(file.read_bytes() for file in sorted(Path(args["plan"]).parent.glob("*.json")))
    else:
        shared = os.fsencode(constants.DEFAULT_LOCAL_TMP)
    return [f"--change={hashlib.sha256(shared).hexdigest()[:12]}"]


def make_room_for_plan(file: Path) -> None:
    """One variable names the plan to save and the plan to follow, so what is there may have been approved."""
    if file.exists():
        raise AnsibleActionFail(f"there is a plan in {file} already. Next: remove it, or name another directory")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AnsibleActionFail(f"cannot save plans: {error}. Next: set rhel_upgrade_plan to a directory") from error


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


def failure_message(node: Document) -> str:
    parts = [f"{problem['cause']}. Next: {problem.get('next', '')}." for problem in node.get("problems", [])]
    if node.get("rolledBack"):
        parts.append("It has been rolled back.")
    if node.get("state"):
        parts.append(f"The node is {node['state']}.")
    if node.get("evidence"):
        parts.append(f"Its logs are in {node['evidence']}.")
    return f"{node['outcome']}: " + " ".join(parts)


def only_unmet(node: Document) -> bool:
    """Such a node has all that it can get, so the others go on. The play fails for it at its end."""
    return bool(node.get("unmet")) and not node.get("unfinished")


def last_words(scratch: Path) -> str:
    return " ".join((scratch / "stderr").read_text(errors="replace").splitlines()[-2:])


class ActionModule(ActionBase):
    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: Document | None = None) -> Document:
        result: Document = super().run(tmp, task_vars)
        _, args = self.validate_argument_spec(ARGUMENTS)
        with tempfile.TemporaryDirectory(prefix="ansible-") as scratch:
            act = self._status if args["command"] == "status" else self._change_node
            return result | act(args, Path(scratch))

    def _status(self, args: Document, scratch: Path) -> Document:
        snapshot = scratch / "snapshot.yaml"  # so that the screen and the report are of one moment
        _, screen = self._call(args, ["status", f"--save={snapshot}"], {}, scratch)
        _, report = self._call(args, ["status", f"--from={snapshot}"], {}, scratch, as_json=True)
        return {"changed": False, "report": decode(report), "stdout": screen, "stdout_lines": screen.splitlines()}

    def _change_node(self, args: Document, scratch: Path) -> Document:
        check_mode = bool(self._task.check_mode)
        command: str = args["command"]
        rebooting = command in REBOOTING_COMMANDS
        if check_mode and command not in CHECK_MODE_COMMANDS:
            return {"changed": False, "skipped": True, "msg": f"{command} has no check mode"}
        words = [*(CHECK_MODE_COMMANDS[command] if check_mode else [command]), *self._ssh_flags()]
        if rebooting:
            words.append("--yes")
        if rebooting and args["until"]:
            words.append(f"--until={args['until']}")
        if command == "upgrade":
            words += change_flags(args)
        if command in ("upgrade", "plan"):
            words += package_flags(args, scratch)
        if args["reason"] and words[0] not in ("verify", "history"):
            words.append(f"--reason={args['reason']}")
        saves = command == "plan" and bool(args["plan"]) and not check_mode
        if saves:
            make_room_for_plan(Path(args["plan"]))
            words.append(f"--save={args['plan']}")
        elif command == "upgrade" and args["plan"]:
            words.append(f"--plan={args['plan']}")
        secrets = {f"RHEL_UPGRADE_{name.upper()}": args[name] for name in PROXIES}
        if self._connection.become:
            secrets["RHEL_UPGRADE_SUDO_PASSWORD"] = self._connection.become.get_option("become_pass")

        code, output = self._call(args, words, secrets, scratch, as_json=True)
        if rebooting and not check_mode:
            self._connection.reset()  # the host may have rebooted under Ansible's shared connection

        node: Document = decode(output)["nodes"][0]
        for warning in node.pop("warnings", []):
            display.warning(f"{node['node']}: {warning}")
        drifted = code == EXIT_NO and node["outcome"] == "drifted"
        result = dict(node)
        if drifted:
            result["changed"] = True
        elif code != 0 and not only_unmet(node):
            result |= {"failed": True, "msg": failure_message(node) if node.get("problems") else last_words(scratch)}
        elif saves:
            result["changed"] = True
        elif check_mode and rebooting:
            result["changed"] = node["plan"]["work"]
        if self._task.diff:
            result["diff"] = differences(node, check_mode or command == "plan")
        return result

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

    def _call(
        self, args: Document, words: list[str], secrets: Document, scratch: Path, as_json: bool = False
    ) -> tuple[int, str]:
        """Returns the exit code and standard output, and passes progress on as it comes."""
        extra = args["extra_args"] or []
        argv = [find_binary(args["binary"]), *words]
        argv += shlex.split(extra) if isinstance(extra, str) else [str(word) for word in extra]
        if args["in_place_only"]:  # after the admin's own --reboot, as the last one counts
            argv.append("--reboot=never")
        if args["kubeconfig"]:
            argv.append(f"--kubeconfig={args['kubeconfig']}")
        if as_json:
            argv.append("--output=json")
        environment = os.environ | {name: str(value) for name, value in secrets.items() if value}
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
                if (said := progress.read().rstrip()) and not self._task.no_log:
                    display.display(said, stderr=True)
        output = stdout.read_text(errors="replace")
        if not output:
            raise AnsibleActionFail(f"rhel-upgrade exited with {process.returncode}: {last_words(scratch)}")
        return process.returncode, output
