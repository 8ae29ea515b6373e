---
- name: Upgrade a node that runs another version
  when: tutti_found.version != (tutti_package | basename).split('_')[1]
  block:
    - name: Wait until the others can do without it
      ansible.builtin.import_tasks: wait.yml
      vars:
        tutti_awaited: "{{ groups.tutti | difference(ansible_play_batch) }}"

    # First, so that no old process outlives a run that is cut short.
    - name: Stop the node
      ansible.builtin.systemd_service:
        name: tutti
        state: stopped

    - name: Install the package
      ansible.builtin.import_tasks: install.yml
  always:
    - name: Start the node
      ansible.builtin.systemd_service:
        name: tutti
        state: started

- name: Wait until it is ready
  ansible.builtin.import_tasks: wait.yml
