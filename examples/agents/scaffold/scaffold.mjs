// Copies the folder $SOURCE to PARENT/NAME, with each __key__ replaced by its value in $VALUES.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';

function fail(message) {
  console.error(`Error: ${message}`);
  process.exit(1);
}

const source = process.env.SOURCE;
const values = JSON.parse(process.env.VALUES);
const { name, port } = values;
// The name becomes a folder and a part of the code, so nothing in it may mean anything to either.
if (typeof name !== 'string' || !/^[a-z][a-z0-9-]{0,62}$/.test(name))
  fail(`The name ${JSON.stringify(name)} must be up to 63 lower-case letters, digits and hyphens, from a letter.`);
if (!Number.isInteger(port) || port < 0 || port > 65_535) fail('The port must be a whole number up to 65535.');

const folder = resolve(process.argv[2], name);
if (existsSync(folder)) fail(`${folder} exists already.`);
const files = readdirSync(source, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());

// The folder appears whole or not at all.
mkdirSync(dirname(folder), { recursive: true });
const draft = mkdtempSync(join(dirname(folder), '.draft-'));
for (const file of files) {
  const from = join(file.parentPath, file.name);
  // The suffix keeps `runlens apply` from reading a template's JSON as definitions.
  const to = join(draft, relative(source, from).replace(/\.tmpl$/, ''));
  const text = readFileSync(from, 'utf8');
  mkdirSync(dirname(to), { recursive: true });
  writeFileSync(
    to,
    text.replace(/__(\w+?)__/g, (mark, key) => (Object.hasOwn(values, key) ? values[key] : mark)),
  );
}
renameSync(draft, folder);
console.log(JSON.stringify({ folder, files: files.length }));
