---
- name: Restart {{ tutti_node }}
  ansible.builtin.systemd_service:
    name: tutti
    state: restarted
  delegate_to: "{{ tutti_node }}"

- name: Wait for it
  ansible.builtin.include_tasks: wait.yml
  vars:
    tutti_awaited: ["{{ tutti_node }}"]
