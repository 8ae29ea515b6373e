---
tutti_folder: /var/lib/tutti/node
tutti_fleet_folder: /var/lib/tutti-fleet
tutti_keeper: "{{ groups.tutti[0] }}"
tutti_has_directory: "{{ tutti_store is match('/') }}"
tutti_host: "{{ '[%s]' % tutti_address if ':' in tutti_address else tutti_address }}"
tutti_url: "https://{{ tutti_host }}:{{ tutti_port }}"
tutti_members: "{{ groups.tutti | reject('eq', tutti_remove) | list }}"
