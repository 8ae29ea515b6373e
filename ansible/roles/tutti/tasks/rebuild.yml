---
# The fleet rebuilds stale segments by itself. This only waits for that.
- name: Read the admin token
  ansible.builtin.import_tasks: token.yml

- name: Wait for the rebuild
  ansible.builtin.shell:
    cmd: |
      read -r TUTTI_TOKEN
      export TUTTI_TOKEN TUTTI_CA={{ tutti_folder }}/ca.pem no_proxy='*'
      tutti rebuild {{ tutti_url | quote }}
    stdin: "{{ tutti_token.content | b64decode | trim }}"
  when: inventory_hostname == tutti_keeper
  register: tutti_rebuild
  changed_when: false
  failed_when: false
  no_log: true

- name: Check that it has ended well
  ansible.builtin.assert:
    that: tutti_rebuild.rc == 0
    fail_msg: "{{ tutti_rebuild.stderr }}"
    quiet: true
  when: inventory_hostname == tutti_keeper
