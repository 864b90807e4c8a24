# yaml-language-server: $schema=../schema/definitions.json
# A canary, then an approval, then the whole fleet. If the canary is unhealthy or is rejected, it is rolled back.
# It needs catalog.yaml and service.mjs. A version that ends in -bad has an unhealthy canary.
kind: Process
slug: deploy
description: Release a version through a canary.
resources: [services]
concurrency: 5
timeout: 1d
parameters:
  version: { type: string, required: true, description: The image tag. }
  region: { type: enum, values: [eu, us], required: true, default: eu }
elements:
  - id: canary
    type: task
    action: start-canary
    skippable: false
    store: [{ path: release, value: '{{ response.body.id }}' }]
    next: [soak]
  - { id: soak, type: timer, delay: 1s, skippable: true, next: [health] }
  - { id: health, type: task, action: check-health, skippable: false, next: [healthy] }
  - { id: healthy, type: exclusive, cases: [{ status: Failed, next: roll-back }], next: [promote] }
  - id: promote
    type: task
    action: promote
    approval: { teams: [payments], timeout: 4h }
    next: [promoted]
  - { id: promoted, type: exclusive, cases: [{ status: Failed, next: roll-back }] }
  - { id: roll-back, type: task, action: roll-back, skippable: false, next: [rolled-back] }
  - { id: rolled-back, type: error, message: '{{ process.version }} was rolled back.' }
---
kind: Action
slug: start-canary
type: http
request:
  method: POST
  url: http://127.0.0.1:7412/releases
  body:
    service: '{{ entity.slug }}'
    version: '{{ process.version }}'
    region: '{{ process.region }}'
    ticket: '{{ context.ticket }}'
    percent: '{{ action.percent }}'
parameters:
  percent: { type: number, default: 5 }
credentials: [{ secret: example-service }]
idempotent: true
retry: { retries: 2, baseDelay: 1s }
---
kind: Action
slug: check-health
type: http
request: { url: 'http://127.0.0.1:7412/releases/{{ store.release }}/health' }
credentials: [{ secret: example-service }]
idempotent: true
retry: { retries: 1, baseDelay: 200ms }
---
kind: Action
slug: promote
type: http
request: { method: POST, url: 'http://127.0.0.1:7412/releases/{{ store.release }}/promote' }
credentials: [{ secret: example-service }]
idempotent: true
updateEntity: { properties: { version: '{{ process.version }}' } }
---
kind: Action
slug: roll-back
type: http
request: { method: DELETE, url: 'http://127.0.0.1:7412/releases/{{ store.release }}' }
credentials: [{ secret: example-service }]
idempotent: true
retry: { retries: 5, baseDelay: 1s }
