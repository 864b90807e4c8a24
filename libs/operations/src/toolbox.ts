import type { Schema } from './fields.js';
import type { Problem } from './refusal.js';
import { Refusal } from './refusal.js';

export const MAX_REQUEST_BYTES = 16 * 1024 * 1024;
/** The request header with which a client narrows its own collections. */
export const COLLECTIONS_HEADER = 'runlens-collections';

export interface Tool {
  name: string;
  description: string;
  inputSchema: Schema;
  annotations: { readOnlyHint: boolean; destructiveHint: boolean; idempotentHint: boolean; openWorldHint: boolean };
}

export interface ToolResult {
  content: [{ type: 'text'; text: string }];
  isError?: true;
}

/** The tools of one caller, whether they run in this process or in another. */
export interface Toolbox {
  list(): Promise<Tool[]>;
  call(name: string, args: unknown): Promise<ToolResult>;
}

/** An answer that is a file, and not JSON. */
export class Document {
  constructor(
    readonly contentType: string,
    readonly text: string,
  ) {}
}

/** Another MCP server's result, whose blocks are passed on as they are. They may be of any type. */
export class Relayed {
  constructor(
    readonly content: object[],
    readonly isError: boolean,
  ) {}
}

/** What a REST route answers. */
export interface Outcome {
  status: number;
  body: { response: unknown; error: Problem | null; page?: object };
}

export function refused(refusal: Refusal): Outcome {
  return { status: refusal.status, body: { response: null, error: refusal.problem } };
}

export function toToolResult({ status, body }: Outcome, curated: boolean): ToolResult {
  if (body.response instanceof Relayed)
    return { content: body.response.content as ToolResult['content'], ...(body.response.isError && { isError: true }) };
  if (body.response instanceof Document) {
    const { contentType, text } = body.response;
    const answer = { status, contentType, encoding: 'base64', body: Buffer.from(text).toString('base64') };
    return { content: [{ type: 'text', text: JSON.stringify(answer) }] };
  }
  const flat = body.error ? { status, ...body.error } : body.response;
  const answer = curated ? flat : { status, contentType: 'application/json; charset=utf-8', encoding: 'json', body };
  return { content: [{ type: 'text', text: JSON.stringify(answer) }], ...(body.error && { isError: true }) };
}

/** The answer inside a tool's result. A refusal is thrown. */
export function unwrap(result: ToolResult): unknown {
  const answer = JSON.parse(result.content[0].text) as Outcome & Problem & { encoding?: string };
  if (answer.encoding === 'base64') return Buffer.from(answer.body as unknown as string, 'base64').toString();
  const enveloped = answer.encoding === 'json';
  if (!result.isError) return enveloped ? answer.body.response : answer;
  throw Refusal.from(enveloped ? { status: answer.status, ...answer.body.error! } : answer);
}
