import { expect, it } from '@jest/globals';
import { teamIn } from './codeowners.js';

it.each([
  ['* @acme/old\n* @acme/New\n/docs @acme/writers\n', 'new'],
  ['# * @acme/old\r\n*\t@mira @acme/web\r\n', 'web'],
  ['* @acme/old\n* @mira\n/docs @acme/writers\n', undefined],
  ['/src @acme/web\n/test @acme/web mira@example.com\n', 'web'],
  ['/src @acme/web\n/docs @acme/writers\n', undefined],
  ['[Docs] @acme/writers\n*.md\n[Code][2] @acme/pay/core\n*\n', 'core'],
])('the team of %j is %s', (text, team) => {
  expect(teamIn(text)).toBe(team);
});
