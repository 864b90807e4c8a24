import { expect, it } from '@jest/globals';
import { readsOf } from './template-reads.js';

/** A path that may be missing ends in ?, and one that is worked out as it runs in []. */
const reads = (template: string) =>
  readsOf(template)
    .map(({ path, dynamic, optional }) => `${path.join('.')}${dynamic ? '[]' : ''}${optional ? '?' : ''}`)
    .join(' ');

it.each([
  ['{{ context.a }} {{ context["b"].c }}', 'context.a context.b.c'],
  ['{{ context["a"] | default: context.b }}', 'context.a? context.b'],
  ['{{ context.a | default: 1 }} {{ context.a }}', 'context.a'],
  ['{{ context.a | upcase | default: 1 }}', 'context.a'],
  ['{{ (context.a | default: 0) > context.b }}', 'context.a? context.b'],
  ['{% if context.a %}{{ context.a.b }}{{ context.ab }}{% endif %}', 'context.a? context.a.b? context.ab'],
  ['{{ context.a }}{% if context.ab %}{% endif %}', 'context.a context.ab?'],
  ['{% unless context.a %}none{% endunless %}{{ context.a }}', 'context.a'],
  ['{% for item in context.list %}{{ item.name }}{% endfor %}', 'context.list'],
  ['{{ context.hosts[process.region] }}', 'context.hosts[] process.region'],
])('%s reads %s', (template, expected) => {
  expect(reads(template)).toBe(expected);
});

it.each([
  ['{{ store.a > }}', 'An operator or a value is missing'],
  ['{% if store.a %}{{ store.a store.b }}{% endif %}', 'An operator or a value is missing'],
  ['{% if (store.a >) or true %}{% endif %}', 'An operator or a value is missing'],
  ['{{ store.a and store.b or store.c }}', 'brackets must say which comes first'],
  ['{{ store.a | shout }}', 'undefined filter: shout'],
  ['{{ store.a', 'not closed'],
])('%s is not well formed', (template, message) => {
  expect(() => readsOf(template)).toThrow(message);
});
