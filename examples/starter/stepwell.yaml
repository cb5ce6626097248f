# `stepwell serve` loads this file, and loads it again when it or a workflow changes.
workflows:
  - dir: workflows
