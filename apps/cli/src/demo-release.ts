/** All that the demo ever executes: this Node, printing lines. */
const SMOKE_TEST = `
  console.log('Smoke tests of ' + process.argv[1]);
  for (const path of ['/healthz', '/orders', '/refunds']) {
    const broken = path === '/refunds' && process.argv[1].includes('-rc');
    console.log(broken ? 'Error: GET /refunds answered 500, expected 200' : 'ok GET ' + path);
    process.exitCode = Number(broken);
  }`;

const pretend = (id: string, next?: string): object => ({ id, type: 'task', action: 'pretend', next: next && [next] });

/** A process that Runlens executes, with parallel branches, two gateways and an approval. */
export const RELEASE = [
  { kind: 'Action', slug: 'pretend', type: 'noop' },
  {
    kind: 'Action',
    slug: 'smoke-test',
    type: 'command',
    command: [process.execPath, '-e', SMOKE_TEST, '--', '{{ process.version }}'],
    idempotent: true,
    retry: { retries: 1, baseDelay: '200ms' },
  },
  {
    kind: 'Process',
    slug: 'release',
    description:
      'A demo release, which changes nothing. A version with -rc in it fails its smoke test. The user approver can approve what you start.',
    resources: ['services'],
    parameters: {
      version: { type: 'string', required: true, description: 'The image tag, such as 2.4.0.' },
      environment: {
        type: 'enum',
        values: ['staging', 'production'],
        required: true,
        default: 'staging',
        description: 'Production needs an approval.',
      },
      replicas: { type: 'number', default: 2 },
    },
    elements: [
      { id: 'prepare', type: 'parallel', next: ['build-image', 'migrate', 'warm-cache'] },
      {
        ...pretend('build-image', 'prepared'),
        store: [{ path: 'image', value: '{{ entity.slug }}:{{ process.version }}' }],
      },
      pretend('migrate', 'prepared'),
      pretend('warm-cache', 'prepared'),
      { id: 'prepared', type: 'parallel', join: 'all', next: ['smoke-test'] },
      { id: 'smoke-test', type: 'task', action: 'smoke-test', skippable: false, next: ['healthy'] },
      { id: 'healthy', type: 'exclusive', cases: [{ status: 'Failed', next: 'roll-back' }], next: ['where'] },
      {
        id: 'where',
        type: 'exclusive',
        cases: [{ when: 'process.environment == "production"', next: 'promote' }],
        next: ['announce'],
      },
      { ...pretend('promote', 'announce'), approval: { teams: ['payments'] } },
      pretend('announce'),
      pretend('roll-back', 'rolled-back'),
      { id: 'rolled-back', type: 'error', message: '{{ process.version }} was rolled back.' },
    ],
  },
  // Whoever starts a run cannot approve it, so these are started by someone other than admin.
  { kind: 'User', slug: 'release-bot' },
  { kind: 'RoleBinding', slug: 'release-bot', role: 'operator', user: 'release-bot', scope: 'services' },
  // And what admin starts needs someone else in the team who may approve.
  { kind: 'User', slug: 'approver', teams: ['payments'] },
  { kind: 'RoleBinding', slug: 'approver', role: 'operator', user: 'approver', scope: 'ownTeam' },
  { kind: 'Collection', slug: 'careful', tools: ['curated_run_process'], users: ['release-bot'], confirm: true },
];

export function releaseOf(entity: string, version: string, environment = 'staging'): object {
  return { process: 'release', entity, properties: { version, environment }, idempotency_key: `${entity} ${version}` };
}

/** One completes, one fails, and one waits for an approval. */
export const RELEASES = [
  releaseOf('ledger', '2.3.1'),
  releaseOf('checkout', '2.4.0-rc1'),
  releaseOf('api-gateway', '2.3.1', 'production'),
];
