# yaml-language-server: $schema=../../../schema/definitions.json
# In the folder that holds examples/:
#   runlens apply examples/agents/delivery
#   runlens run deliver plans/refunds --follow
#
# For a model, replace type and command with `type: claude-code` or `type: codex`, set cwd to the checkout
# that it is to work in, and give it its key:
#   credentials: [{ secret: model-key, env: ANTHROPIC_API_KEY }] # for Codex: CODEX_API_KEY
- kind: AgentProvider
  slug: delivery-agent
  type: command
  command: [node, examples/agents/delivery/stand-in.mjs]

- kind: Action
  slug: write-plan
  type: agent
  role: planner
  providers: [delivery-agent]
  prompt: Write the plan {{ entity.name }} in Markdown. Put its steps in order, and say how each is to be done.
  result:
    type: object
    properties: { text: { type: string } }
    required: [text]
    additionalProperties: false
  updateEntity: { properties: { text: '{{ response.result.text }}' } }
- { kind: Action, slug: record-plan, type: plan, plan: record }
- { kind: Action, slug: check-plan, type: plan, plan: check }
- kind: Action
  slug: implement-plan
  type: agent
  role: implementer
  providers: [delivery-agent]
  continues: true
  prompt: >-
    {% if loop.first %}Carry out the plan.{% else %}Fix the open findings, and nothing else.{% endif %}
    List all changes made so far.
  result:
    type: object
    properties: { changes: { type: array, items: { type: string } } }
    required: [changes]
    additionalProperties: false
- kind: Action
  slug: review-changes
  type: agent
  role: reviewer
  providers: [delivery-agent]
  prompt: >-
    Review the changes against the plan and what it rests on. Report only what must be fixed.
    Where an earlier finding still holds, repeat it in the same words.
  result:
    type: object
    properties:
      findings:
        type: array
        items:
          type: object
          properties: { where: { type: string }, message: { type: string } }
          required: [where, message]
          additionalProperties: false
    required: [findings]
    additionalProperties: false

# With --skip plan --skip record it carries out the plan as it stands, which a stale plan blocks.
- kind: Process
  slug: deliver
  description: Plan, implement, review and fix.
  resources: [plans]
  agentContext:
    planner:
      - { name: basis, document: '{{ entity.uuid }}', basis: true }
    implementer:
      - { name: plan, document: '{{ entity.uuid }}' }
      - { name: basis, document: '{{ entity.uuid }}', basis: true }
      - { name: findings, store: repair.open }
    reviewer:
      - { name: plan, document: '{{ entity.uuid }}' }
      - { name: basis, document: '{{ entity.uuid }}', basis: true }
      - { name: changes, store: changes }
      - { name: earlier-findings, store: repair.open }
  elements:
    - { id: plan, type: task, action: write-plan, next: [record] }
    - { id: record, type: task, action: record-plan, next: [gate] }
    - { id: gate, type: task, action: check-plan, skippable: false, next: [repair] }
    - { id: repair, type: loop, body: implement, repair: { findings: findings, to: repair } }
    - id: implement
      type: task
      action: implement-plan
      skippable: false
      store: [{ path: changes, value: '{{ response.result.changes }}' }]
      next: [review]
    - id: review
      type: task
      action: review-changes
      skippable: false
      store: [{ path: findings, value: '{{ response.result.findings }}' }]

- kind: Process
  slug: replan
  description: Write a plan again from what it rests on now.
  resources: [plans]
  agentContext:
    planner:
      - { name: basis, document: '{{ entity.uuid }}', basis: true }
      - { name: earlier-plan, document: '{{ entity.uuid }}', required: false }
  elements:
    - { id: plan, type: task, action: write-plan, skippable: false, next: [record] }
    - { id: record, type: task, action: record-plan, skippable: false }
