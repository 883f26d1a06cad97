---
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the group workers
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: inventory.yml

- name: Stage the workers
  hosts: workers
  gather_facts: false
  tasks:
    - name: Stage
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: stage.yml
