import { createHmac } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { invalid } from '#operations/refusal';
import { decodeProtobuf, encodeProtobuf } from '#server/otlp-wire';
import { receiveWebhook } from '#sources/sync/webhook';
import { diagnoseRun, replayRun } from '#testing/testing';
import { inCloudEvent } from '../support/cdevents-files.js';
import { newFolder } from '../support/runlens.js';
import { event, failedRun } from './fixtures.js';
import { withstands } from './fuzz-fixtures.js';
import { IMPORTS, LOG, cdEvents, otlp, reported, textOf, webhooks } from './fuzz-seeds.js';

for (const [format, documentsOf] of Object.entries(IMPORTS)) {
  withstands(`an import from ${format}`, (lens) => ({
    make: (mutate, n) =>
      n % 5 === 4 ? mutate.file(documentsOf(n), (own) => stringify(own), '---\n') : mutate.json(documentsOf(n)),
    send: (body) => lens.call('import_runs', { body }),
  }));
}

withstands('reported events', (lens) => ({
  weight: 3,
  make: (mutate, n) => (n % 4 === 3 ? mutate.file(reported(`run-${n}`)) : mutate.json(reported(`run-${n}`), n % 3)),
  send: (events) => lens.report(events),
}));

withstands('a log that arrives in two parts', (lens) => ({
  make(mutate, n) {
    const text = [mutate.json(LOG)]
      .flat()
      .map((line) => (typeof line === 'string' ? line : ''))
      .join('\n');
    const [run, cut] = [`run-${n}`, mutate.below(text.length + 1)];
    const [first, second] = [text.slice(0, cut), text.slice(cut)].map((part) =>
      event(run, 'LogAppended', { step: 'build', text: part }),
    );
    return [
      [...failedRun(run).slice(0, 2), first],
      [second, ...failedRun(run).slice(2)],
    ];
  },
  send: async ([first, second]) => [await lens.report(first), await lens.report(second)],
}));

withstands('OTLP requests in JSON', (lens) => ({
  make: (mutate, n) => mutate.json(otlp(n >> 1)[n % 2]),
  send: (body) => lens.call('receive_otlp', { body }),
}));

withstands('OTLP requests in protobuf', (lens) => ({
  weight: 2,
  make(mutate, n) {
    const name = n % 2 ? 'LogsRequest' : 'TracesRequest';
    const request = JSON.parse(JSON.stringify(otlp(n >> 1)[n % 2]), (key, value) =>
      key.endsWith('Id') ? Buffer.from(value, 'hex') : value,
    );
    return { name, hex: mutate.bytes(encodeProtobuf(name, request)).toString('hex') };
  },
  send: ({ name, hex }) =>
    lens.call('receive_otlp', { body: refusing(() => decodeProtobuf(name, Buffer.from(hex, 'hex'))) }),
}));

withstands('CloudEvents', (lens) => ({
  make: (mutate, n) => mutate.json(cdEvents(n).map(inCloudEvent)),
  send: (body) => lens.call('receive_cloudevents', { body }),
}));

withstands('webhooks', async (lens) => {
  const secret = 'shared with the forge';
  const source = { kind: 'Source', path: 'acme', webhookSecret: 'hook', poll: false };
  await lens.call('set_secret', { name: 'hook', body: { value: secret, shared: true } });
  await lens.apply({ ...source, slug: 'hub', type: 'github' }, { ...source, slug: 'lab', type: 'gitlab' });
  return {
    weight: 2,
    make(mutate, n) {
      const [slug, payload] = mutate.pick(webhooks(n));
      return { source: slug, body: mutate.file([payload]) };
    },
    send(delivery) {
      const signature = `sha256=${createHmac('sha256', secret).update(delivery.body).digest('hex')}`;
      const headers = { 'x-hub-signature-256': signature, 'x-gitlab-token': secret };
      return receiveWebhook({ ...delivery, headers }, lens.instance.services);
    },
  };
});

const RECORDINGS = ['executed-completed', 'executed-failed', 'executed-wait', 'reported-failed'].map((name) =>
  textOf(`test/stored/${name}.ndjson`).trim(),
);

function recording(n: number): object[] {
  const text = RECORDINGS[n % RECORDINGS.length]!.replace(/"run":"\w{8}/, `"run":"${String(n).padStart(8, '0')}`);
  return text.split('\n').map((line) => JSON.parse(line));
}

/** For a reader whose caller turns whatever it throws into a refusal. */
function refusing<Result>(read: () => Result, isFault: (error: any) => boolean = () => false): Result {
  try {
    return read();
  } catch (error) {
    throw isFault(error) ? error : invalid('It cannot be read.', '');
  }
}

withstands('a recording that is imported', (lens) => ({
  weight: 3,
  make: (mutate, n) => mutate.file(recording(n)),
  send: (body) => lens.call('import_recording', { body }),
}));

withstands('a recording that is replayed', () => {
  const path = join(newFolder(), 'run.ndjson');
  const isSlip = (error: any) => /^(Type|Range)Error$/.test((error.cause ?? error).name);
  return {
    weight: 3,
    make: (mutate, n) => mutate.file(recording(n)),
    send(text) {
      writeFileSync(path, text);
      // Both give back what the caller's own file holds, and store nothing.
      for (const read of [diagnoseRun, replayRun]) refusing(() => read(path), isSlip);
    },
  };
});
