import type { FastifyReply, FastifyRequest } from 'fastify';
import protobuf from 'protobufjs';
import type { JsonObject } from '#operations/json';
import { Refusal } from '#operations/refusal';
import type { Problem } from '#operations/refusal';

export const PROTOBUF = 'application/x-protobuf';
/** An empty message is two bytes on the wire, and some hundred in memory. */
const MAX_MESSAGES = 1_000_000;

/** The fields of OTLP that Runlens reads and writes, under OTLP's numbers. Decoding passes over the others. */
const { root } = protobuf.parse(`
  syntax = "proto3";
  message AnyValue {
    oneof value {
      string stringValue = 1; bool boolValue = 2; int64 intValue = 3; double doubleValue = 4;
      Values arrayValue = 5; Pairs kvlistValue = 6;
    }
  }
  message Values { repeated AnyValue values = 1; }
  message Pair { string key = 1; AnyValue value = 2; }
  message Pairs { repeated Pair values = 1; }
  message Resource { repeated Pair attributes = 1; }

  message SpanEvent { string name = 2; repeated Pair attributes = 3; }
  message SpanStatus { string message = 2; int32 code = 3; }
  message Span {
    bytes traceId = 1; bytes spanId = 2; bytes parentSpanId = 4; string name = 5;
    fixed64 startTimeUnixNano = 7; fixed64 endTimeUnixNano = 8;
    repeated Pair attributes = 9; repeated SpanEvent events = 11; SpanStatus status = 15;
  }
  message ScopeSpans { repeated Span spans = 2; }
  message ResourceSpans { Resource resource = 1; repeated ScopeSpans scopeSpans = 2; }
  message TracesRequest { repeated ResourceSpans resourceSpans = 1; }
  message TracesPartial { int64 rejectedSpans = 1; string errorMessage = 2; }
  message TracesResponse { TracesPartial partialSuccess = 1; }

  message LogRecord {
    fixed64 timeUnixNano = 1; AnyValue body = 5; repeated Pair attributes = 6;
    bytes traceId = 9; bytes spanId = 10; fixed64 observedTimeUnixNano = 11;
  }
  message ScopeLogs { repeated LogRecord logRecords = 2; }
  message ResourceLogs { Resource resource = 1; repeated ScopeLogs scopeLogs = 2; }
  message LogsRequest { repeated ResourceLogs resourceLogs = 1; }
  message LogsPartial { int64 rejectedLogRecords = 1; string errorMessage = 2; }
  message LogsResponse { LogsPartial partialSuccess = 1; }

  message Status { string message = 2; }
`);

/** Decoding is synchronous, so one count serves all requests. */
let messages = 0;
for (const type of root.nestedArray as protobuf.Type[]) {
  const decode = type.setup().decode.bind(type);
  type.decode = (...args) => {
    if (++messages <= MAX_MESSAGES) return decode(...args);
    throw new Refusal(
      413,
      'TOO_LARGE',
      `A request may hold ${MAX_MESSAGES} protobuf messages.`,
      'Send smaller batches.',
    );
  };
}

export const isOtlp = ({ url }: FastifyRequest): boolean => url.startsWith('/v1/');

export function mediaTypeOf({ headers }: FastifyRequest): string {
  return (headers['content-type'] ?? '').split(';')[0]!.trim().toLowerCase();
}

/** The message in the form of OTLP JSON, with its ids in base64. */
export function decodeProtobuf(name: string, bytes: Buffer): JsonObject {
  const type = root.lookupType(name);
  messages = 0;
  return type.toObject(type.decode(bytes), { longs: String, bytes: String });
}

export function encodeProtobuf(name: string, message: JsonObject): Uint8Array {
  const type = root.lookupType(name);
  return type.encode(type.fromObject(message)).finish();
}

/** OTLP answers in the encoding that it was asked in. */
export function sendOtlp(reply: FastifyReply, status: number, name: string, message: JsonObject): void {
  const binary = mediaTypeOf(reply.request) === PROTOBUF;
  const bytes = Buffer.from(binary ? encodeProtobuf(name, message) : JSON.stringify(message));
  void reply
    .code(status)
    .type(binary ? PROTOBUF : 'application/json')
    .send(bytes);
}

/** An exporter drops its data after a 500 or 507 and sends it again after a 503, which is safe. */
export function sendOtlpError(reply: FastifyReply, status: number, { message, hint }: Problem): void {
  sendOtlp(reply, status >= 500 ? 503 : status, 'Status', { message: `${message} ${hint}` });
}
