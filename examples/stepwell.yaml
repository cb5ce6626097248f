# What `npm start` serves. These workflows need no network and no key.
workflows:
  - dir: workflows

vars:
  approval_above: 100
