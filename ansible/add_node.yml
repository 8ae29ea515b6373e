---
# Add one host to the inventory, and run this.
- name: Add a node
  ansible.builtin.import_playbook: deploy.yml
