---
- name: Wait until a node needs a hook, or all are through
  rhel_upgrade:
    step: await-hooks
  register: _rhel_upgrade_due

- name: Run the hook
  ansible.builtin.include_tasks: hook.yml
  when: inventory_hostname in _rhel_upgrade_due.hosts
