---
# docs/deploy.md describes each. tutti_store has no default.
tutti_packages: "{{ playbook_dir }}/../build/packages"
tutti_credentials: "{{ inventory_dir }}/tutti-credentials"
tutti_address: "{{ ansible_host | default(inventory_hostname) }}"
tutti_port: 7700
tutti_environment: {}
tutti_ready_seconds: 600
tutti_remove: ""
