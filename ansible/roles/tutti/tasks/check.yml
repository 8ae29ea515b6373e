---
# Nothing here changes a host.
- name: Check the inventory
  ansible.builtin.assert:
    that: item.holds
    fail_msg: "{{ item.fault }}"
    quiet: true
  loop:
    - holds: "{{ tutti_store | default('') is match('/|(s3|gs|az)://') }}"
      fault: Set tutti_store to an absolute path on the first host, or to an object store's URL.
    - holds: "{{ ansible_play_hosts_all | sort == groups.tutti | sort }}"
      fault: Every node must hear of a change, so run this without --limit.
    - holds: "{{ tutti_remove != tutti_keeper }}"
      fault: The first host keeps the fleet's certificate authority, and cannot be removed.
    - holds: "{{ not tutti_remove or tutti_removes | default(false) }}"
      fault: tutti_remove is for remove_node.yml.
  loop_control:
    label: "{{ 'sound' if item.holds else 'at fault' }}"

- name: Look at the host # noqa: risky-shell-pipe
  ansible.builtin.shell:
    cmd: |
      echo "architecture: '$(dpkg --print-architecture 2>/dev/null || echo 'not Debian')'"
      echo "version: '$(dpkg-query -W -f '${db:Status-Status} ${Version}' tutti 2>/dev/null | sed -n 's/^installed //p')'"
      echo "is_node: $(test -e {{ tutti_folder }}/node.yaml && echo true || echo false)"
      echo "fleet:"
      sed 's/^/  /' {{ tutti_fleet_folder }}/fleet.yaml 2>/dev/null || true
  register: tutti_look
  changed_when: false
  check_mode: false
  ignore_unreachable: true
  any_errors_fatal: false # so that the next task can say what to do

- name: Check that the host answers
  ansible.builtin.assert:
    that: tutti_look is not unreachable
    fail_msg: >-
      {{ inventory_hostname }} cannot be reached, and nothing has been changed: {{ tutti_look.msg | default('') }}
      If it is gone for good, take it out of the inventory and run remove_node.yml.
    quiet: true

- name: Choose the package
  ansible.builtin.set_fact:
    tutti_base: "{{ tutti_url }}"
    tutti_found: "{{ tutti_look.stdout | from_yaml }}"
    tutti_offers: "{{ query('ansible.builtin.fileglob', tutti_packages ~ '/tutti_*_' ~ (tutti_look.stdout | from_yaml).architecture ~ '.deb') }}"

- name: Check that there is one
  ansible.builtin.assert:
    that: tutti_offers | length > 0
    fail_msg: >-
      {{ inventory_hostname }} is {{ tutti_found.architecture }}, and {{ tutti_packages }} has no package for that.
      `./dev package` builds for amd64 and arm64; a Raspberry Pi needs a 64-bit system.
    quiet: true

- name: Take the newest
  ansible.builtin.set_fact:
    tutti_package: >-
      {%- set newest = namespace(path=tutti_offers[0]) -%}
      {%- for path in tutti_offers if (path | basename).split('_')[1] is version((newest.path | basename).split('_')[1], '>') -%}
      {%- set newest.path = path -%}
      {%- endfor -%}
      {{ newest.path }}
    tutti_known: "{{ (hostvars[tutti_keeper].tutti_found.fleet or {}).nodes | default([]) | map(attribute='name') | list }}"

- name: Check the change
  ansible.builtin.assert:
    that: item.holds
    fail_msg: "{{ item.fault }}"
    quiet: true
  vars:
    tutti_installed: "{{ groups.tutti | map('extract', hostvars, ['tutti_found', 'version']) | select | list }}"
    tutti_lost: "{{ tutti_known | difference(groups.tutti + [tutti_remove]) }}"
  loop:
    - holds: "{{ tutti_known | length > 0 or not tutti_found.is_node }}"
      fault: "{{ inventory_hostname }} is a node already, of a fleet that {{ tutti_keeper }} does not keep. Put that fleet's first host first."
    - holds: "{{ tutti_lost | length == 0 }}"
      fault: "The inventory lacks {{ tutti_lost | join(', ') }}. Put it back, or run remove_node.yml with -e tutti_remove=NAME."
    - holds: "{{ tutti_known | length == 0 or tutti_known | symmetric_difference(tutti_members) | length <= 1 }}"
      fault: Add or remove one node at a time, so that every majority overlaps the last.
    - holds: "{{ tutti_found.version != '' or tutti_installed | reject('eq', (tutti_package | basename).split('_')[1]) | list | length == 0 }}"
      fault: The fleet runs another version than {{ inventory_hostname }} would get. Run upgrade.yml without it first.
    - holds: "{{ not tutti_needs_fleet | default(false) or inventory_hostname in tutti_known }}"
      fault: "{{ inventory_hostname }} is not a node yet. Run deploy.yml first."
  loop_control:
    label: "{{ 'sound' if item.holds else 'at fault' }}"
