---
# A worker lends its variables, such as the kubeconfig's path. No host is reached.
- name: Judge the cluster
  hosts: "{{ 'workers' if groups.workers | default([]) | length > 0 else 'localhost' }}"
  gather_facts: false
  run_once: true # noqa: run-once[play]
  tasks:
    - name: Judge
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: gate.yml
