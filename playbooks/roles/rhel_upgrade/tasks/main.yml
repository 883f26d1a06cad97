---
- name: Read the settings
  ansible.builtin.include_tasks: settings.yml
  when: _rhel_upgrade_hooks is not defined

- name: Forget how an earlier play found the node
  ansible.builtin.set_fact:
    _rhel_upgrade_in_place: false

# Each run of the binary goes on from where the last one stopped.
- name: Wait for the node's turn
  ansible.builtin.include_tasks: stop_for_hook.yml
  vars:
    _rhel_upgrade_until: claim
    _rhel_upgrade_hook: openshift_node_pre_cordon_hook
  when: _rhel_upgrade_hook in _rhel_upgrade_hooks and not ansible_check_mode and not _rhel_upgrade_in_place

- name: Cordon and drain
  ansible.builtin.include_tasks: stop_for_hook.yml
  vars:
    _rhel_upgrade_until: drain
    _rhel_upgrade_hook: openshift_node_pre_upgrade_hook
  when: _rhel_upgrade_hook in _rhel_upgrade_hooks and not ansible_check_mode and not _rhel_upgrade_in_place

- name: Install, reboot and confirm
  ansible.builtin.include_tasks: stop_for_hook.yml
  vars:
    _rhel_upgrade_until: confirm
    _rhel_upgrade_hook: openshift_node_pre_uncordon_hook
  when: _rhel_upgrade_hook in _rhel_upgrade_hooks and not ansible_check_mode and not _rhel_upgrade_in_place

- name: Finish
  block:
    - name: Go to the end
      ansible.builtin.import_tasks: run.yml
      vars:
        _rhel_upgrade_until: ""
  always:
    # A node whose soak or workloads then fail is back in service all the same, and no later run would give it this hook.
    - name: Follow up
      ansible.builtin.include_tasks: hook.yml
      vars:
        _rhel_upgrade_hook: openshift_node_post_upgrade_hook
      when:
        - _rhel_upgrade_hook in _rhel_upgrade_hooks
        - >-
          rhel_upgrade_result.outcome | default('') in ['upgraded', 'rolled-back']
          or rhel_upgrade_result.step | default('') in ['soak', 'workloads'] and rhel_upgrade_result is changed

- name: Heed a request to stop
  ansible.builtin.import_tasks: heed_stop.yml

# upgrade.yml lets the other nodes go first.
- name: Check the errata that were asked for
  ansible.builtin.include_tasks: unmet.yml
  when: _rhel_upgrade_unmet_at_the_end is not defined
