import { parseDuration } from '#operations/duration';
import { Optional, Required, mapOf, oneOf, oneOrMore, text } from '#operations/fields';
import type { Shape } from '#operations/fields';
import { InputFault } from '#operations/parse-input';
import { Named, labelValue, slug } from './definition-parts.js';
import { apiAddress, textThat } from './source-definition.js';

const FORMATS = ['webhook', 'slack'] as const;
const OCCASIONS = ['incident', 'approval'] as const;
export type Occasion = (typeof OCCASIONS)[number];

/** An incident that has not been seen for this long is new again, mended or not. */
export const FORGOTTEN_AFTER_MS = 7 * 86_400_000;

const quiet = textThat(
  (value) => (parseDuration(value) ?? Infinity) <= FORGOTTEN_AFTER_MS,
  'a duration of up to 7d, such as 6h',
);

/** An empty list could be meant as everything or as nothing. */
function some(item: Shape): Shape {
  const list = oneOrMore(item);
  return {
    ...list,
    expected: 'one value, or a list of 1 to 500',
    accepts: (value) => list.accepts(value) && (value as unknown[]).length > 0,
  };
}

export class Notification extends Named {
  @Required(text()) kind!: 'Notification';
  @Required(slug) slug!: string;
  @Optional(oneOf(FORMATS), '', 'webhook') format!: (typeof FORMATS)[number];
  @Optional(apiAddress, 'Where a webhook goes, if that is no secret.') url?: string;
  @Optional(slug, 'The name of the shared secret that holds the address.') urlSecret?: string;
  @Optional(slug, 'The name of the shared secret that signs a webhook: whsec_ and base64.') signingSecret?: string;
  @Optional(some(oneOf(OCCASIONS)), 'By default both.') events?: Occasion[];
  @Optional(some(text())) team?: string[];
  @Optional(some(text()), 'Takes * as in deploy*.') process?: string[];
  @Optional(some(text())) entity?: string[];
  @Optional(some(text())) resource?: string[];
  @Optional(some(text()), 'Such as github, exec or report.') source?: string[];
  @Optional(mapOf(some(labelValue)), 'Such as {"branch":"main"}.') labels?: Record<string, string[]>;
  @Optional(quiet, 'How long a mended incident must stay away to count as new again.', '6h') quietFor!: string;
}

export function checkDestination({ format, url, urlSecret, signingSecret }: Notification): void {
  const store = 'Store it with runlens secret set --shared NAME';
  if (url && (format === 'slack' || new URL(url).hostname === 'hooks.slack.com'))
    throw new InputFault(
      ['url'],
      'A Slack address is a secret.',
      `${store}, and set format: slack and urlSecret: NAME.`,
    );
  if (!url === !urlSecret)
    throw new InputFault([], 'A notification has one address.', 'Give either url or urlSecret; for Slack, urlSecret.');
  if (format === 'webhook' && !signingSecret)
    throw new InputFault([], 'A webhook is signed, so it needs a key.', `${store}, and set signingSecret: NAME.`);
  if (format === 'slack' && signingSecret)
    throw new InputFault(['signingSecret'], 'Slack checks no signature.', 'Remove signingSecret.');
}
