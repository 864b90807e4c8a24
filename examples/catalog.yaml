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
slug: payments-views-its-own
role: viewer
team: payments
scope: ownTeam
---
kind: RoleBinding
slug: ci-reports
role: reporter
user: ci
