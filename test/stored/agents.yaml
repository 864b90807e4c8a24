- kind: AgentProvider
  slug: content
  type: command
  cwd: /
  command:
    - sed
    - 's/.*"attempt":"\([0-9][^"]*\)","role".*/{"type":"result","attempt":"\1","result":{"findings":[]}}/'
- {
    kind: Action,
    slug: review,
    type: agent,
    role: reviewer,
    prompt: Review it.,
    result: { type: object },
    skills: [careful],
  }
- { kind: Action, slug: nothing, type: noop }
- { kind: Resource, slug: notes, properties: { text: { type: string } } }
- { kind: Resource, slug: plans, plan: { restsOn: [rests_on] } }
- { kind: Resource, slug: sandboxes }
- { kind: Entity, resource: notes, slug: goal, properties: { text: Be quick. } }
- { kind: Entity, resource: plans, slug: first, relations: [{ type: rests_on, to: notes/goal }] }
- kind: Process
  slug: mend
  resources: [services]
  agentContext: { reviewer: [{ name: goal, document: notes/goal }] }
  elements:
    - { id: rounds, type: loop, body: review, repair: { findings: review.findings, to: repair } }
    - { id: review, type: task, action: review, store: [{ path: review, value: '{{ response.result }}' }] }
- { kind: Process, slug: make, resources: [sandboxes], elements: [{ id: make, type: task, action: nothing }] }
- { kind: Process, slug: clear, resources: [sandboxes], elements: [{ id: clear, type: task, action: nothing }] }
- { kind: WorkspaceTemplate, slug: sandbox, resource: sandboxes, provision: make, teardown: clear }
- { kind: ExternalService, slug: tickets, url: 'https://tickets.example.com/api' }
- { kind: ServiceTemplate, slug: api-1, templateId: api, version: '1', source: templates/api }
