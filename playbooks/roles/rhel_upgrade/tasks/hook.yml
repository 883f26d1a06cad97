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
  rescue:
    - name: Say how the failed hook leaves the node
      ansible.builtin.fail:
        msg: >-
          {{ _rhel_upgrade_hook }} failed.
          {% if rhel_upgrade_result.outcome == 'upgraded' -%}
          Node {{ rhel_upgrade_result.node }} is upgraded, so this hook will not run for it again.
          Next: do the hook's work for it yourself, then run the playbook again for the other nodes.
          {%- else -%}
          Node {{ rhel_upgrade_result.node }} is {{ rhel_upgrade_result.state }}.
          Next: correct the hook and run the playbook again, which goes on from here.
          {%- endif %}
