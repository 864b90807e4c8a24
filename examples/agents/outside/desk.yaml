kind: ExternalService
slug: tickets
url: https://tickets.example.com/api/v1
credentials: [{ secret: tickets }]
toolsOnly: true
---
kind: ExternalService
slug: wiki
type: mcp
url: https://wiki.example.com/mcp
credentials: [{ secret: wiki }]
---
kind: Collection
slug: desk
confirm: true
external: [{ service: wiki }]
custom:
  - name: comment_on_ticket
    description: Add a comment to a ticket.
    service: tickets
    method: POST
    path: /tickets/{id}/comments
    body: { comment: { text: '{text}' } }
    inputSchema:
      type: object
      properties: { id: { type: integer }, text: { type: string, maxLength: 2000 } }
      required: [id, text]
