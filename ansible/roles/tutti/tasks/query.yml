---
- name: Wait until the node is ready
  ansible.builtin.import_tasks: wait.yml

- name: Read the admin token
  ansible.builtin.import_tasks: token.yml

- name: Search the collection tutti-check through every node, making it if need be
  ansible.builtin.shell:
    cmd: |
      set -e
      read -r TUTTI_TOKEN
      export TUTTI_TOKEN TUTTI_CA={{ tutti_folder }}/ca.pem no_proxy='*'
      set -- {{ tutti_url | quote }} --collection tutti-check --json
      if ! tutti status "$@" >/dev/null 2>&1; then
          echo '{"id": "check", "text": "tutti answers"}' >{{ tutti_folder }}/check.jsonl
          tutti ingest "$@" {{ tutti_folder }}/check.jsonl
          rm {{ tutti_folder }}/check.jsonl
      fi
      tutti search "$@" answering
    stdin: "{{ tutti_token.content | b64decode | trim }}"
  register: tutti_answer
  changed_when: tutti_answer.stdout_lines | length > 1
  failed_when: false
  throttle: 1
  no_log: true

- name: Check the answer
  ansible.builtin.assert:
    that: tutti_answer.rc == 0 and (tutti_answer.stdout_lines[-1] | from_json).hits | map(attribute='id') | list == ['check']
    fail_msg: "{{ tutti_answer.stderr }} {{ tutti_answer.stdout }}"
    success_msg: "{{ tutti_url }} answers. The token and the CA's certificate are in {{ tutti_credentials }}."

- name: Keep what a client needs
  when: inventory_hostname == tutti_keeper
  block:
    - name: Make a private folder here
      ansible.builtin.file:
        path: "{{ tutti_credentials }}"
        state: directory
        mode: "0700"
      delegate_to: localhost
      become: false

    - name: Fetch the token and the certificate
      ansible.builtin.fetch:
        src: "{{ tutti_fleet_folder }}/{{ item }}"
        dest: "{{ tutti_credentials }}/"
        flat: true
      loop: [token, ca.pem]
      no_log: true
