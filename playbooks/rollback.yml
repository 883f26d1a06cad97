---
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the group workers
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: inventory.yml

# A worker that has nothing to go back to fails here, and the others go on.
- name: Check every worker's way back
  hosts: workers
  gather_facts: false
  tasks:
    - name: Check
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: stage.yml
      vars:
        _rhel_upgrade_command: rollback

    - name: Keep to one change
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: one_change.yml

    - name: Queue
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: queue.yml

- name: Roll back the workers
  hosts: "{{ 'rhel_upgrade_queue' if 'rhel_upgrade_queue' in groups else '!all' }}"
  gather_facts: false
  serial: "{{ rhel_upgrade_serial | default(1) }}"
  max_fail_percentage: 0
  tasks:
    - name: Roll back
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: rollback.yml
