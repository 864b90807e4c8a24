// Plays all three roles with no model, and changes no file. Its implementer forgets a step until a review says so.
import { once } from 'node:events';
import { createInterface } from 'node:readline';

const [line] = await once(createInterface(process.stdin), 'line');
const { role, attempt, context } = JSON.parse(line);
const given = Object.fromEntries(context.map(({ name, text }) => [name, text]));
const steps = given.basis.match(/(?<=^# )steps\/\S+(?=:)/gm) ?? [];

const roles = {
  planner: () => ({ text: steps.map((step, i) => `${i + 1}. Do ${step}.`).join('\n') }),
  implementer: () => ({ changes: JSON.parse(given.findings).length > 0 ? steps : steps.slice(0, -1) }),
  reviewer: () => ({
    findings: steps
      .filter((step) => !JSON.parse(given.changes).includes(step))
      .map((step) => ({ where: step, message: `Nothing carries out ${step}.` })),
  }),
};

console.log(JSON.stringify({ type: 'message', text: `The ${role} read ${Object.keys(given).join(', ')}.` }));
console.log(JSON.stringify({ type: 'result', attempt, result: roles[role]() }));
process.stdin.destroy();
