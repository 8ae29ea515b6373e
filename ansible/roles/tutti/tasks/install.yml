---
- name: Bring the package
  ansible.builtin.import_tasks: bring.yml

- name: Install it
  block:
    - name: Install it with the package lists at hand
      ansible.builtin.apt:
        deb: /var/cache/tutti.deb
  rescue:
    - name: Fetch new lists
      ansible.builtin.apt:
        update_cache: true

    - name: Install it with those
      ansible.builtin.apt:
        deb: /var/cache/tutti.deb
