import { Command } from 'commander';
import { VERSION } from '#operations/version';
import { addAdminCommands } from './admin-commands.js';
import { addClientCommands } from './client-commands.js';
import { json, lazily, listed, repeated, whole } from './command-parts.js';
import { addProcessCommands } from './process-commands.js';
import { addReplayCommands } from './replay-commands.js';
import { addSkillCommands } from './skill-commands.js';
import { addSourceCommands } from './source-commands.js';
import { addStoreCommands } from './store-commands.js';

function withFilters(command: Command): Command {
  return command
    .option('--since <when>', '24h, 7d, an ISO date or time, or one period: today, yesterday, this-week, last-month')
    .option('--until <when>', 'now, or the same forms; excluded')
    .option('--timezone <zone>', 'an IANA name (default: the local zone)')
    .option('--finished', 'place runs by their finish, not their start')
    .option('--process <name>', 'only of this process; takes *', repeated)
    .option('--entity <name>', 'only on this entity', repeated)
    .option('--resource <name>', 'only on entities of this resource', repeated)
    .option('--team <name>', 'only of this team', repeated)
    .option('--my-teams', 'only of your teams')
    .option('--initiator <name>', 'only started by this person, or by me', repeated)
    .option('--source <name>', 'only from this source', listed)
    .option('--label <name=value>', 'only with this label', repeated)
    .option('--limit <n>', 'rows to show', whole)
    .option('--offset <n>', 'rows to skip', whole)
    .addOption(json());
}

export function createProgram(): Command {
  const program = new Command('runlens')
    .description('Runs and records processes, and says what failed, why, and what is not known.')
    .version(VERSION)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .option('--data <dir>', 'the data folder (RUNLENS_DATA; default: your data directory)')
    .option('--url <url>', 'a server to use instead (RUNLENS_URL)')
    .option('--token <token>', 'the token to act with (RUNLENS_TOKEN)')
    .option('--as <user>', 'on a data folder, the user to act as (RUNLENS_AS; default: admin)');

  withFilters(program.command('runs').description('list, count or group runs'))
    .option('--failed', 'only Failed, Timeout and Partially Completed')
    .option('--status <status>', 'only with this status', listed)
    .option('--failure <fingerprint>', 'only with this failure', listed)
    .option('--condition <name>', 'retrying, awaitingApproval, lost or inDoubt', listed)
    .option('--any-attempt', 'match every attempt, not only the latest')
    .option('--group-by <field>', 'status, process, entity, team, failure, step, day, labels.NAME…; up to two', listed)
    .option('--metrics', 'add the failure rate and durations')
    .option('--count', 'print only how many')
    .action(lazily(async () => (await import('./commands/runs.js')).runs));

  withFilters(program.command('report').description('rank what failed, by default in the last 24 hours'))
    .option('--markdown', 'print Markdown')
    .action(lazily(async () => (await import('./commands/report.js')).report));

  program
    .command('why')
    .description('say what happened in a run')
    .argument(
      '[run]',
      "its id, the start of that, the reporter's key, or a file to diagnose offline (default: the latest failure)",
    )
    .option('--attempt <n>', 'an earlier attempt', whole)
    .option('--as-of <when>', 'how it stood at an ISO time, or after the event with this number')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/why.js')).why));

  program
    .command('logs')
    .description("print a step's log")
    .argument('<run>')
    .option('--step <name>', 'the step (default: the one that failed, or the latest)')
    .option('--attempt <n>', 'an earlier attempt of the run', whole)
    .option('--step-attempt <n>', 'an earlier attempt of the step', whole)
    .option('--tail <n>', 'only the last lines', whole)
    .option('--search <text>', 'only lines with this text, and those around them')
    .option('--regex', 'search for an RE2 pattern')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/logs.js')).logs));

  addProcessCommands(program);

  program
    .command('exec')
    .description('run a command, and record it as a run')
    .usage('--process <name> [options] -- <command> [args...]')
    .argument('<command...>')
    .requiredOption('--process <name>', 'what to file the run under')
    .option('--entity <name>', 'what it runs on')
    .option('--team <name>', 'the team, if the entity is new')
    .option('--label <name=value>', 'a label to add', repeated)
    .action(lazily(async () => (await import('./exec/exec.js')).exec));

  addSourceCommands(program);
  addReplayCommands(program);

  program
    .command('explain')
    .description('show the lines of a log file that explain its failure; stores nothing')
    .argument('[log...]', 'files (default: standard input)')
    .option('--json', 'print a line of JSON for each file')
    .action(lazily(async () => (await import('./commands/explain.js')).explain));

  program
    .command('serve')
    .description('serve MCP and REST, and gRPC if asked')
    .option('--port <n>', 'the port; 0 picks a free one (RUNLENS_PORT; default: 7411)')
    .option('--grpc-port <n>', 'also serve gRPC, on this port; 0 picks a free one (RUNLENS_GRPC_PORT)')
    .option('--host <host>', 'the address to bind (RUNLENS_HOST; default: 127.0.0.1)')
    .option('--public-url <url>', 'the address that clients use, behind a proxy (RUNLENS_PUBLIC_URL)')
    .option('--role <role>', 'in a cluster: api, worker or all (RUNLENS_ROLE; default: all)')
    .option('--demo', 'serve example history, from a folder of its own')
    .action(lazily(async () => (await import('./commands/serve.js')).serve));

  program
    .command('mcp')
    .description('serve MCP over standard input and output, read-only')
    .option('--allow-write', 'add the operate collection')
    .option('--portal', 'add the portal collection; without --allow-write, only what reads')
    .action(lazily(async () => (await import('./commands/mcp.js')).mcp));

  addClientCommands(program);

  program
    .command('apply')
    .description('create or update definitions')
    .argument('[path...]', 'YAML or JSON files, folders, or - for standard input')
    .option('-f, --file <path>', 'the same as a path', repeated)
    .option('--dry-run', 'store nothing, and show which processes and recent runs it would change')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/apply.js')).apply));

  addSkillCommands(program);
  addAdminCommands(program);
  addStoreCommands(program);

  const token = program.command('token').description('make, list and revoke tokens');
  token
    .command('create')
    .description('print a new token')
    .requiredOption('--user <user>')
    .option('--name <text>', 'what it is for')
    .option('--expires <when>', 'a duration such as 30d, an ISO date, or never (default: 90d)')
    .option('--collection <name>', 'narrow it to this collection, such as diagnose', listed)
    .addOption(json())
    .action(lazily(async () => (await import('./commands/token.js')).createToken));
  token
    .command('list')
    .description('list tokens')
    .option('--user <user>')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/token.js')).listTokens));
  token
    .command('revoke')
    .description('end a token at once')
    .argument('<id>', 'its id, or the token itself')
    .action(lazily(async () => (await import('./commands/token.js')).revokeToken));

  program
    .command('call')
    .description('call any tool and print its result; with none, list the tools')
    .argument('[tool]')
    .argument('[json]', 'the arguments, or - for standard input', '{}')
    .addOption(json().hideHelp())
    .helpOption(false)
    .option('-h, --help', "display help for the command, or the tool's description and arguments")
    .hook('preAction', (command) => {
      if (command.opts().help && command.args.length === 0) command.help();
    })
    .action(lazily(async () => (await import('./commands/call.js')).call));

  return program;
}
