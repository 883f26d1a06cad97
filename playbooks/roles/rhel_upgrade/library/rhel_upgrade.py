"""The documentation of the action plugin of this name, which ansible-doc looks for in a module."""

DOCUMENTATION = r"""
module: rhel_upgrade
short_description: Upgrade, roll back or repair a RHEL worker of an OpenShift 4 cluster
description:
  - Runs the program rhel-upgrade on the control host, for the Node that the task's host is.
  - The program logs in with OpenSSH, using the settings of Ansible's ssh connection and the become password.
    It uses sudo unless the user is root. The host needs no Python.
author: The rhel-upgrade authors
options:
  command:
    description:
      - C(upgrade) brings the node to the cluster's release, with a drain and a reboot if it needs them.
      - C(plan) says what that would do, and saves it if C(plan) names a file.
      - C(rollback) returns it to the packages that it had before its last upgrade, in the same way.
      - C(abort) ends an unfinished run that changed no package, or whose node is sound again.
      - C(repair) restores the files that differ from the machine config, with no drain and no reboot.
      - C(status) reports on the whole cluster, and does not reach the host.
      - C(gate) fails unless the pools are really updated, or with O(to), unless that update is safe to start.
      - C(history) reads what rhel-upgrade has done to the host.
      - C(stage), C(arm) and C(errata) are for the role's task files of those names.
    type: str
    choices: [upgrade, plan, stage, arm, rollback, errata, abort, repair, status, gate, history]
    default: upgrade
  plan:
    description:
      The file on the control host that C(plan) saves, that C(upgrade) then follows exactly,
      and whose change C(rollback) undoes.
      A directory stands for the C(plan.json) in it.
    type: path
  to:
    description: The release that C(plan) and C(gate) ask about.
    type: str
  step:
    description:
      The role's own way of making a play one run, with O(hooks) and O(failure).
      Without it, each task is a run of its own.
    type: str
    choices: [join, start, await-hooks, begin-hook, end-hook, end, result, page]
  hooks:
    description: The names of the host's hook variables.
    type: list
    elements: str
    default: []
  failure:
    description: Why a hook has failed.
    type: str
  reason:
    description: Text for the host's history and for Events, such as a ticket's number.
    type: str
  in_place_only:
    description: Makes C(upgrade) refuse a node that needs a reboot.
    type: bool
    default: false
  until:
    description:
      - Stops an upgrade or a rollback after this step. The next task goes on from there.
      - After C(stage) all is downloaded, and after C(claim) it is the node's turn. It is still in service.
      - After C(drain) it is cordoned and empty, and after C(confirm) upgraded, Ready and still cordoned.
    type: str
    choices: [stage, claim, drain, confirm]
  kubeconfig:
    description: The kubeconfig on the control host. By default C($KUBECONFIG), or C(~/.kube/config).
    type: path
  binary:
    description: The program. By default a checkout's C(bin/rhel-upgrade), or the one on C(PATH).
    type: path
  extra_args:
    description: More options for the command, as a list of words or as one string with shell quoting.
    type: raw
    default: []
  tls_verify:
    description: Whether image pulls check the registry's certificate.
    type: bool
    default: true
  package_lists:
    description: Lists that replace the release's own. Bare names of the kubelet, CRI-O and the clients are pinned.
    type: dict
    suboptions:
      node:
        description: The kubelet, the runtime and their companions.
        type: list
        elements: str
      support:
        description: All other packages. With this, the three parts below are ignored.
        type: list
        elements: str
      support_base:
        description: The support packages of every host.
        type: list
        elements: str
      support_by_arch:
        description: Lists of support packages by architecture, such as C(x86_64).
        type: dict
      support_by_os_major_version:
        description: Lists of support packages by major version of RHEL, such as C(8).
        type: dict
  http_proxy:
    description: The proxy for image pulls over HTTP, if the cluster has no proxy.
    type: str
  https_proxy:
    description: The proxy for image pulls over HTTPS, if the cluster has no proxy.
    type: str
  no_proxy:
    description: The hosts to reach directly, if the cluster has no proxy.
    type: str
attributes:
  check_mode:
    description:
      - Plans for C(upgrade) and C(rollback), and runs C(verify) for C(repair). Only dnf's metadata cache may change.
      - C(abort) is skipped.
    support: partial
  diff_mode:
    description: Shows the packages that change and the files that are restored.
    support: full
"""

EXAMPLES = r"""
- name: Upgrade the node
  rhel_upgrade:
    kubeconfig: ~/clusters/production/kubeconfig
    extra_args: [--drain-timeout, 1h]

- name: Read the cluster's state
  rhel_upgrade:
    command: status
  run_once: true
  register: cluster
"""

RETURN = r"""
node:
  description: The name of the host's Node.
  returned: all but status
  type: str
outcome:
  description:
    One of upgraded, rolled-back, aborted, repaired, unchanged, planned, stopped, drifted, skipped, refused, failed.
  returned: all but status
  type: str
order:
  description: Sorts nodes as they should be taken.
  returned: upgrade and rollback
  type: str
plan:
  description:
    C(work) says whether there was anything to do, and C(inPlace) that it needs no reboot.
    C(changes) lists the packages, and C(errata) the advisories that are fixed and left open.
  returned: upgrade, plan and rollback
  type: dict
history:
  description: The host's entries, the oldest first.
  returned: history
  type: list
rolledBack:
  description: True if the node is back on its earlier packages, as asked or after its upgrade failed.
  returned: if so
  type: bool
drift:
  description: The files that differed from the machine config.
  returned: if there were any
  type: list
state:
  description: How the node was left, in words.
  returned: abort, and if an upgrade or a rollback stopped early
  type: str
problems:
  description: Each C(cause) of a failure, with the C(next) step.
  returned: failure
  type: list
report:
  description: What C(rhel-upgrade status -o json) prints. C(passed) is the gate's verdict.
  returned: status and gate
  type: dict
stdout_lines:
  description: The status screen.
  returned: status
  type: list
"""
