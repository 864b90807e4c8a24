import { apply, define, execute, filler, fresh, names, nest, processOf, service, times } from './rig.js';
import type { Case, Complaint } from './rig.js';

const END = { id: 'end', type: 'end' };
const stores = (template: unknown, id = 'store') => ({ id, type: 'template', template, to: id });
const action = (fields: object) => ({
  kind: 'Action',
  slug: fresh(),
  type: 'http',
  request: { url: service.url },
  ...fields,
});
const chain = (count: number): object[] =>
  times(count, (i) => ({ ...stores(1, `s${i}`), next: i + 1 < count ? [`s${i + 1}`] : [] }));
const withValue = (template: unknown, value: unknown): Promise<Complaint> =>
  execute(processOf([stores(template)], { parameters: { value: { type: 'json' } } }), {
    selectedProperties: { value },
  });

async function request(path: string): Promise<Complaint> {
  const own = action({ request: { url: service.url + path } });
  await define(own);
  return execute(processOf([{ id: 'get', type: 'task', action: own.slug }]));
}

export const PROCESS_CASES: Record<string, Case> = {
  'Elements of a process': { attempt: (count) => apply(processOf(chain(count))), past: /at most 1000 values/ },
  'Nesting of loops': {
    attempt: (levels) =>
      apply(
        processOf([
          ...times(levels, (i) => ({ id: `l${i}`, type: 'loop', count: 1, body: `l${i + 1}` })),
          stores(1, `l${levels}`),
        ]),
      ),
    past: /Loops nest at most 8/,
  },
  'Turns of a loop': {
    attempt: (count) => apply(processOf([{ id: 'loop', type: 'loop', count, body: 'store' }, stores(1)])),
    past: /count must be .* to 10000/,
  },
  'Steps of an attempt': {
    attempt: (steps) =>
      execute(processOf([{ id: 'loop', type: 'loop', count: Math.round(steps / 20), body: 's0' }, ...chain(20)])),
    past: /^Failed .*limit of 100000 steps/,
    slack: 20,
    heavy: true,
  },
  'Retries of an action': { attempt: (retries) => apply(action({ retry: { retries } })), past: /retries must be/ },
  'A delay or timeout': { attempt: (days) => apply(action({ timeout: `${days}d` })), past: /timeout must be .*year/ },
  'A template': {
    attempt: (length) => apply(processOf([{ id: 'fail', type: 'error', message: filler(length) }])),
    past: /at most 65536/,
  },
  'Steps of a template': {
    attempt: (steps) => withValue('{% for i in (1..process.value) %}{% endfor %}', steps),
    past: /^Failed .*more than 250000 steps/,
    slack: 2,
  },
  'What a template makes': {
    attempt: (length) =>
      withValue(
        `{% capture all %}{% for i in (1..${Math.round(length / 10_000)}) %}{{ process.value }}{% endfor %}{% endcapture %}`,
        filler(10_000),
      ),
    past: /^Failed .*more than 10000000 char/,
    slack: 10_000,
  },
  'The values of a start': {
    attempt: (bytes) => withValue(1, filler(bytes)),
    past: /values of a start may hold/,
    slack: 100,
  },
  'Parameter values of a start': {
    attempt(count) {
      const parameters = Object.fromEntries(times(count, (i) => [`k${i}`, { type: 'string' }]));
      return execute(processOf([END], { parameters }), { selectedProperties: names(count) });
    },
    past: /at most 1000 names/,
  },
  "A run's store": {
    attempt: (bytes) => withValue('{{ process.value }}{{ process.value }}', filler(Math.floor(bytes / 2))),
    past: /^Failed .*store would grow past/,
    slack: 20,
  },
  'Nesting of a stored value': {
    attempt: (levels) => withValue({ a: { a: '{{ process.value }}' } }, nest(levels - 2)),
    past: /^Failed .*nests deeper than 32/,
  },
  "An action's response": {
    attempt(bytes) {
      service.routes['/api/large'] = (response) => response.end(filler(bytes));
      return request('/large');
    },
    past: /^Failed .*larger than maxResponseBytes/,
  },
  '`maxResponseBytes`': {
    attempt: (maxResponseBytes) => apply(action({ maxResponseBytes })),
    past: /maxResponseBytes must be/,
  },
  'Redirects of a request': {
    attempt(count) {
      for (let i = 1; i <= count; i++)
        service.routes[`/api/hop/${i}`] = (response) =>
          response.writeHead(302, { location: `/api/hop/${i - 1}` }).end();
      return request(`/hop/${count}`);
    },
    past: /^Failed .*(?:302|redirects)/,
  },
};
