workflow: sync.yaml
tests:
  - name: copies each page, from the kept cursor on
    start: nightly
    memory: {crm_cursor: 40}
    mock:
      fetch:
        - output: {json: {contacts: [{id: 41}, {id: 42}], cursor: 42, has_more: true}}
        - output: {json: {contacts: [{id: 43}], cursor: 43, has_more: false}}
      store: {}
    expect:
      output: {contacts: 3, cursor: 43}
      steps:
        pages[0].fetch: {fields: {query: {after: 40}}}
        pages[1].fetch: {fields: {query: {after: 42}}}

  - name: the cursor stays before a page that could not be stored
    memory: {crm_cursor: 40}
    mock:
      fetch: {output: {json: {contacts: [{id: 41}], cursor: 41, has_more: false}}}
      store: {output: {status: 503}}
    expect:
      status: failed
      steps: {store: {attempt: 6}}
      memory: {crm_cursor: 40}
