---
# Nodes whose protocols differ turn each other away, so a node that was upgraded alone would never
# be ready. The package of release 0.1.0 states no protocol, and so differs from all later ones.
- name: Bring the package
  ansible.builtin.import_tasks: bring.yml

- name: Read the protocols of the installed package and the new one
  ansible.builtin.shell:
    cmd: |
      set -e
      installed=$(dpkg-query -W -f '${Tutti-Protocol}' tutti)
      offered=$(dpkg-deb -f /var/cache/tutti.deb Tutti-Protocol)
      [ "$installed" = "$offered" ] && echo same || echo different
  register: tutti_protocols
  changed_when: false

- name: Upgrade all at once if they differ on any host
  ansible.builtin.set_fact:
    tutti_pauses: "{{ 'different' in tutti_compared or tutti_all_at_once | default(false) | bool }}"
  vars:
    tutti_compared: "{{ groups.tutti | map('extract', hostvars, ['tutti_protocols', 'stdout']) | list }}"
