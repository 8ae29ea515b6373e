---
# Secret keys are made where they are used, and only the public ones are printed.
- name: Make the keys that the node lacks, and weigh it once
  ansible.builtin.shell:
    cmd: |
      set -e
      before=$(ls {{ tutti_folder }} 2>/dev/null || true)
      runuser -u tutti -- tutti fleet keys {{ tutti_folder }}
      runuser -u tutti -- tutti fleet weigh {{ tutti_folder }}
      [ "$before" = "$(ls {{ tutti_folder }})" ] || echo changed
  register: tutti_introduction
  changed_when: tutti_introduction.stdout_lines | length > 2
  throttle: 1 # for hosts that share a machine

- name: Describe the node
  ansible.builtin.set_fact:
    tutti_place: "{{ inventory_hostname }}={{ tutti_host }}:{{ tutti_port }},{{ tutti_introduction.stdout_lines[0] }}"
    tutti_share: "{{ 'weight=%s' % tutti_weight if tutti_weight is defined else tutti_introduction.stdout_lines[1] }}"
