---
# Installs the newest package on one node at a time.
- name: Check the fleet
  hosts: tutti
  become: true
  any_errors_fatal: true
  vars:
    tutti_needs_fleet: true
  tasks:
    - name: Check every host before any is touched
      ansible.builtin.import_role:
        name: tutti
        tasks_from: check

- name: Upgrade each node
  hosts: tutti
  become: true
  any_errors_fatal: true
  serial: "{{ '100%' if tutti_all_at_once | default(false) | bool else 1 }}"
  tasks:
    - name: Upgrade
      ansible.builtin.import_role:
        name: tutti
        tasks_from: upgrade

- name: Try the fleet
  hosts: tutti
  become: true
  any_errors_fatal: true
  tasks:
    - name: Ask a real query
      ansible.builtin.import_role:
        name: tutti
        tasks_from: query
