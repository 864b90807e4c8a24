import { Controller, Inject, Post, Req, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Instance } from '#instance/instance';
import type { JsonObject } from '#operations/json';
import { API_PREFIX } from '#operations/openapi';
import { Refusal, invalid, quote } from '#operations/refusal';
import { receiveCloudEvents } from '#sources/cdevents/receive-cloudevents';
import { Gate } from './gate.js';
import { send } from './http-errors.js';
import { mediaTypeOf } from './otlp-wire.js';
import { parseBody } from './rest.controller.js';

/** In binary mode the attributes are headers, and the body is the data, which need not be JSON. */
function eventsOf(request: FastifyRequest): unknown {
  const { headers, body } = request;
  const type = mediaTypeOf(request);
  const structured = type.startsWith('application/cloudevents');
  if (structured && !type.endsWith('+json'))
    throw new Refusal(415, 'BAD_REQUEST', `The event format ${quote(type)} is not read.`, 'Use the JSON format.');
  if (!structured && headers['ce-specversion'] !== undefined) {
    const attributes = ['specversion', 'id', 'type', 'source', 'time'].map((name) => [name, headers[`ce-${name}`]]);
    return { ...Object.fromEntries(attributes), data: body };
  }
  const value = parseBody(body);
  if (value === undefined)
    throw invalid('The request body is not valid JSON.', 'Send a CloudEvent or a batch of them.');
  return value;
}

/** CloudEvents over HTTP, in binary, structured and batch mode. */
@Controller(API_PREFIX)
export class CloudEventsController {
  constructor(
    @Inject(Instance) private readonly instance: Instance,
    @Inject(Gate) private readonly gate: Gate,
  ) {}

  @Post(receiveCloudEvents.route!.path)
  async receive(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    const args = { ...(request.query as JsonObject), body: eventsOf(request) };
    const caller = this.gate.callerOf(request);
    const outcome = await this.instance.registry.invoke(caller, receiveCloudEvents.name, args, 'rest');
    // A Knative broker asks for a reply event, and counts any other body as a failed delivery.
    if (!outcome.body.error && /\breply\b/.test(String(request.headers.prefer))) void reply.code(202).send();
    else send(reply, outcome);
  }
}
