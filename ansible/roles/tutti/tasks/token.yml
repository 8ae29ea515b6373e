---
- name: Read the admin token
  ansible.builtin.slurp:
    src: "{{ tutti_fleet_folder }}/token"
  delegate_to: "{{ tutti_keeper }}"
  register: tutti_token
  no_log: true
