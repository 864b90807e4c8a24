import { Controller, Inject, Req, RequestMapping, RequestMethod, Res } from '@nestjs/common';
import type { Type } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Instance } from '#instance/instance';
import { refuseCrowdedJson } from '#operations/crowded-json';
import type { JsonObject } from '#operations/json';
import { API_PREFIX } from '#operations/openapi';
import type { Route } from '#operations/operation';
import { invalid } from '#operations/refusal';
import { Gate } from './gate.js';
import { send } from './http-errors.js';

export function parseBody(body: unknown): unknown {
  const text = String(body).replace(/^\ufeff/, '');
  refuseCrowdedJson(text);
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function argumentsOf({ params, query, body }: FastifyRequest, { textBody }: Route): JsonObject {
  const misplaced = ['body', ...Object.keys(params as JsonObject)].find((name) => name in (query as JsonObject));
  if (misplaced) throw invalid(`${misplaced} is not a query parameter.`, 'Remove it from the query.');
  const args = { ...(query as JsonObject), ...(params as JsonObject) };
  if (body === undefined || body === '') return args;
  const value = textBody ? body : parseBody(body);
  if (value === undefined) throw invalid('The request body is not valid JSON.', 'Send a JSON object.');
  return { ...args, body: value };
}

/** The controller for one operation's route. */
export function restController(name: string, route: Route, prefix: string = API_PREFIX): Type {
  @Controller(prefix)
  class RestController {
    constructor(
      @Inject(Instance) private readonly instance: Instance,
      @Inject(Gate) private readonly gate: Gate,
    ) {}

    @RequestMapping({ path: route.path, method: RequestMethod[route.method] })
    async handle(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
      send(
        reply,
        await this.instance.registry.invoke(this.gate.callerOf(request), name, argumentsOf(request, route), 'rest'),
      );
    }
  }
  return RestController;
}
