# yaml-language-server: $schema=../schema/definitions.json
# runlens apply -f examples/catalog.yaml
kind: Team
slug: payments
---
kind: User
slug: dev1
teams: [payments]
---
kind: User
slug: ci
---
kind: Resource
slug: services
properties:
  language: { type: string }
  replicas: { type: number }
  version: { type: string }
---
kind: Entity
resource: services
slug: ledger
team: payments
---
kind: Entity
resource: services
slug: api-gateway
team: payments
owner: dev1
properties: { language: go, replicas: 3 }
relations:
  - { type: depends_on, to: services/ledger }
---
kind: RoleBinding
slug: payments-operates-its-own
role: operator
team: payments
scope: ownTeam
---
kind: RoleBinding
slug: ci-reports
role: reporter
user: ci
