import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { Controller, Inject, PayloadTooLargeException, Post, Req, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Instance } from '#instance/instance';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { Refusal, invalid, quote } from '#operations/refusal';
import { MAX_REQUEST_BYTES } from '#operations/toolbox';
import { receiveOtlp } from '#sources/otlp/receive-otlp';
import type { Receipt } from '#sources/receiving';
import { Gate } from './gate.js';
import { send } from './http-errors.js';
import { PROTOBUF, decodeProtobuf, mediaTypeOf, sendOtlp } from './otlp-wire.js';
import { parseBody } from './rest.controller.js';

const SIGNALS = {
  Traces: { field: 'resourceSpans', rejected: 'rejectedSpans' },
  Logs: { field: 'resourceLogs', rejected: 'rejectedLogRecords' },
} as const;
const NOT_A_RUN =
  'Runlens stores only the spans of CI/CD runs, and the log records that name such a span. ' +
  'These belong to no trace that has shown CI/CD attributes such as cicd.pipeline.name so far.';

type Signal = keyof typeof SIGNALS;

const unsupported = (message: string, hint: string): Refusal => new Refusal(415, 'BAD_REQUEST', message, hint);

async function unpacked({ headers, body }: FastifyRequest): Promise<Buffer> {
  const bytes = (body as Buffer | undefined) ?? Buffer.alloc(0);
  const encoding = headers['content-encoding']?.toLowerCase() || 'identity';
  if (encoding === 'identity') return bytes;
  if (encoding !== 'gzip')
    throw unsupported(`The content encoding ${quote(encoding)} is not read.`, 'Use gzip, or no compression.');
  return promisify(gunzip)(bytes, { maxOutputLength: MAX_REQUEST_BYTES }).catch(({ code }: NodeJS.ErrnoException) => {
    if (code === 'ERR_BUFFER_TOO_LARGE') throw new PayloadTooLargeException();
    throw invalid('The request body is not valid gzip.', 'Compress it, or leave out Content-Encoding.');
  });
}

async function decoded(request: FastifyRequest, signal: Signal): Promise<JsonObject> {
  const type = mediaTypeOf(request);
  if (type !== PROTOBUF && type !== 'application/json')
    throw unsupported(`The content type ${quote(type)} is not OTLP's.`, `Use ${PROTOBUF} or application/json.`);
  const bytes = await unpacked(request);
  const hint = `Send an OTLP export request of ${signal.toLowerCase()}.`;
  if (type === PROTOBUF) {
    try {
      return decodeProtobuf(`${signal}Request`, bytes);
    } catch (error) {
      throw error instanceof Refusal ? error : invalid('The request body is not valid protobuf.', hint);
    }
  }
  const value = parseBody(bytes);
  if (!isObject(value)) throw invalid('The request body is not a valid JSON object.', hint);
  const { field } = SIGNALS[signal];
  return { [field]: value[field] };
}

/** OTLP/HTTP, at the paths that an exporter adds to its endpoint. */
@Controller('v1')
export class OtlpController {
  constructor(
    @Inject(Instance) private readonly instance: Instance,
    @Inject(Gate) private readonly gate: Gate,
  ) {}

  @Post('traces')
  traces(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    return this.receive('Traces', request, reply);
  }

  @Post('logs')
  logs(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    return this.receive('Logs', request, reply);
  }

  private async receive(signal: Signal, request: FastifyRequest, reply: FastifyReply): Promise<void> {
    const args = { ...(request.query as JsonObject), body: await decoded(request, signal) };
    const outcome = await this.instance.registry.invoke(this.gate.callerOf(request), receiveOtlp.name, args, 'rest');
    if (outcome.body.error) return send(reply, outcome);
    const { ignored } = outcome.body.response as Receipt;
    const partialSuccess = { [SIGNALS[signal].rejected]: String(ignored), errorMessage: NOT_A_RUN };
    return sendOtlp(reply, 200, `${signal}Response`, ignored > 0 ? { partialSuccess } : {});
  }
}
