---
# Gives one node at a time new link keys and a new TLS key.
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
    - name: Read the public keys
      ansible.builtin.import_role:
        name: tutti
        tasks_from: introduce

- name: Rotate each node's keys
  hosts: tutti
  become: true
  any_errors_fatal: true
  serial: 1
  tasks:
    - name: Rotate
      ansible.builtin.import_role:
        name: tutti
        tasks_from: rotate

- name: Try the fleet
  hosts: tutti
  become: true
  any_errors_fatal: true
  tasks:
    - name: Ask a real query
      ansible.builtin.import_role:
        name: tutti
        tasks_from: query
