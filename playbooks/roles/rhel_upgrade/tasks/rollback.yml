---
- name: Take the steps of an upgrade, in the other direction
  ansible.builtin.import_tasks: main.yml
  vars:
    _rhel_upgrade_command: rollback
