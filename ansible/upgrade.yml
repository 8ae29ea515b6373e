---
# Installs the newest package: on one node at a time, or on all at once if it speaks another protocol.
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

    - name: Choose between the two ways to upgrade
      ansible.builtin.import_role:
        name: tutti
        tasks_from: compare

# All at once, each task ends on every host before the next starts: no new node runs beside an old one.
- name: Upgrade each node
  hosts: tutti
  become: true
  any_errors_fatal: true
  strategy: ansible.builtin.linear
  serial: "{{ '100%' if hostvars[groups.tutti[0]].tutti_pauses | default(true) | bool else 1 }}"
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
    - name: Wait until every collection's words can be searched
      ansible.builtin.import_role:
        name: tutti
        tasks_from: rebuild

    - name: Ask a real query
      ansible.builtin.import_role:
        name: tutti
        tasks_from: query
