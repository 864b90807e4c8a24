import 'reflect-metadata';
import { format, promisify } from 'node:util';
import { Server, ServerCredentials, setLogger } from '@grpc/grpc-js';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ServerGrpc } from '@nestjs/microservices';
import { HealthImplementation } from 'grpc-health-check';
import { Instance, PATIENCE_MS } from '#instance/instance';
import { messageOf } from '#operations/refusal';
import { MAX_REQUEST_BYTES } from '#operations/toolbox';
import type { RunningServer, ServerOptions } from '../start-server.js';
import { GrpcGate } from './grpc-gate.js';
import { SERVICE_DEFINITION } from './methods.js';
import { OpenCalls } from './open-calls.js';
import { PACKAGE, SERVICE } from './proto.js';
import { createReflection } from './reflection.js';
import { RunController } from './run.controller.js';

const CHECK_MS = 250;
const KEEPALIVE_MS = 60_000;
/** For the last statuses to go out. A health watch, or a client that does not read, is cut off after it. */
const GRACE_MS = 500;

@Module({ controllers: [RunController] })
class GrpcModule {}

/** Nest's transport on a server that is bound here, because Nest does not tell which port 0 stood for. */
class OwnTransport extends ServerGrpc {
  constructor(private readonly server: Server) {
    const packageDefinition = { [`${PACKAGE}.${SERVICE}`]: SERVICE_DEFINITION };
    super({ package: PACKAGE, packageDefinition, gracefulShutdown: true, gracePeriod: GRACE_MS });
  }

  override async createClient(): Promise<Server> {
    return this.server;
  }
}

async function bind(server: Server, address: string): Promise<number> {
  try {
    return await promisify(server.bindAsync.bind(server))(address, ServerCredentials.createInsecure());
  } catch (error) {
    server.forceShutdown();
    // grpc-js gives the system's error only as text.
    const message = messageOf(error);
    throw Object.assign(new Error(`gRPC cannot listen on ${address}: ${message}`), {
      code: /listen (E[A-Z]+)/.exec(message)?.[1],
    });
  }
}

/** Its `url` is `HOST:PORT`, as gRPC clients take it. */
export async function startGrpcServer(
  instance: Instance,
  { host, port, logger }: ServerOptions,
): Promise<RunningServer> {
  setLogger({ error: (...parts: unknown[]) => logger.debug(format(...parts)) });
  const gate = new GrpcGate(instance);
  const calls = new OpenCalls(gate, logger);
  const server = new Server({
    interceptors: [gate.interceptor],
    'grpc.max_receive_message_length': MAX_REQUEST_BYTES,
    'grpc.keepalive_time_ms': KEEPALIVE_MS,
  });
  const health = new HealthImplementation();
  let serving: boolean | undefined;
  const showHealth = (healthy: boolean): void => {
    if (healthy === serving) return;
    serving = healthy;
    for (const name of ['', `${PACKAGE}.${SERVICE}`]) health.setStatus(name, healthy ? 'SERVING' : 'NOT_SERVING');
  };
  showHealth(instance.ready);
  health.addToServer(server);
  createReflection().addToServer(server);

  const providers = [
    { provide: Instance, useValue: instance },
    { provide: GrpcGate, useValue: gate },
    { provide: OpenCalls, useValue: calls },
  ];
  const app = await NestFactory.createMicroservice(
    { module: GrpcModule, providers },
    { strategy: new OwnTransport(server), logger: false, abortOnError: false },
  );
  // The service is added before the port opens, so that a client that is waiting for it never finds it missing.
  await app.listen();
  const name = host.includes(':') ? `[${host}]` : host;
  const bound = await bind(server, `${name}:${port}`);
  const checks = setInterval(() => {
    showHealth(instance.ready);
    calls.checkTokens();
  }, CHECK_MS);
  return {
    url: `${name}:${bound}`,
    async close() {
      clearInterval(checks);
      showHealth(false);
      await calls.stop(PATIENCE_MS);
      await app.close();
    },
  };
}
