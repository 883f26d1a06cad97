---
- name: Run a hook
  block:
    - name: Gather facts for the hook
      ansible.builtin.setup:
      when: ansible_facts.nodename is not defined

    - name: Run {{ _rhel_upgrade_hook }}
      ansible.builtin.include_tasks: "{{ lookup('ansible.builtin.vars', _rhel_upgrade_hook) }}"
      vars:
        l_cluster_version: "{{ rhel_upgrade_result.plan.to }}"
        rhel_upgrade_command: "{{ _rhel_upgrade_command | default('upgrade') }}"
  rescue:
    - name: Say how the failed hook leaves the node
      ansible.builtin.fail:
        msg: >-
          {{ _rhel_upgrade_hook }} failed. Node {{ rhel_upgrade_result.node }} is {{ rhel_upgrade_result.state | default(rhel_upgrade_result.outcome) }}.
          Next: {{ _rhel_upgrade_next['stopped' if rhel_upgrade_result.outcome == 'stopped' else 'finished'] }}.
      vars:
        _rhel_upgrade_next:
          stopped: correct the hook and run the playbook again, which goes on from here
          finished: do the hook's work for this node yourself, as it gets no more hooks, and run the playbook again for the others
