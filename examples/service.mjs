// A stand-in for a deployer and a cloud API, for deploy.yaml and provision.yaml. It keeps everything in memory.
//   node examples/service.mjs [PORT]
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const TOKEN = 'example-token';
const releases = new Map();
const things = new Map();

function answer(method, [kind, id, action], body, key) {
  if (method === 'GET' && kind === 'state')
    return [200, { releases: [...releases.values()], things: [...things.values()] }];
  if (method === 'POST' && kind === 'releases' && !id) {
    // The same key gives the same release, which is what makes the action idempotent.
    if (!releases.has(key)) releases.set(key, { id: `r-${releases.size + 1}`, ...body, state: 'canary' });
    return [201, releases.get(key)];
  }
  const release = kind === 'releases' && [...releases.values()].find((one) => one.id === id);
  if (release && action === 'health') {
    const healthy = !String(release.version).endsWith('-bad');
    return healthy ? [200, { errorRate: 0.001 }] : [503, { error: 'the canary fails 31% of its requests' }];
  }
  if (release && method === 'POST' && action === 'promote') return [200, Object.assign(release, { state: 'live' })];
  if (release && method === 'DELETE') return [200, Object.assign(release, { state: 'rolled back' })];
  if (method === 'POST' && ['databases', 'buckets', 'queues'].includes(kind)) {
    const thing = { id: `${kind}/${encodeURIComponent(body.name)}`, ...body };
    if (things.has(thing.id)) return [409, { error: `${thing.id} already exists` }];
    things.set(thing.id, thing);
    return [201, thing];
  }
  return method === 'GET' && things.has(`${kind}/${id}`)
    ? [200, things.get(`${kind}/${id}`)]
    : [404, { error: 'not found' }];
}

async function serve(request, response) {
  const { method, url, headers } = request;
  const body = await json(request).catch(() => ({}));
  const allowed = headers.authorization === `Bearer ${TOKEN}`;
  const [status, value] = allowed
    ? answer(method, url.split('/').slice(1), body, headers['idempotency-key'])
    : [401, { error: 'unauthorized' }];
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
}

const server = createServer((request, response) => void serve(request, response));
server.listen(Number(process.argv[2] ?? 7412), '127.0.0.1', () => {
  console.log(`listening on http://127.0.0.1:${server.address().port}; its token is ${TOKEN}`);
});
