---
- name: Queue the hosts in the order that rhel-upgrade gives
  ansible.builtin.add_host:
    name: "{{ item }}"
    groups: rhel_upgrade_{{ _rhel_upgrade_command | default('upgrade') }}_queue
  loop: "{{ _rhel_upgrade_started.hosts }}"
  changed_when: false
