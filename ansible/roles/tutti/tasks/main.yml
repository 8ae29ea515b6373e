---
- name: Install tutti
  ansible.builtin.include_tasks: install.yml
  when: tutti_found.version == ""

- name: Set the node's environment
  ansible.builtin.copy:
    content: |
      {% for name, value in tutti_environment.items() %}
      {{ name }}={{ value | string | quote }}
      {% endfor %}
    dest: /etc/default/tutti
    mode: "0600"
  register: tutti_environment_file
  no_log: true

- name: Let the first node write to a store outside its own folder
  when: inventory_hostname == tutti_keeper and tutti_has_directory and tutti_store is not match('/var/lib/tutti/')
  block:
    - name: Make the store's folder
      ansible.builtin.file:
        path: "{{ tutti_store }}"
        state: directory
        owner: tutti
        group: tutti
        mode: "0700"

    - name: Make the folder of the service's additions
      ansible.builtin.file:
        path: /etc/systemd/system/tutti.service.d
        state: directory
        mode: "0755"

    - name: Open it to the service
      ansible.builtin.copy:
        content: |
          [Service]
          ReadWritePaths="{{ tutti_store }}"
        dest: /etc/systemd/system/tutti.service.d/store.conf
        mode: "0644"
      register: tutti_addition

- name: Make the keys, and measure the host
  ansible.builtin.import_tasks: introduce.yml

- name: Configure the nodes
  ansible.builtin.import_tasks: configure.yml

- name: Start the node
  ansible.builtin.systemd_service:
    name: tutti
    state: started
    enabled: true
    daemon_reload: "{{ tutti_addition is changed }}"
  register: tutti_start

- name: Restart, one at a time, the nodes that a reload cannot bring up to date
  ansible.builtin.include_tasks: restart.yml
  loop: "{{ groups.tutti }}"
  loop_control:
    loop_var: tutti_node
  when:
    - inventory_hostname == tutti_keeper
    - hostvars[tutti_node].tutti_start is not changed
    - hostvars[tutti_node].tutti_environment_file is changed or hostvars[tutti_node].tutti_needs_restart
