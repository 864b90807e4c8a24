// Carries out a Dockerfile's steps in folders, one for each stage. This machine stands in for the base images.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, posix, relative } from 'node:path';

const CHECKOUT = join(import.meta.dirname, '..');
const SQLITE = 'node_modules/better-sqlite3';
const SQLITE_BINARY = `${SQLITE}/build/Release/better_sqlite3.node`;

const linesOf = (path) =>
  readFileSync(join(CHECKOUT, path), 'utf8')
    .replace(/^#.*/gm, '')
    .replace(/\\\n */g, '')
    .split('\n')
    .filter(Boolean);

const ignored = linesOf('.dockerignore').map((pattern) => {
  const source = pattern.replace(/\*\*\/|[*.]/g, (part) => ({ '**/': '(?:.*/)?', '*': '[^/]*', '.': '\\.' })[part]);
  return new RegExp(`^${source}$`);
});

class Stage {
  workdir = '/';
  env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin` };
  /** The Debian packages that it would install. */
  packages = [];
  /** The arguments of the steps that only describe the container, such as USER and CMD. */
  config = {};

  constructor(root, ownFolders) {
    this.root = root;
    this.ownFolders = new RegExp(`(?<=^|[\\s=:])(?:${ownFolders.join('|')})\\b`, 'g');
    mkdirSync(root);
  }

  pathOf(path) {
    return join(this.root, posix.resolve(this.workdir, path));
  }

  /** The text with the image's own folders moved into this stage's. */
  moved(text) {
    return text.replace(this.ownFolders, (folder) => this.root + folder);
  }

  copy(words, stages) {
    const from = words[0].startsWith('--from=') && stages.get(words.shift().slice('--from='.length));
    const target = this.pathOf(words.pop());
    const filter = (path) => from || !ignored.some((pattern) => pattern.test(relative(CHECKOUT, path)));
    for (const word of words) {
      const source = join(from ? from.root : CHECKOUT, word);
      const to = statSync(source).isDirectory() ? target : join(target, basename(source));
      cpSync(source, to, { recursive: true, verbatimSymlinks: true, filter });
    }
  }

  run(command, compile) {
    const packages = /apt-get install ([^&]+)/.exec(command)?.[1].match(/(?<=^|\s)\w\S*/g);
    if (packages) {
      console.log(`  left out: this machine's own ${packages.join(', ')} is used`);
      this.packages.push(...packages);
      return;
    }
    const env = { ...process.env, ...this.env, ...(!compile && { npm_config_ignore_scripts: 'true' }) };
    execFileSync('sh', ['-c', this.moved(command)], { cwd: this.pathOf('.'), env, stdio: 'inherit' });
    if (compile || !existsSync(this.pathOf(SQLITE)) || existsSync(this.pathOf(SQLITE_BINARY))) return;
    console.log("  SQLite is not compiled: the checkout's binary is used");
    cpSync(join(CHECKOUT, SQLITE_BINARY), this.pathOf(SQLITE_BINARY));
  }
}

/** Gives the last stage. A step that it does not know is an error, so that none is passed over. */
export function build(folder, { compile }) {
  const steps = linesOf('docker/Dockerfile').map((line) => /^(\w+) +(.*)$/.exec(line).slice(1));
  const ownFolders = steps.filter(([name]) => name === 'WORKDIR' || name === 'VOLUME').map(([, path]) => path);
  const stages = new Map();
  let stage;
  for (const [name, rest] of steps) {
    console.log(name, rest);
    const words = rest.split(/ +/);
    if (name === 'FROM') stages.set(words[2], (stage = new Stage(join(folder, `stage-${stages.size}`), ownFolders)));
    else if (name === 'WORKDIR') mkdirSync(stage.pathOf((stage.workdir = rest)), { recursive: true });
    else if (name === 'COPY') stage.copy(words, stages);
    else if (name === 'RUN') stage.run(rest, compile);
    else if (name === 'ENV') {
      for (const [variable, value] of words.map((word) => word.split('=')))
        stage.env[variable] = stage.moved(value).replace(/\$(\w+)/g, (_, other) => stage.env[other]);
    } else if (/^(?:USER|VOLUME|EXPOSE|HEALTHCHECK|ENTRYPOINT|CMD)$/.test(name)) stage.config[name] = rest;
    else throw new Error(`This script cannot carry out ${name}.`);
  }
  return stage;
}
