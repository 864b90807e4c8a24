import { Catch, HttpException } from '@nestjs/common';
import type { ArgumentsHost, ExceptionFilter } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { LogUnavailable } from '#event-log/storage-errors';
import { refusalFor } from '#instance/storage-refusal';
import { Refusal, messageOf, quote } from '#operations/refusal';
import { Document, MAX_REQUEST_BYTES, refused } from '#operations/toolbox';
import type { Outcome } from '#operations/toolbox';
import { isOtlp, sendOtlpError } from './otlp-wire.js';

export function send(reply: FastifyReply, { status, body }: Outcome): void {
  if (status === 401) reply.header('www-authenticate', 'Bearer realm="runlens"');
  if (body.error?.retryAfterSeconds) reply.header('retry-after', body.error.retryAfterSeconds);
  if (body.error && isOtlp(reply.request)) sendOtlpError(reply, status, body.error);
  else if (body.response instanceof Document)
    void reply.code(status).type(`${body.response.contentType}; charset=utf-8`).send(body.response.text);
  else void reply.code(status).send(body);
}

function refusalOf(error: unknown, request: FastifyRequest): Refusal | undefined {
  if (error instanceof Refusal) return error;
  const status =
    error instanceof HttpException ? error.getStatus() : Number((error as { statusCode?: number }).statusCode);
  if (status === 404) {
    const route = `${request.method} ${quote(request.url.split('?')[0])}`;
    return new Refusal(404, 'NOT_FOUND', `There is no route ${route}.`, 'The routes are in /api/v2/openapi.json.');
  }
  if (status === 413) {
    return new Refusal(
      413,
      'TOO_LARGE',
      `A request may hold ${MAX_REQUEST_BYTES / 2 ** 20} MB.`,
      'Send it in parts. Nothing was stored.',
    );
  }
  return status < 500 ? new Refusal(status, 'BAD_REQUEST', messageOf(error), 'Mend the HTTP request.') : undefined;
}

/** Gives whatever goes wrong around an operation the same form as an operation's own refusals. */
export function sendError(error: unknown, request: FastifyRequest, reply: FastifyReply): void {
  const refusal = refusalOf(error, request);
  // The follower tells of an outage, and not once for each request.
  if (!refusal && !(error instanceof LogUnavailable)) request.log.error({ err: error }, 'request failed');
  send(reply, refused(refusal ?? refusalFor(error)));
}

@Catch()
export class RefusalFilter implements ExceptionFilter {
  catch(error: unknown, host: ArgumentsHost): void {
    const http = host.switchToHttp();
    sendError(error, http.getRequest(), http.getResponse());
  }
}
