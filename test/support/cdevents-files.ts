const START_MS = Date.parse('2026-05-24T10:00:00Z');

/** `type` is the subject and predicate, as in `taskrun.started`. */
export function cdEvent(type: string, id: string, seconds: number, content: object = {}, source = '/ci/eu') {
  const timestamp = new Date(START_MS + seconds * 1000).toISOString();
  return {
    context: { specversion: '0.5.0', id: `${id}-${type}`, source, type: `dev.cdevents.${type}.0.3.0`, timestamp },
    subject: { id, content },
  };
}

export function inCloudEvent(data: ReturnType<typeof cdEvent>) {
  const { id, source, type, timestamp } = data.context;
  return { specversion: '1.0', id, source, type, time: timestamp, datacontenttype: 'application/json', data };
}

const run = { pipelineName: 'release', uri: 'https://ci.example.com/runs/41' };
const task = (taskName: string, more = {}) => ({ taskName, pipelineRun: { id: 'shop/release-41' }, ...more });

export const MIGRATION_ERROR = 'relation "orders" does not exist';

/** `migrate` fails, and `smoke` is cancelled for it. */
export const RELEASE_EVENTS = [
  cdEvent('pipelinerun.queued', 'shop/release-41', 0, run),
  cdEvent('pipelinerun.started', 'shop/release-41', 1, run),
  cdEvent('taskrun.started', 't1', 2, task('migrate')),
  cdEvent('taskrun.started', 't2', 3, task('smoke')),
  cdEvent('taskrun.finished', 't1', 9, task('migrate', { outcome: 'failure', errors: MIGRATION_ERROR })),
  cdEvent('taskrun.finished', 't2', 9, task('smoke', { outcome: 'cancel' })),
  cdEvent('pipelinerun.finished', 'shop/release-41', 10, { ...run, outcome: 'failure', errors: 'A task failed' }),
];
