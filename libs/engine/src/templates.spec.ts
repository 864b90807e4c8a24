import { describe, expect, it } from '@jest/globals';
import { StepFault, holds, renderText, renderUrl, renderValue } from './templates.js';

const variables = {
  store: {
    count: 3,
    list: [1, 'b'],
    map: { on: true },
    none: null,
    odd: 'a b/c?d#e&f=é',
    base: 'http://127.0.0.1:1/api/',
    sneaky: '{{ store.count }}',
    long: 'x'.repeat(500_000),
  },
};

describe('a template', () => {
  it.each([
    ['{{ store.count }}', 3],
    ['{{ store.list }}\n', [1, 'b']],
    ['{{- store.map -}}', { on: true }],
    ['{{ store.none }}', null],
    ['{{ store.count | divided_by: 0 }}', null],
    ['{{ store.absent | default: 5 }}', 5],
    ['{{ store.sneaky }}', '{{ store.count }}'],
    ['{{ store.count }}{{ store.count }}', '33'],
    ['is {{ store.map }} {{ store.list }}{{ store.none }}', 'is {"on":true} [1,"b"]'],
    ['{% if store.absent %}yes{% else %}no{% endif %}', 'no'],
    ['{% for item in store.list %}{{ forloop.index }}={{ item }};{% endfor %}', '1=1;2=b;'],
    ['{{ 0 | date: "%Y-%m-%d %H:%M" }}', '1970-01-01 00:00'],
  ])('%j gives %j', (template, expected) => {
    expect(renderValue(template, variables)).toEqual(expected);
  });

  it.each([
    ['{{ store.map.off }}', 'store.map.off'],
    ['v{{ store.list[2] }}', 'store.list.2'],
    ['{% for item in store.items %}{% endfor %}', 'store.items'],
    ['{{ store.constructor }}', 'store.constructor'],
  ])('%j fails with the name of the missing key', (template, name) => {
    expect(() => renderValue(template, variables)).toThrow(StepFault);
    expect(() => renderValue(template, variables)).toThrow(`${name} is missing, in the template "${template}".`);
  });

  it.each(['include', 'render', 'layout', 'echo', 'liquid'])(
    'has no tag %s, so it reads no file and escapes all',
    (tag) => {
      expect(() => renderText(`{% ${tag} "package.json" %}`, variables)).toThrow(`tag "${tag}" not found`);
    },
  );

  it('cannot change the variables', () => {
    expect(renderText('{% assign store = 1 %}{{ store }}', variables)).toBe('1');
    expect(variables.store.count).toBe(3);
  });

  it.each([
    '{% for i in (1..999999999) %}{% endfor %}',
    '{% for i in (1..1000) %}{% for j in (1..1000) %}{% endfor %}{% endfor %}',
    '{% for i in (1..900) %}{{ store.long }}{% endfor %}',
    '{% for i in (1..900) %}{{ store.long | raw }}{% endfor %}',
    `{% for i in (1..100000) %}${'x'.repeat(60_000)}{% endfor %}`,
    '{% assign a = store.long %}{% for i in (1..9) %}{% capture a %}{{ a }}{{ a }}{% endcapture %}{% endfor %}',
  ])('that would take too long or make too much is refused (%#)', (template) => {
    expect(() => renderText(template, variables)).toThrow(/^It (?:takes|makes) more than \d+ /);
  });
});

describe('a condition', () => {
  it.each([
    ['store.count > 2 and store.list contains "b"', true],
    ['{{ store.count == "3" }}', false],
    ['(false and false) or not store.none', true],
    ['(store.absent | default: 0) < 1', true],
    ['0', true],
    ['""', true],
    ['store.none', false],
  ])('%s is %s', (condition, expected) => {
    expect(holds(condition, variables)).toBe(expected);
  });
});

describe('a URL', () => {
  const encoded = 'a%20b%2Fc%3Fd%23e%26f%3D%C3%A9';

  it.each([
    ['http://h/{{ store.odd }}?q={{ store.odd }}', `http://h/${encoded}?q=${encoded}`],
    ['http://h/?q={{ store.odd | url_encode }}', `http://h/?q=${encoded}`],
    ['{{ store.base }}/things/{{ store.odd }}', `http://127.0.0.1:1/api/things/${encoded}`],
    ['http://h/{{ "a/b" | raw }}', 'http://h/a/b'],
    ['http://h/v{{ store.none }}?a={{ store.none }}&b=/{{ store.none }}', 'http://h/v?a=&b=/'],
  ])('%s keeps each value in its part', (template, expected) => {
    expect(renderUrl(template, variables)).toBe(expected);
  });

  it.each(['http://h/a/{{ ".." }}/b', 'http://h/releases/{{ store.none }}', 'http://h/{{ "" }}/b?c'])(
    '%s is refused, because it would name another resource',
    (template) => {
      expect(() => renderUrl(template, variables)).toThrow("would change the URL's path");
    },
  );
});
