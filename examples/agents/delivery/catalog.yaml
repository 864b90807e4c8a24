# yaml-language-server: $schema=../../../schema/definitions.json
# What a plan rests on is ordinary entities. Change a text here and apply it, and plans/refunds is stale.
- { kind: Resource, slug: requirements, properties: { text: { type: string } } }
- { kind: Resource, slug: decisions, properties: { text: { type: string } } }
- { kind: Resource, slug: principles, properties: { text: { type: string } } }
- { kind: Resource, slug: questions, properties: { text: { type: string }, answer: { type: string } } }
- { kind: Resource, slug: steps, properties: { text: { type: string } } }
- kind: Resource
  slug: plans
  properties: { text: { type: string } }
  plan:
    restsOn: [rests_on, has_step, implements]
    process: replan
    complete:
      covered: { requirements: steps }
      settled: { questions: [answered] }

- kind: Entity
  resource: requirements
  slug: refund-in-a-day
  properties: { text: A refund reaches the customer within a day. }
- kind: Entity
  resource: requirements
  slug: refund-once
  properties: { text: No payment is refunded twice. }
- kind: Entity
  resource: decisions
  slug: use-the-queue
  properties: { text: Refunds go through the payment queue. }
- kind: Entity
  resource: principles
  slug: test-first
  properties: { text: Every change comes with a test that failed before it. }
# With another status, the plan fails its gate.
- kind: Entity
  resource: questions
  slug: partial-refunds
  status: answered
  properties: { text: 'Can a part of a payment be refunded?', answer: Not yet. }
- kind: Entity
  resource: steps
  slug: queue-refunds
  properties: { text: Put each refund on the queue as it is approved. }
  relations:
    - { type: implements, to: requirements/refund-in-a-day }
    - { type: rests_on, to: decisions/use-the-queue }
- kind: Entity
  resource: steps
  slug: key-refunds
  properties: { text: Key each refund by its payment. }
  relations:
    - { type: implements, to: requirements/refund-once }

# Its planner writes its text.
- kind: Entity
  resource: plans
  slug: refunds
  description: Let support staff refund a payment.
  relations:
    - { type: rests_on, to: requirements/refund-in-a-day }
    - { type: rests_on, to: requirements/refund-once }
    - { type: rests_on, to: principles/test-first }
    - { type: rests_on, to: questions/partial-refunds }
    - { type: has_step, to: steps/queue-refunds }
    - { type: has_step, to: steps/key-refunds }
