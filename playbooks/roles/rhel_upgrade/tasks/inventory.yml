---
# Ansible would take an empty group for success.
- name: Check that the group workers has hosts
  ansible.builtin.fail:
    msg: >-
      The inventory has no hosts in the group workers.
      Next: check the path after -i, and list the RHEL workers under [workers], in lower case and with no byte-order mark before it.
  when: groups.workers | default([]) | length == 0
