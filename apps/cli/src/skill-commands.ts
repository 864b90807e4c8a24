import type { Command } from 'commander';
import { json, lazily, listed } from './command-parts.js';

export function addSkillCommands(program: Command): void {
  const skill = program.command('skill').description('install, label and retire the skills that agents read');
  skill
    .command('install')
    .description('add a folder with a SKILL.md as the next version of its skill')
    .argument('<path>', 'the folder, or its SKILL.md')
    .option('--label <label>', 'move this label to it', listed)
    .option('--origin <url>', 'where it comes from (default: from the front matter, or the git remote)')
    .option('--ref <ref>', 'the commit or tag there')
    .option('--license <name>')
    .option('--text-only', 'leave out binary files and those over 1 MiB, in place of refusing them')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/skill.js')).install));
  skill
    .command('list')
    .description('list every version')
    .argument('[name]')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/skill.js')).list));
  skill
    .command('label')
    .description('move a label to a version')
    .argument('<name>')
    .argument('<version>')
    .argument('<label>')
    .action(lazily(async () => (await import('./commands/skill.js')).label));
  skill
    .command('unlabel')
    .description('remove a label')
    .argument('<name>')
    .argument('<label>')
    .action(lazily(async () => (await import('./commands/skill.js')).unlabel));
  skill
    .command('retire')
    .description('take a version out of use, or with none named, all of them')
    .argument('<name>')
    .argument('[version]')
    .action(lazily(async () => (await import('./commands/skill.js')).retire));
  skill
    .command('activate')
    .description('put a retired version back into use')
    .argument('<name>')
    .argument('<version>')
    .action(lazily(async () => (await import('./commands/skill.js')).activate));
}
