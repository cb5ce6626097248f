name: nightly-sync
description: Copies the contacts that have changed in the CRM to the warehouse, a page at a time.

# Two syncs at once would read the same cursor.
concurrency: {max_runs: 1}
retry: {max: 5, backoff: 10s}

steps:
  # If the server is down at 02:30, the sync runs once when it is back.
  nightly: {kind: schedule, cron: "30 2 * * *", tz: America/New_York, catch_up: one}
  by_hand: {kind: manual}

  pages:
    kind: iterate
    depends_on: [nightly, by_hand]
    until: "!last.has_more"
    collect: {}
    body:
      steps:
        # It answers {contacts, cursor, has_more}.
        fetch:
          kind: http
          connector: crm
          url: contacts/changes
          query: {after: "{{ memory.crm_cursor | 0 }}", limit: 100}

        store:
          kind: http
          depends_on: fetch
          when: size(steps.fetch.output.json.contacts) > 0
          connector: warehouse
          method: POST
          url: contacts/upsert
          json: "{{ steps.fetch.output.json.contacts }}"

        # The cursor moves only once the page is stored, so the next run goes on where a failed one stopped.
        keep:
          kind: memory.set
          depends_on: store
          key: crm_cursor
          value: "{{ steps.fetch.output.json.cursor }}"

        page:
          kind: template
          depends_on: keep
          value:
            count: "CEL: size(steps.fetch.output.json.contacts)"
            has_more: "{{ steps.fetch.output.json.has_more }}"

  done:
    kind: finish
    depends_on: pages
    output:
      contacts: ${ $sum(steps.pages.output.count) }
      cursor: "{{ memory.crm_cursor }}"
