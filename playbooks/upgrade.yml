---
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the group workers
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: inventory.yml

- name: Check and stage every worker
  hosts: workers
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Stage
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: stage.yml

    - name: Queue
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: queue.yml

# Naming a group that was never made would draw a warning.
- name: Upgrade the workers
  hosts: "{{ 'rhel_upgrade_queue' if 'rhel_upgrade_queue' in groups else '!all' }}"
  gather_facts: false
  serial: "{{ rhel_upgrade_serial | default(1) }}"
  max_fail_percentage: 0
  tasks:
    - name: Upgrade
      ansible.builtin.import_role:
        name: rhel_upgrade
      vars:
        _rhel_upgrade_unmet_at_the_end: true

- name: Say what is left
  hosts: workers
  gather_facts: false
  tasks:
    - name: Check the errata that were asked for
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: unmet.yml
