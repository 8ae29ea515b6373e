---
- name: Wait until the others can do without it
  ansible.builtin.import_tasks: wait.yml
  vars:
    tutti_awaited: "{{ groups.tutti | difference([inventory_hostname]) }}"

- name: Stop the node
  ansible.builtin.systemd_service:
    name: tutti
    state: stopped

- name: Remove its secret keys
  ansible.builtin.file:
    path: "{{ tutti_folder }}/{{ item }}.key"
    state: absent
  loop: [stream, broadcast, tls]

- name: Make new ones
  ansible.builtin.import_tasks: introduce.yml

- name: Tell every node
  ansible.builtin.import_tasks: configure.yml

- name: Start the node
  ansible.builtin.systemd_service:
    name: tutti
    state: started

- name: Wait until it is ready
  ansible.builtin.import_tasks: wait.yml
