---
# Run this with -e tutti_remove=NAME, and then take the host out of the inventory.
- name: Remove a node
  hosts: tutti
  become: true
  any_errors_fatal: true
  vars:
    tutti_removes: true
  tasks:
    - name: Check every host before any is touched
      ansible.builtin.import_role:
        name: tutti
        tasks_from: check
    - name: Move its shards away, and stop it
      ansible.builtin.import_role:
        name: tutti
        tasks_from: remove
    - name: Ask a real query
      ansible.builtin.import_role:
        name: tutti
        tasks_from: query
      when: inventory_hostname in tutti_members
