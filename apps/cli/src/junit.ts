export interface TestCase {
  name: string;
  verdict: 'failure' | 'error' | undefined;
  details: string[];
}

/** XML 1.0 cannot hold control characters, even escaped. */
function escaped(text: string): string {
  return text
    .toWellFormed()
    .replace(/(?![\n\t])\p{Cc}|[\ufffe\uffff]/gu, '\ufffd')
    .replace(/[<>&"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

export function junitXml(suite: string, cases: TestCase[]): string {
  const count = (wanted: TestCase['verdict']): number => cases.filter(({ verdict }) => verdict === wanted).length;
  const totals = `name="${escaped(suite)}" tests="${cases.length}" failures="${count('failure')}" errors="${count('error')}"`;
  const lines = cases.map(({ name, verdict, details }) => {
    const message = escaped(details.slice(0, 3).join(' ').replace(/\s+/g, ' '));
    const inner = verdict ? `<${verdict} message="${message}">${escaped(details.join('\n'))}</${verdict}>` : '';
    return `    <testcase classname="${escaped(suite)}" name="${escaped(name)}">${inner}</testcase>\n`;
  });
  return `<?xml version="1.0" encoding="UTF-8"?>\n<testsuites ${totals}>\n  <testsuite ${totals}>\n${lines.join('')}  </testsuite>\n</testsuites>\n`;
}
