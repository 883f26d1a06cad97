---
# The request was for one run of the binary, and the next node would be another's.
- name: Start no other node after rhel-upgrade stop
  ansible.builtin.fail:
    msg: "The play was {{ _rhel_upgrade_stop }}. Next: run the playbook again once it may go on."
  when: _rhel_upgrade_stop is defined
