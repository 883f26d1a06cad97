---
- name: Read the settings
  ansible.builtin.import_tasks: settings.yml

- name: Check and download, while the node keeps serving
  ansible.builtin.import_tasks: run.yml
  vars:
    _rhel_upgrade_until: stage

- name: Heed a request to stop
  ansible.builtin.import_tasks: heed_stop.yml
