import { expect, it } from '@jest/globals';
import { categoryOf } from './category.js';
import { fingerprintOf } from './fingerprint.js';
import { saysNothing } from './line-kinds.js';
import { LogReader } from './log-reader.js';
import { Redactor, secretsIn } from './redactor.js';

const redactor = new Redactor();
/** Secrets are put together here, so that no scanner takes this file for a leak. */
const random = (length: number) => 'Zq7xK2mV'.repeat(12).slice(0, length);
const S = random(12);

it.each([
  `ghp_${random(36)}`,
  `github_pat_${random(60)}`,
  `glpat-${random(20)}`,
  `AKIA${random(16).toUpperCase()}`,
  `AIza${random(35)}`,
  `xoxb-1234-${random(24)}`,
  `sk_live_${random(24)}`,
  `sk-ant-api03-${random(60)}`,
  `npm_${random(36)}`,
  `rlt_${random(43)}`,
  `eyJ${random(20)}.eyJ${random(30)}.${random(40)}`,
  `fetching https://example.com/?q=a%20ghp_${random(36)}`,
  `{"out":"first\\nghp_${random(36)}"}`,
  `DB_PASSWORD=${S}`,
  `PASSWORD_PROD=${S}`,
  `STRIPE_KEY=${S}`,
  `SSHPASS=${S}`,
  `CREATE USER app WITH PASSWORD '${S}'`,
  `redis-cli -h cache -a ${S} ping`,
  `::add-mask::${S}`,
  `export AWS_SECRET_ACCESS_KEY="${random(40)}"`,
  `SECRET_KEY_BASE=${random(40)}`,
  `{"client_secret": "${S} ${S}"}`,
  `{\\"password\\":\\"${S}\\"}`,
  `{"password":"ab\\"${S}"}`,
  `password="${S}`,
  `password="${S}\\"`,
  `password={${S}}x${S}`,
  `  api_key: ${S}`,
  `X-Api-Key: ${S}`,
  `//registry.example.com/:_authToken=${S}`,
  `docker login --password ${S}`,
  `mysqldump -uroot -p${S} app`,
  `mysql -p'${S}'`,
  `docker login -u ann -p ${S} example.com`,
  `sshpass -p ${S} ssh host`,
  `_auth=${random(24)}`,
  `{"auths":{"example.com":{"auth":"${random(24)}"}}}`,
  `<password>${S}</password>`,
  `Server=db;Uid=sa;Pwd=${S};`,
  `postgres://app:${S}@db:5432/app`,
  `redis://:${S}@cache`,
  `https://example.com/blob?sv=1&sig=${S}`,
  `Authorization: Basic ${S}`,
  `Authorization: ${random(32)}`,
  `curl -u ann:${S} https://example.com`,
  `Cookie: session=${S}`,
  `https://hooks.slack.com/services/T0/B0/${S}`,
  `pass\x1b[1mword=\x1b[0m${S}`,
  `-----BEGIN RSA PRIVATE KEY-----\n${random(64)}\n${random(11)}=\n-----END RSA PRIVATE KEY-----`,
  `"key": "-----BEGIN PRIVATE KEY-----\\n${random(64)}\\n${random(20)}\\n-----END PRIVATE KEY-----"`,
])('masks the secret in %j, and keeps the number of lines', (text) => {
  const masked = redactor.log(text);
  expect(masked).not.toMatch(/Zq7x|K2mV/i);
  expect(masked.split('\n')).toHaveLength(text.split('\n').length);
});

it.each([
  'FATAL: password authentication failed for user "app"',
  "SyntaxError: Unexpected token '<' in JSON at position 0",
  'Unexpected token: punc (})',
  'failed to refresh token: connection refused',
  'failed to fetch oauth token: Post "https://example.com/token": EOF',
  'failed to get token: 401 Unauthorized',
  'error getting credentials: NoCredentialProviders: no valid providers in chain',
  'Error: Input required and not supplied: token',
  'Error: secret "db" not found',
  "could not read Password for 'https://example.com': terminal prompts disabled",
  'error: --token is required',
  'npm run token:refresh',
  'mysql -u root -p app --port=3306 && mkdir -pv out',
  'docker login -u ann --password-stdin && docker run -p 80:80 app',
  'id-token: write',
  'print("token: ")',
  'password=<your password>',
  'token: ${{ secrets.GITHUB_TOKEN }}',
  'assert token == expected',
  'src/auth/token.ts:12:5 - error TS2304: Cannot find name',
  'FAILED tests/test_token.py::test_secret - AssertionError',
  'at auth::token::refresh (src/token.rs:10)',
  'Authorization: failed for user ann',
  'HEAD is now at 4f2c1d9e8b7a6f5e4d3c2b1a0f9e8d7c6b5a4f3e',
  'GET https://registry.example.com:443/@scope/name 404',
  'at com.example.AbstractSingletonProxyFactoryBean.create(Bean.java:12)',
  '\x1b[31mERROR\x1b[0m invalid_credentials',
])('leaves %j as it is', (line) => expect(redactor.log(line)).toBe(line));

it('finds secrets by their names and in URLs, and leaves look-alikes', () => {
  const environment = {
    GITHUB_TOKEN: 'one',
    dbPassword: 'two',
    DATABASE_URL: 'postgres://a:three333@db',
    PWD: '/work',
    TOKEN_FILE: '/t',
    CACHE_KEY: 'v1',
    max_tokens: 5,
  };
  expect(secretsIn(environment)).toEqual(['one', 'two', 'three333']);
});

it('finds secrets that are named by what holds them, and leaves what only describes one', () => {
  const parameters = {
    secrets: { db: 'one' },
    credentials: { user: 'ann', key: 'two' },
    env: [
      { name: 'DB_PASSWORD', value: 'three' },
      { name: 'REGION', value: 'eu' },
    ],
  };
  expect(secretsIn(parameters)).toEqual(['one', 'two', 'three']);
  expect(JSON.stringify(redactor.value(parameters))).toBe(JSON.stringify(parameters).replace(/one|two|three/g, '***'));
});

it.each(['', 'eyJ', 'ghp_', 'Bearer ', '?sig='])('gets through %j followed by a word of 12 MB', (start) => {
  expect(redactor.log(`${start}${random(8).repeat(1_500_000)}\nERROR: no\n`).slice(-11)).toBe('\nERROR: no\n');
});

it('masks each line of a known secret that has several', () => {
  expect(new Redactor(['first half \r\n  second half']).log('a first half\nb second half\n')).toBe('a ***\nb ***\n');
});

// At this length, linear work takes milliseconds and quadratic work takes many seconds.
it.each([
  ' ',
  'a',
  'a1',
  'aA',
  '1.',
  '-',
  'failed ',
  'token=',
  ' --token ',
  'eyJaaaaaaaa-',
  '://a:',
  'curl -u ',
  'mysql -p ',
  '\x1b[0;',
  '/tmp/',
])('gets through a long line of %j without backtracking', (unit) => {
  const line = `a${unit.repeat(Math.ceil(200_000 / unit.length))}x:`;
  const before = process.cpuUsage();
  for (const work of [fingerprintOf, categoryOf, saysNothing, secretsIn]) work(line);
  new LogReader().push(redactor.log(line)).result();
  new Redactor([line]).text('short');
  expect(process.cpuUsage(before).user).toBeLessThan(2_000_000);
});

it('masks the same among thousands of secrets, learnt later or by its base', () => {
  const base = new Redactor(Array.from({ length: 5000 }, (_, i) => `plum-${i}-tree`));
  base.learn(['pear']);
  const stacked = new Redactor(['pear-orchard'], base);
  expect(stacked.known(`plum-77-tree, pear-orchard, ${btoa('plum-4999-tree')} and a pear`)).toBe(
    '***, ***, *** and a ***',
  );
});
