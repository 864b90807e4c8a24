# yaml-language-server: $schema=../schema/definitions.json
# A database and a bucket are made side by side with a loop that makes a queue for each name.
# It needs catalog.yaml and service.mjs.
kind: Process
slug: provision
description: Create what a new service needs.
resources: [services]
parameters:
  queues: { type: list, required: true, default: [jobs, retries] }
elements:
  - { id: fork, type: parallel, next: [database, bucket, queues] }
  - id: database
    type: task
    action: create
    with: { kind: databases, name: '{{ entity.slug }}' }
    mutates: [database]
    store: [{ path: database, value: '{{ response.body.id }}' }]
    next: [all-made]
  - id: bucket
    type: task
    action: create
    with: { kind: buckets, name: '{{ entity.slug }}' }
    mutates: [bucket]
    store: [{ path: bucket, value: '{{ response.body.id }}' }]
    next: [all-made]
  - { id: queues, type: loop, over: '{{ process.queues }}', body: queue, next: [all-made] }
  - id: queue
    type: task
    action: create
    with: { kind: queues, name: '{{ entity.slug }}-{{ loop.item }}' }
    store: [{ op: append, path: queues, value: '{{ response.body.id }}' }]
  - { id: all-made, type: parallel, join: all, next: [mark] }
  - { id: mark, type: task, action: mark-provisioned }
---
# Creating twice is an error, so this is not idempotent. If no answer comes, the probe tells whether it took place.
kind: Action
slug: create
type: http
parameters:
  kind: { type: enum, values: [databases, buckets, queues], required: true }
  name: { type: string, required: true }
request:
  method: POST
  url: 'http://127.0.0.1:7412/{{ action.kind }}'
  body: { name: '{{ action.name }}' }
probe: { url: 'http://127.0.0.1:7412/{{ action.kind }}/{{ action.name }}' }
credentials: [{ secret: example-service }]
timeout: 30s
---
kind: Action
slug: mark-provisioned
type: noop
updateEntity: { status: provisioned }
