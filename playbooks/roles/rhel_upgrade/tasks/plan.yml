---
- name: Read the settings
  ansible.builtin.import_tasks: settings.yml

- name: Plan, and save that if rhel_upgrade_plan names a directory
  ansible.builtin.import_tasks: run.yml
  vars:
    _rhel_upgrade_command: plan
    _rhel_upgrade_until: ""

- name: Show the plan
  ansible.builtin.debug:
    var: rhel_upgrade_result.plan
