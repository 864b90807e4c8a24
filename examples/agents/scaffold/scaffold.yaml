# yaml-language-server: $schema=../../../schema/definitions.json
# Makes scaffolded/NAME from a template, and registers the service as part of a platform.
# It needs examples/catalog.yaml, and a server on port 7411 that was started in the folder that holds examples/.
kind: ServiceTemplate
slug: node-service-1
templateId: node-service
version: '1.0.0'
name: Node service
description: An HTTP service with a health check and no dependencies.
language: javascript
source: examples/agents/scaffold/node-service
values:
  name: { type: string, required: true, description: 'Lower-case letters, digits and hyphens.' }
  port: { type: number, default: 8080 }
---
kind: Resource
slug: platforms
---
kind: Entity
resource: platforms
slug: shop
team: payments
---
kind: Process
slug: new-service
description: Scaffold a service from a template, and register it.
resources: [platforms]
serviceTemplate: true
# No other run can take the name between the look and the registration.
concurrency: 1
elements:
  # Registering replaces an entity of the same name, so a dry run comes first. It also tries the initiator's rights.
  - id: look
    type: task
    action: register-service
    with: { dryRun: true }
    skippable: false
    store: [{ path: created, value: '{{ response.body.response.created }}' }]
    next: [is-new]
  - { id: is-new, type: exclusive, cases: [{ when: 'store.created == 1', next: scaffold }], next: [taken] }
  - { id: taken, type: error, message: 'The catalog already has a service {{ context.template.values.name }}.' }
  - id: scaffold
    type: task
    action: scaffold-service
    skippable: false
    store: [{ path: folder, value: '{{ response.body.folder }}' }]
    next: [register]
  - { id: register, type: task, action: register-service, with: { dryRun: false } }
---
kind: Action
slug: scaffold-service
type: command
command: [node, examples/agents/scaffold/scaffold.mjs, scaffolded]
env:
  SOURCE: '{{ context.template.source }}'
  VALUES: '{{ context.template.values | json }}'
timeout: 1m
---
# It calls Runlens with the initiator's own token, so it registers only what they could register themselves.
kind: Action
slug: register-service
type: http
parameters:
  dryRun: { type: boolean, required: true }
request:
  method: POST
  url: http://127.0.0.1:7411/api/v2/definitions
  body:
    dryRun: '{{ action.dryRun }}'
    definitions:
      - kind: Entity
        resource: services
        slug: '{{ context.template.values.name }}'
        description: 'Made from {{ context.template.templateId }} {{ context.template.version }}.'
        team: '{{ entity.team }}'
        owner: '{{ run.initiator }}'
        relations: [{ type: part_of, to: '{{ entity.resource }}/{{ entity.slug }}' }]
credentials: [{ secret: runlens, personal: true }]
idempotent: true
timeout: 30s
