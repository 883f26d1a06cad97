---
- name: Fail if errata that were asked for are not fixed
  ansible.builtin.fail:
    msg: >-
      {% for unmet in rhel_upgrade_result.unmet %}{{ unmet.cause }}. Next: {{ unmet.next }}. {% endfor %}
  when: rhel_upgrade_result.unmet is defined
