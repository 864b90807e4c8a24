import { Optional, Required, flag, integer, jsonObject, listOf, mapOf, nested, oneOf, text } from '#operations/fields';
import type { JsonObject } from '#operations/json';
import { Named, duration, slug } from './definition-parts.js';
import { Credential, template } from './process-definitions.js';

export const SERVICE_METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;
export type ServiceMethod = (typeof SERVICE_METHODS)[number];

/** A tool of another MCP server, as the last sync found it. */
export interface SyncedTool {
  name: string;
  /** What its server calls it. */
  upstream: string;
  description: string;
  inputSchema: JsonObject;
  /** Its server's word. */
  readOnlyHint: boolean;
}

export class ExternalService extends Named {
  @Required(text()) kind!: 'ExternalService';
  @Required(slug) slug!: string;
  @Optional(oneOf(['http', 'mcp']), '', 'http') type!: 'http' | 'mcp';
  @Required(text(2000), 'The base address, or for mcp the endpoint.') url!: string;
  @Optional(mapOf(template), 'Sent with every request.') headers?: Record<string, string>;
  @Optional(listOf(nested(Credential), 10), "Each is the caller's own, unless it says personal: false.")
  credentials?: Credential[];
  @Optional(listOf(text()), 'With neither users nor teams, it is for everyone.') users?: string[];
  @Optional(listOf(text())) teams?: string[];
  @Optional(listOf(text()), 'control:processes on one of them is enough to write.') entities?: string[];
  @Optional(oneOf(['none', 'read', 'write']), 'What an agent task may do.', 'read') agents!: 'none' | 'read' | 'write';
  @Optional(flag, 'Only custom tools may call it.') toolsOnly?: boolean;
  @Optional(flag, "For mcp: a tool's readOnlyHint is believed.") trustReadOnlyHints?: boolean;
  @Optional(duration, '', '30s') timeout!: string;
  @Optional(integer(1, 16 * 1024 * 1024), 'Default 1 MiB.') maxResponseBytes?: number;
  declare synced?: SyncedTool[];
}

/** A sync's list outlasts an `apply`, but says nothing of another server. */
export function keepSynced(service: ExternalService, { url, type, synced }: ExternalService): void {
  if (synced && url === service.url && type === service.type) service.synced = synced;
}

export class CustomTool {
  @Required(text()) name!: string;
  @Required(text(2000)) description!: string;
  @Required(text(), 'An ExternalService of the type http.') service!: string;
  @Optional(oneOf(SERVICE_METHODS), '', 'GET') method!: ServiceMethod;
  @Required(text(2000), 'Here, in query and in body, {name} stands for an argument.') path!: string;
  @Optional(mapOf(template)) query?: Record<string, string>;
  @Optional(jsonObject) body?: JsonObject;
  @Optional(jsonObject, 'A JSON Schema of the type object.') inputSchema?: JsonObject;
}

export class ExternalTools {
  @Required(text(), 'An ExternalService of the type mcp.') service!: string;
  @Optional(listOf(text()), 'By the names that their server gives them. Default: all.') only?: string[];
}
