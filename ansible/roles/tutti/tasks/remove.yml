---
- name: Check the name
  ansible.builtin.assert:
    that: tutti_remove in tutti_known + groups.tutti
    fail_msg: "Name the node with -e tutti_remove=NAME. The fleet has {{ tutti_known | join(', ') }}."
    quiet: true

- name: Read the public keys
  ansible.builtin.import_tasks: introduce.yml

- name: Move the shards of a node that is still there
  when: tutti_remove in tutti_known and tutti_remove in groups.tutti
  block:
    - name: Give it no weight
      ansible.builtin.import_tasks: configure.yml
      vars:
        tutti_listed: "{{ groups.tutti }}"

    - name: Read the admin token
      ansible.builtin.import_tasks: token.yml

    - name: Wait until it has no shards
      ansible.builtin.uri:
        url: "{{ tutti_url }}/v1/nodes"
        headers:
          Authorization: Bearer {{ tutti_token.content | b64decode | trim }}
        ca_path: "{{ tutti_folder }}/ca.pem"
        use_proxy: false
      when: inventory_hostname == tutti_remove
      register: tutti_nodes
      until: (tutti_nodes.json.nodes | selectattr('name', 'eq', tutti_remove) | first).shards.values() | flatten | length == 0
      retries: "{{ tutti_ready_seconds }}"
      delay: 1
      no_log: true

- name: Stop it, and remove its keys and its copy
  when: inventory_hostname == tutti_remove
  block:
    - name: Stop the node
      ansible.builtin.systemd_service:
        name: tutti
        state: stopped
        enabled: false

    - name: Remove its folder
      ansible.builtin.file:
        path: "{{ tutti_folder }}"
        state: absent

- name: Tell the others
  ansible.builtin.import_tasks: configure.yml
