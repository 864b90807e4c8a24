import type { ToolResult } from '#operations/toolbox';
import { connect } from '../connect.js';
import { readText } from '../read-files.js';
import { parseJsonArgument } from '../settings.js';
import type { Settings } from '../settings.js';
import { print, printJson, table } from '../terminal.js';
import { helpFor, toolNamed } from '../tool-help.js';

/** An external tool may answer with several blocks, or with one that is not JSON. */
function answerIn(content: ToolResult['content']): unknown {
  try {
    return content.length === 1 ? JSON.parse(content[0].text) : { content };
  } catch {
    return { content };
  }
}

export async function call(
  settings: Settings,
  { json, help }: { json?: boolean; help?: boolean },
  tool: string | undefined,
  given: string,
): Promise<number> {
  const args = parseJsonArgument('The argument', given === '-' ? (await readText('-')).text : given);
  const connection = connect(settings);
  try {
    if (tool === undefined) {
      const tools = await connection.list();
      if (json) printJson({ tools });
      else
        print(
          ...(await table(
            undefined,
            tools.map(({ name, description }) => [name, description]),
          )),
        );
      return 0;
    }
    if (help) {
      const described = toolNamed(tool, await connection.list());
      if (json) printJson(described);
      else print(...helpFor(described));
      return 0;
    }
    const { content, isError } = await connection.call(tool, args);
    printJson(answerIn(content));
    return isError ? 1 : 0;
  } finally {
    await connection.close();
  }
}
