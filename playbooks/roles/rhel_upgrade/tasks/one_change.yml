---
# A host that is refused before it has named its change has no outcome, or has not got past those two steps.
- name: Check that it can be told which change is the newest
  ansible.builtin.fail:
    msg: >-
      It cannot be told whether {{ _rhel_upgrade_unsure | join(', ') }} has a newer change than the other workers.
      Next: put --change ID in rhel_upgrade_rollback_args, or choose the workers with --limit.
  vars:
    _rhel_upgrade_unsure: >-
      {%- set unsure = [] -%}
      {%- for host in ansible_play_hosts_all -%}
      {%-   set result = hostvars[host].rhel_upgrade_result | default({}) -%}
      {%-   set silent = result.outcome is not defined or result.step | default('') in ['identify', 'changes'] -%}
      {%-   set undated = result.change.id is defined and result.change.at is not defined -%}
      {%-   set _ = unsure.append(host) if silent or undated -%}
      {%- endfor -%}
      {{ unsure }}
  when:
    - _rhel_upgrade_unsure | length > 0
    - ansible_play_hosts_all | length > 1
    - "'--change' not in rhel_upgrade_rollback_args | string"

- name: Find the newest change among the workers
  ansible.builtin.set_fact:
    _rhel_upgrade_newest: >-
      {{ _rhel_upgrade_changes | map(attribute='at', default='') | zip(_rhel_upgrade_changes | map(attribute='id', default='')) | map('list') | max }}
  vars:
    _rhel_upgrade_changes: "{{ ansible_play_hosts_all | map('extract', hostvars) | map(attribute='rhel_upgrade_result.change', default={}) | list }}"

- name: Leave alone a worker that has another change
  when: rhel_upgrade_result.change.id | default('') != _rhel_upgrade_newest[1]
  block:
    - name: Say how to undo that one
      ansible.builtin.debug:
        msg: >-
          Left alone, as change {{ _rhel_upgrade_newest[1] }} has installed nothing here.
          To undo its own, run this again with --limit {{ inventory_hostname }}.

    - name: Keep it out of the queue
      ansible.builtin.set_fact:
        rhel_upgrade_result: "{{ rhel_upgrade_result | combine({'outcome': 'unchanged', 'leftAlone': true}) }}"
