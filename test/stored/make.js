// Makes a small data folder with a release's own command, and writes its log as SQL: node make.js BIN NAME
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';

const [bin, name] = process.argv.slice(2);
const folder = mkdtempSync(join(tmpdir(), 'runlens-stored-'));
const env = {
  PATH: process.env.PATH,
  RUNLENS_DATA: folder,
  RUNLENS_ENCRYPTION_KEY: Buffer.alloc(32).toString('base64'),
};
const runlens = (args, input) =>
  spawnSync(process.execPath, [bin, ...args], { env, input, encoding: 'utf8', timeout: 8000 }).stdout;
const call = (tool, args) => JSON.parse(runlens(['call', tool, JSON.stringify(args)])).body.response;

runlens(['apply', join(import.meta.dirname, 'definitions.yaml')]);
runlens(['secret', 'set', '--shared', 'deployer'], 'shared-credential');
runlens(['token', 'create', '--user', 'ann', '--expires', 'never']);
const receiver = createServer((_request, response) => response.end()).listen(0, '127.0.0.1');
await once(receiver, 'listening');
runlens(['secret', 'set', '--shared', 'pager'], `whsec_${Buffer.alloc(24).toString('base64')}`);
const url = `http://127.0.0.1:${receiver.address().port}`;
runlens(['apply', '-'], `{ kind: Notification, slug: pager, url: "${url}", signingSecret: pager, events: approval }`);
// They end as Completed and Failed, and are left at an approval and at a timer.
for (const [entity, mode] of [
  ['one', 'quick'],
  ['two', 'broken'],
  ['three', 'asked'],
  ['four', 'slow'],
])
  runlens(['--as', 'ann', 'run', '--follow', 'deploy', entity, '-p', `mode=${mode}`, '-p', 'key=plum-orchard-77']);
runlens([
  'skill',
  'install',
  join(import.meta.dirname, 'skill'),
  '--label',
  'stable',
  '--origin',
  'here',
  '--ref',
  'v1',
]);
runlens(['apply', join(import.meta.dirname, 'agents.yaml')]);
runlens(['call', 'curated_create_workspace', '{"provider":"sandbox"}']);
runlens(['run', '--follow', 'mend', 'one']);
runlens(['apply', '-'], '{ kind: Entity, resource: notes, slug: goal, properties: { text: Be right. } }');
// One run expires and one is purged, and the server announces the approval.
for (const [run, at] of [
  ['expired', '2020-01-01T00:00:00Z'],
  ['purged', '2026-05-23T10:00:00Z'],
]) {
  const events = [
    { type: 'RunStarted', process: 'backup', entity: 'one' },
    { type: 'LogAppended', step: 'dump', offset: 0, text: 'error: refused\n' },
    { type: 'StepFinished', step: 'dump', status: 'Failed' },
    { type: 'RunFinished', status: 'Failed' },
  ];
  call('report_run_events', { body: events.map((fields) => ({ run, at, ...fields })) });
}
runlens(['purge', 'purged']);
runlens(['apply', '-'], '{ kind: Retention, runs: 2000d }');
const server = spawn(process.execPath, [bin, 'serve', '--port', '0'], { env, stdio: 'ignore' });
await once(receiver, 'request');
server.kill();
await once(server, 'exit');
receiver.close();
runlens(['delete', 'retention', 'default']);
runlens(['import', join(import.meta.dirname, 'reported-failed.ndjson')]);
call('run_process', {
  resource_uuid: 'services',
  entity_uuid: 'five',
  process_uuid: 'deploy',
  body: { selectedProperties: { mode: 'quick', key: 'plum-orchard-77' } },
});
const event = (type, fields) => ({ run: 'nightly', type, at: '2026-05-24T10:00:00Z', ...fields });
call('report_run_events', {
  body: [
    event('RunStarted', { process: 'backup', entity: 'one', parameters: { password: 'pear-garden-12' } }),
    event('LogAppended', { step: 'dump', offset: 0, text: 'using pear-garden-12\nerror: no space left on dev' }),
    event('StepFinished', { step: 'dump', status: 'Failed', exitCode: 1 }),
    event('RunFinished', { status: 'Failed' }),
  ],
});

const { items } = call('list_process_runs', {});
const answers = items.map(({ uuid }) => call('get_process_run', { run_uuid: uuid }));
const kept = answers.map(({ uuid, entity, status, summary, steps, failureReason }) => ({
  uuid,
  entity,
  status,
  summary,
  steps,
  failureReason,
}));
writeFileSync(join(import.meta.dirname, `${name}.json`), JSON.stringify(kept));

const db = new Database(join(folder, 'events.db'));
const schema = db
  .prepare("SELECT sql || ';' FROM sqlite_schema WHERE sql NOT NULL AND name NOT LIKE 'sqlite%'")
  .pluck()
  .all();
const rows = ['streams', 'events'].flatMap((table) => {
  const values = db.pragma(`table_info(${table})`).map((column) => `quote(${column.name})`);
  return db
    .prepare(`SELECT 'INSERT INTO ${table} VALUES (' || ${values.join(" || ',' || ")} || ');' FROM ${table}`)
    .pluck()
    .all();
});
const version = `PRAGMA user_version = ${Number(db.pragma('user_version', { simple: true }))};`;
writeFileSync(
  join(import.meta.dirname, `${name}.sql`),
  `${[version, ...schema, ...rows]
    .join('\n')
    .replaceAll(import.meta.dirname, '.')
    .replaceAll(`"${hostname()}"`, '"host"')}\n`,
);
db.close();
rmSync(folder, { recursive: true });
