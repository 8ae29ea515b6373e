---
tutti:
  vars:
    tutti_store: /var/lib/tutti/db
  hosts:
    # The first host has the store, if that is a directory, and the fleet's certificate authority.
    workstation:
      ansible_host: 10.0.0.1
    pi-1:
      ansible_host: 10.0.0.2
      ansible_user: pi
    pi-2:
      ansible_host: 10.0.0.3
      ansible_user: pi
