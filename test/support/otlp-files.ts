const START_MS = Date.parse('2026-05-24T10:00:00Z');
export const TRACE = '5f0c1a9be2d34478a6b1c0ffee12ab34';

export const spanId = (number: number) => `ab${number.toString(16).padStart(14, '0')}`;
const nanos = (seconds: number) => `${START_MS + seconds * 1000}000000`;

function anyValue(value: unknown): object {
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  if (typeof value === 'object') return { kvlistValue: { values: pairs(value!) } };
  if (typeof value === 'number') return { intValue: String(value) };
  return typeof value === 'boolean' ? { boolValue: value } : { stringValue: value };
}

export const pairs = (values: object): object[] =>
  Object.entries(values).map(([key, value]) => ({ key, value: anyValue(value) }));

/** Span 0 stands for no parent. Times are seconds into the run. */
export function span(id: number, parent: number, name: string, [start, end]: number[], attributes = {}, more = {}) {
  return {
    traceId: TRACE,
    spanId: spanId(id),
    parentSpanId: parent ? spanId(parent) : '',
    name,
    startTimeUnixNano: nanos(start!),
    endTimeUnixNano: nanos(end!),
    attributes: pairs(attributes),
    ...more,
  };
}

export const failed = (message?: string) => ({ status: { code: 2, message } });
export const OK = { status: { code: 1 } };

export function record(id: number, seconds: number, body: unknown) {
  return { traceId: TRACE, spanId: spanId(id), timeUnixNano: nanos(seconds), body: anyValue(body) };
}

export function traces(spans: object[], resource: object = { 'service.name': 'ci' }) {
  return { resourceSpans: [{ resource: { attributes: pairs(resource) }, scopeSpans: [{ spans }] }] };
}

export function logs(logRecords: object[], resource: object = { 'service.name': 'ci' }) {
  return { resourceLogs: [{ resource: { attributes: pairs(resource) }, scopeLogs: [{ logRecords }] }] };
}

export const task = (name: string, result: string) => ({
  'cicd.pipeline.task.name': name,
  'cicd.pipeline.task.run.result': result,
});

export const pipeline = (result: string) => ({
  'cicd.pipeline.name': 'release',
  'cicd.pipeline.result': result,
  'cicd.pipeline.run.url.full': 'https://ci.example.com/runs/41',
  'vcs.repository.url.full': 'https://git.example.com/acme/shop.git',
  'vcs.ref.head.name': 'main',
  'vcs.ref.head.revision': 'c0ffee1',
});

/** Fails in `psql`, inside `migrate`. A download failed earlier and was got past, and `smoke` was cut off. */
export const RELEASE = [
  span(1, 0, 'RUN release', [0, 60], pipeline('failure'), failed()),
  span(2, 1, 'build', [1, 20], task('build', 'success')),
  span(3, 2, 'GET', [2, 3], {}, failed('503 Service Unavailable')),
  span(4, 1, 'migrate', [21, 50], task('migrate', 'failure'), failed()),
  span(5, 4, 'psql', [22, 49], { 'process.exit.code': 3 }, failed()),
  span(6, 1, 'smoke', [21, 51], task('smoke', 'cancellation'), failed('context canceled')),
];
export const RELEASE_LOG = ['connecting', 'waiting', 'waiting', 'ERROR: relation "orders" does not exist'];
export const RELEASE_RECORDS = RELEASE_LOG.map((line, i) => record(5, 23 + Math.ceil(i / 2), line));
