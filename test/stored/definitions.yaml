- { kind: Team, slug: payments }
- { kind: User, slug: ann, teams: [payments] }
- { kind: RoleBinding, slug: ann, role: operator, user: ann }
- { kind: Resource, slug: services, properties: { version: { type: string } } }
- { kind: Entity, resource: services, slug: one, team: payments }
- { kind: Entity, resource: services, slug: two, team: payments }
- { kind: Entity, resource: services, slug: three, team: payments }
- { kind: Entity, resource: services, slug: four, team: payments }
- { kind: Entity, resource: services, slug: five, team: payments }
- { kind: Action, slug: say, type: command, command: [echo, '{{ loop.item }}'] }
- { kind: Action, slug: break, type: command, command: [ls, no-such-file], retry: { retries: 1, baseDelay: 10ms } }
# It passes only if the run's secret and the shared credential can still be opened.
- kind: Action
  slug: ship
  type: command
  command: [sh, -c, 'test "${#GIVEN}-${#DEPLOYER}" = 15-17']
  env: { GIVEN: '{{ process.key }}' }
  credentials: [{ secret: deployer, env: DEPLOYER }]
  updateEntity: { properties: { version: '{{ process.mode }}' } }
- kind: Process
  slug: deploy
  resources: [services]
  parameters: { mode: { type: string, required: true }, key: { type: secret, required: true } }
  elements:
    - { id: each, type: loop, over: [eu, us], body: say, next: [gate] }
    - { id: say, type: task, action: say, store: [{ op: append, path: said, value: '{{ response.stdout }}' }] }
    - id: gate
      type: exclusive
      cases:
        - { when: process.mode == "broken", next: break }
        - { when: process.mode == "asked", next: ask }
        - { when: process.mode == "slow", next: settle }
      next: [ship]
    - { id: break, type: task, action: break }
    - { id: ask, type: task, action: ship, approval: { users: [admin] } }
    - { id: settle, type: timer, delay: 1d, next: [ship] }
    - { id: ship, type: task, action: ship }
