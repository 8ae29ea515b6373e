---
- name: Bring the package
  ansible.builtin.copy:
    src: "{{ tutti_package }}"
    dest: /var/cache/tutti.deb
    mode: "0644"
