---
- name: Read the settings
  ansible.builtin.import_tasks: settings.yml

- name: Put the host into the run
  rhel_upgrade:
    step: join
    command: "{{ _rhel_upgrade_command | default('upgrade') }}"
    binary: "{{ rhel_upgrade_binary }}"
    extra_args: "{{ lookup('ansible.builtin.vars', _rhel_upgrade_own_args.get(_rhel_upgrade_command | default(''), 'rhel_upgrade_args')) }}"
    plan: "{{ rhel_upgrade_plan | default(omit, true) }}"
    to: "{{ rhel_upgrade_to | default(omit, true) }}"
    hooks: "{{ _rhel_upgrade_hooks }}"
    reason: "{{ rhel_upgrade_reason }}"
    kubeconfig: "{{ openshift_node_kubeconfig_path }}"
    tls_verify: "{{ openshift_node_tls_verify }}"
    package_lists: "{{ _rhel_upgrade_lists }}"
    http_proxy: "{{ http_proxy | default(omit) }}"
    https_proxy: "{{ https_proxy | default(omit) }}"
    no_proxy: "{{ no_proxy | default(omit) }}"
  vars:
    _rhel_upgrade_own_args: {rollback: rhel_upgrade_rollback_args, arm: rhel_upgrade_arm_args, errata: rhel_upgrade_errata_args}
  register: _rhel_upgrade_joined

# Every host asks, as run_once would be skipped for all by a condition on the first.
- name: Check and download, while the nodes keep serving
  rhel_upgrade:
    step: start
  register: _rhel_upgrade_started
