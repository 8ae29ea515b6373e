---
# Makes the fleet what the inventory says. A second run changes nothing.
- name: Deploy tutti
  hosts: tutti
  become: true
  any_errors_fatal: true
  tasks:
    - name: Check every host before any is touched
      ansible.builtin.import_role:
        name: tutti
        tasks_from: check
    - name: Install, configure and start
      ansible.builtin.import_role:
        name: tutti
        tasks_from: main
    - name: Ask a real query
      ansible.builtin.import_role:
        name: tutti
        tasks_from: query
