import 'reflect-metadata';
import type { AddressInfo } from 'node:net';
import { finished } from 'node:stream/promises';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { LogController } from 'fastify';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import type { Instance } from '#instance/instance';
import { MAX_REQUEST_BYTES } from '#operations/toolbox';
import { Gate } from './gate.js';
import { sendError } from './http-errors.js';
import { isOtlp } from './otlp-wire.js';
import { SAFETY_HEADERS, servePage } from './page.js';
import { ServerModule } from './server.module.js';
import { Sessions } from './sessions.js';

const DRAIN_MS = 10_000;
const DISCARD_MS = 5000;

export interface ServerOptions {
  host: string;
  port: number;
  publicUrl?: string;
  /** The node is a worker, and takes no calls. */
  worksOnly?: boolean;
  logger: Logger;
}

export interface RunningServer {
  url: string;
  /** Stops taking requests, and waits a while for those under way. */
  close(): Promise<void>;
}

export async function startServer(
  instance: Instance,
  { host, port, publicUrl, worksOnly, logger }: ServerOptions,
): Promise<RunningServer & { sessions: Sessions }> {
  const sessions = new Sessions(instance, /^https:/i.test(publicUrl ?? ''));
  const gate = new Gate(instance, sessions, host, publicUrl, worksOnly);
  const adapter = new FastifyAdapter({
    loggerInstance: logger,
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: MAX_REQUEST_BYTES,
    requestTimeout: 300_000,
    frameworkErrors: (error: FastifyError, request: FastifyRequest, reply: FastifyReply) =>
      sendError(error, request, reply),
    routerOptions: { maxParamLength: 2000 },
  });
  const fastify = adapter.getInstance();
  // Bodies are read as text whatever their declared type: curl -d calls JSON a form. OTLP's may be binary.
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', { parseAs: 'buffer' }, (request, body, done) =>
    done(null, isOtlp(request) ? body : body.toString()),
  );
  fastify.addHook('onRequest', (request, reply, done) => {
    reply.headers(SAFETY_HEADERS);
    const refuse = (error: unknown): void => sendError(error, request, reply);
    try {
      const admitted = gate.admit(request);
      if (admitted) admitted.then(() => done(), refuse);
      else done();
    } catch (error) {
      refuse(error);
    }
  });
  // Closing on a client that is still sending resets its connection, and it never reads why it was refused.
  fastify.addHook('onSend', async ({ raw }, { statusCode }) => {
    if (statusCode < 400 || raw.complete) return;
    await finished(raw.resume(), { signal: AbortSignal.timeout(DISCARD_MS) }).catch(() => undefined);
  });
  fastify.addHook('onResponse', ({ method, routeOptions }, { statusCode: status, elapsedTime }, done) => {
    logger[status < 400 ? 'debug' : 'info'](
      { method, route: routeOptions.url, status, ms: Math.round(elapsedTime) },
      'request',
    );
    done();
  });

  await servePage(fastify);

  const app = await NestFactory.create<NestFastifyApplication>(ServerModule.over(instance, gate), adapter, {
    logger: false,
    bodyParser: false,
    abortOnError: false,
  });
  await app.listen(port, host);
  const address = fastify.server.address() as AddressInfo;
  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${address.port}`,
    sessions,
    async close() {
      const cutOff = setTimeout(() => fastify.server.closeAllConnections(), DRAIN_MS);
      await app.close();
      clearTimeout(cutOff);
    },
  };
}
