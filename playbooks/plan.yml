---
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the group workers
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: inventory.yml

- name: Plan for the workers
  hosts: workers
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Plan
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: plan.yml
