import { Required } from '#operations/fields';
import type { Shape } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { invalid } from '#operations/refusal';
import type { RunServices } from '#runs/run-services';
import { condensed } from '../condensed.js';
import { Filing } from '../filing.js';
import { readBody, recordReceived } from '../receiving.js';
import type { Receipt } from '../receiving.js';
import { readRunEvents } from './cdevents.js';
import { cdTypeOf, isCloudEvent } from './envelopes.js';

const batch: Shape = {
  schema: { type: 'array', items: { type: 'object' } },
  expected: 'a CloudEvent in JSON, or an array of them',
  accepts: Array.isArray,
  normalise: (value) => (typeof value === 'object' ? [value].flat() : value),
};

class CloudEventsInput extends Filing {
  @Required(batch) body!: unknown[];
}

export const receiveCloudEvents: Operation<CloudEventsInput, RunServices> = {
  name: 'receive_cloudevents',
  description:
    'Record the CDEvents of pipeline runs and task runs among these CloudEvents, and count the rest as ignored. The route takes binary, structured and batch mode.',
  kind: 'write',
  idempotent: true,
  collection: 'operate',
  permission: 'report:runs',
  unshown: ['body'],
  route: { method: 'POST', path: '/cloudevents' },
  input: CloudEventsInput,
  async handle({ body, ...filing }, caller, services): Promise<Receipt> {
    const stranger = body.findIndex((value) => !isCloudEvent(value) && !cdTypeOf(value));
    if (stranger >= 0)
      throw invalid(
        `Event ${stranger + 1} is neither a CloudEvent nor a CDEvent.`,
        'Give it specversion and type, as fields or as ce- headers. Nothing was stored.',
      );
    const found = readBody(() => readRunEvents(body));
    const answer = await recordReceived(condensed(found.flat()), filing, caller, services);
    return { ...answer, ignored: body.length - found.length };
  },
};
