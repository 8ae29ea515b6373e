---
- name: Wait for /readyz
  ansible.builtin.uri:
    url: "{{ hostvars[item].tutti_base }}/readyz"
    ca_path: "{{ tutti_folder }}/ca.pem"
    use_proxy: false
  loop: "{{ tutti_awaited | default([inventory_hostname]) }}"
  delegate_to: "{{ item }}"
  register: tutti_readiness
  until: tutti_readiness.status == 200
  retries: "{{ tutti_ready_seconds }}"
  delay: 1
