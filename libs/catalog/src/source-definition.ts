import { parseDuration } from '#operations/duration';
import { Optional, Required, flag, listOf, mapOf, oneOf, text } from '#operations/fields';
import type { Shape } from '#operations/fields';
import { Named, duration, slug } from './definition-parts.js';

export const SOURCE_TYPES = ['github', 'gitlab'] as const;

export function textThat(holds: (value: string) => boolean, expected: string): Shape {
  const base = text();
  return { ...base, expected, accepts: (value) => base.accepts(value) && holds(value as string) };
}

export const sourcePath: Shape = {
  ...textThat(
    (value) => value.split('/').every((part) => /^[\w.-]+$/.test(part) && !/^\.+$/.test(part)),
    'an owner, a group or a repository, such as acme or acme/shop, with no address before it',
  ),
  normalise: (value) =>
    typeof value === 'string' ? value.trim().replace(/^\/|(?:\.git|\/)$/g, '') : text().normalise!(value),
};
export const apiAddress = textThat(
  (value) => /^https?:\/\/[^@?#\s]+$/i.test(value) && URL.canParse(value),
  'an http:// or https:// address, with no credentials or query',
);
const pattern = textThat((value) => value.split('*').length <= 2, 'text with at most one *');
const interval = textThat(
  (value) => (parseDuration(value) ?? 0) >= 1000,
  'a duration of a second or more, such as 10m',
);

export class Source extends Named {
  @Required(text()) kind!: 'Source';
  @Required(slug) slug!: string;
  @Required(oneOf(SOURCE_TYPES)) type!: (typeof SOURCE_TYPES)[number];
  @Required(sourcePath) path!: string;
  @Optional(apiAddress, 'Of a self-hosted service.') apiUrl?: string;
  @Optional(slug, 'The name of the shared secret that holds the API token.') tokenSecret?: string;
  @Optional(slug, 'The name of the shared secret that webhooks are checked against.') webhookSecret?: string;
  @Optional(mapOf(pattern), 'By repository: its entity. A * stands for the same text on both sides.')
  entities?: Record<string, string>;
  @Optional(listOf(pattern), 'Repositories to leave out.') exclude?: string[];
  @Optional(duration, 'How far back to go.', '30d') since!: string;
  @Optional(flag, '', true) poll!: boolean;
  @Optional(interval, 'Between two polls.', '10m') interval!: string;
  @Optional(interval, 'By default three intervals, and at least an hour; without polling, a day.') staleAfter?: string;
  @Optional(text(), 'Whose runs they are: what this user imports of them joins them.', 'admin') user!: string;
}
