---
# One host of the play does this for all, so it also serves where the play takes one at a time.
- name: Write and hand out the configuration
  when: inventory_hostname == ansible_play_batch[0]
  block:
    - name: Write each node's configuration and certificate
      ansible.builtin.command:
        argv: >-
          {%- set argv = ['tutti', 'fleet', 'init', tutti_fleet_folder, '--store', tutti_store] -%}
          {%- set _ = argv.extend(['--copies', tutti_copies | string] if tutti_copies is defined else []) -%}
          {%- for name in tutti_listed | default(tutti_members) -%}
          {%- set share = hostvars[name].tutti_share if name in tutti_members else 'weight=0' -%}
          {%- set _ = argv.extend(['--node', hostvars[name].tutti_place ~ ',' ~ share]) -%}
          {%- endfor -%}
          {{ argv }}
      delegate_to: "{{ tutti_keeper }}"
      changed_when: false # the copies below tell

    - name: Read those public files
      ansible.builtin.slurp:
        src: "{{ tutti_fleet_folder }}/{{ item.0 }}/{{ item.1 }}"
      loop: "{{ tutti_listed | default(tutti_members) | product(['ca.pem', 'tls.pem', 'node.yaml']) | list }}"
      delegate_to: "{{ tutti_keeper }}"
      register: tutti_files

    - name: Bring them to their nodes
      ansible.builtin.copy:
        content: "{{ item.content | b64decode }}"
        dest: "{{ tutti_folder }}/{{ item.item.1 }}"
        owner: tutti
        group: tutti
        mode: "0644"
      loop: "{{ tutti_files.results }}"
      loop_control:
        label: "{{ item.item | join('/') }}"
      delegate_to: "{{ item.item.0 }}"
      register: tutti_brought

    # Always, in case an earlier run was cut short here. What has not changed is not disturbed.
    - name: Reload the nodes that are running
      ansible.builtin.shell:
        cmd: "! systemctl is-active --quiet tutti || runuser -u tutti -- tutti fleet reload {{ tutti_folder }}"
      loop: "{{ tutti_listed | default(tutti_members) }}"
      delegate_to: "{{ item }}"
      register: tutti_reloads
      changed_when: false
      failed_when: tutti_reloads.rc != 0 and 'takes a restart' not in tutti_reloads.stderr

    - name: Note which need a restart
      ansible.builtin.set_fact:
        tutti_needs_restart: >-
          {{ item.rc != 0 or [item.item, 'tls.pem'] in tutti_brought.results | select('changed') | map(attribute='item.item') | map('list') | list }}
      loop: "{{ tutti_reloads.results }}"
      loop_control:
        label: "{{ item.item }}"
      delegate_to: "{{ item.item }}"
      delegate_facts: true
