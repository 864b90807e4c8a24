// A pipeline that the OpenTelemetry SDK traces. The exporters take their address and headers from the environment.
import { DiagConsoleLogger, DiagLogLevel, ROOT_CONTEXT, SpanStatusCode, diag, trace } from '@opentelemetry/api';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BatchLogRecordProcessor, LoggerProvider } from '@opentelemetry/sdk-logs';
import { BasicTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';

const [encoding] = process.argv.slice(2);
const { OTLPTraceExporter } = await import(`@opentelemetry/exporter-trace-otlp-${encoding}`);
const { OTLPLogExporter } = await import(`@opentelemetry/exporter-logs-otlp-${encoding}`);
diag.setLogger(new DiagConsoleLogger(), DiagLogLevel.WARN);

const resource = resourceFromAttributes({ 'service.name': 'ci', 'vcs.ref.head.name': 'main' });
const spans = new BasicTracerProvider({ resource, spanProcessors: [new SimpleSpanProcessor(new OTLPTraceExporter())] });
const logs = new LoggerProvider({
  resource,
  processors: [new BatchLogRecordProcessor({ exporter: new OTLPLogExporter() })],
});
const tracer = spans.getTracer('ci');
const within = (span) => trace.setSpan(ROOT_CONTEXT, span);

async function end(span) {
  span.end();
  await spans.forceFlush();
}

async function log(span, ...bodies) {
  for (const body of bodies) logs.getLogger('ci').emit({ body, context: within(span) });
  await logs.forceFlush();
}

const pipeline = tracer.startSpan('RUN release', {
  attributes: { 'cicd.pipeline.name': 'release', 'cicd.pipeline.run.id': 41, 'cicd.pipeline.result': 'failure' },
});
const task = (name, result) =>
  tracer.startSpan(
    name,
    { attributes: { 'cicd.pipeline.task.name': name, 'cicd.pipeline.task.run.result': result } },
    within(pipeline),
  );

const migrate = task('migrate', 'failure');
await log(migrate, 'connecting', 'naïve retry', 'naïve retry', { tries: 0, tls: false, hosts: ['db'], load: 0.5 });
await end(tracer.startSpan('connect', {}, within(migrate)));
await end(task('build', 'success'));
migrate.recordException(new TypeError('relation "orders" does not exist'));
await end(migrate.setAttribute('process.exit.code', 3).setStatus({ code: SpanStatusCode.ERROR }));
await log(migrate, 'rolled back');
await end(pipeline);
await end(tracer.startSpan('GET /health'));
await Promise.all([spans.shutdown(), logs.shutdown()]);
console.log(pipeline.spanContext().traceId);
