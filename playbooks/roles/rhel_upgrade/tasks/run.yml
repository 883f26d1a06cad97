---
- name: Run through {{ _rhel_upgrade_until | default('the last step', true) }}
  rhel_upgrade:
    command: "{{ _rhel_upgrade_command | default('upgrade') }}"
    until: "{{ _rhel_upgrade_until | default(omit, true) }}"
    binary: "{{ rhel_upgrade_binary }}"
    extra_args: "{{ rhel_upgrade_rollback_args if _rhel_upgrade_command | default('') == 'rollback' else rhel_upgrade_args }}"
    # A directory has a file for each host, as plan.yml writes them.
    plan: >-
      {{ rhel_upgrade_plan ~ '/' ~ inventory_hostname ~ '.json'
         if rhel_upgrade_plan and (rhel_upgrade_plan | expanduser is directory or _rhel_upgrade_command | default('') == 'plan')
         else rhel_upgrade_plan | default(omit, true) }}
    plan_is_one_of_many: "{{ rhel_upgrade_plan | expanduser is directory }}"
    in_place_only: "{{ _rhel_upgrade_in_place | default(false) }}"
    reason: "{{ rhel_upgrade_reason }}"
    kubeconfig: "{{ openshift_node_kubeconfig_path }}"
    tls_verify: "{{ openshift_node_tls_verify }}"
    package_lists: "{{ _rhel_upgrade_lists }}"
    http_proxy: "{{ http_proxy | default(omit) }}"
    https_proxy: "{{ https_proxy | default(omit) }}"
    no_proxy: "{{ no_proxy | default(omit) }}"
  register: rhel_upgrade_result

- name: Note a request to stop
  ansible.builtin.set_fact:
    _rhel_upgrade_stop: "{{ rhel_upgrade_result.stopRequest }}"
  when: rhel_upgrade_result.stopRequest is defined
