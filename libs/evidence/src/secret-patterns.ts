export const MASK = '***';

/** V8 takes stack for each repeat of `x{20,}`, and runs out on a word of a few megabytes. It takes none for `x{20}x*`. */
function stackless({ source, flags }: RegExp): RegExp {
  return new RegExp(source.replace(/(\[[^\]]+\]|\\w)\{(\d+),\}/g, '$1{$2}$1*'), flags);
}

// Every pattern here stays within one line, and starts at a fixed word or at a word boundary so that it runs in
// linear time.
const KNOWN_TOKENS = stackless(
  new RegExp(
    `(?:\\b|(?<=%[0-9A-F]{2}|\\\\[nrt]))(?:${[
      String.raw`gh[pousr]_[A-Za-z0-9]{16,}`,
      String.raw`github_pat_\w{20,}`,
      String.raw`gl(?:pat|rt|dt|cbt|ptt)-[\w.-]{16,}`,
      String.raw`(?:AKIA|ASIA)[A-Z0-9]{16}\b`,
      String.raw`AIza[\w-]{35}`,
      String.raw`ya29\.[\w-]{20,}`,
      String.raw`xox[abeprs]-[\w-]{10,}`,
      String.raw`xapp-\d-[\w-]{10,}`,
      String.raw`[sr]k_(?:live|test)_\w{16,}`,
      String.raw`whsec_\w{20,}`,
      String.raw`sk-(?:ant-|proj-)[\w-]{20,}`,
      String.raw`sk-[A-Za-z0-9]{20,}`,
      String.raw`(?:npm|hf)_[A-Za-z0-9]{30,}`,
      String.raw`pypi-AgE[\w-]{30,}`,
      String.raw`dckr_pat_[\w-]{20,}`,
      String.raw`hv[sb]\.[\w-]{20,}`,
      String.raw`SG\.[\w-]{16,64}\.[\w-]{16,}`,
      String.raw`rlt_[\w-]{40,}`,
      String.raw`(?<!-)eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`,
    ].join('|')})`,
    'g',
  ),
);

const SECRET_WORD = String.raw`pass(?:word|wd|phrase)|secret|secret_key_base|token|credentials?|(?:api|access|private|secret|signing|encryption|account|master|license)[_-]?key`;
const VALUE = String.raw`("(?:[^"\\\r\n]|\\.){1,4000}"|\\?"[^"\r\n]{1,4000}"|'[^'\r\n]{1,4000}'|(?:["'](?=[\w+/-]{8}))?[^\s"'&\\]+)`;
const ASSIGNMENT = new RegExp(
  String.raw`((?:${SECRET_WORD}|_pass|[_;]pwd)\\?["']?[ \t]{0,8}(?:=>|:=|=(?!=)|:(?!:))[ \t]{0,8})${VALUE}`,
  'gi',
);
const VARIABLE = new RegExp(String.raw`\b([A-Z][A-Z0-9_]{2,80}=)${VALUE}`, 'g');
const OPTION = new RegExp(String.raw`(\s--?[\w-]{0,30}?(?:${SECRET_WORD})[ \t])(?![-<\[])${VALUE}`, 'gi');

/** In each of these, the first group stays and the rest of the match is the secret. */
const AFTER_PREFIX = [
  /(:\/\/[^\s/:@"']{0,200}:)[^\s/"']{1,500}(?=@)/g,
  /(https?:\/\/)[\w-]{20,200}(?=@)/g,
  /([?&](?:sig|signature|x-amz-signature|x-goog-signature|key|auth|pwd)=)[^\s&"']{6,}/gi,
  /(hooks\.slack\.com\/services\/|discord(?:app)?\.com\/api\/webhooks\/)[\w/-]+/g,
  /(authorization\\?["']?[ \t]?[:=][ \t]?\\?["']?(?:bearer|basic|token|digest|apikey)[ \t])[^\s"'\\]+/gi,
  /(authorization\\?["']?[ \t]?[:=][ \t]?\\?["']?)(?=[\w.~+/-]{0,100}\d)[\w.~+/=-]{20,}/gi,
  /(\bBearer )(?=[\w.~+/-]{0,100}\d)[\w.~+/=-]{12,}/g,
  /(\b(?:set-)?cookie: )[\w-]+=[^\r\n"']+/gi,
  /(\bcurl [^\n]{0,200}?(?:-u|--user) ["']?[^\s:]{1,100}:)[^\s"']+/g,
  /(\b(?:mysql|mariadb)[\w-]{0,10} (?:[^\n;|&]{0,200}? )?-p["']?)[^\s"'$]+/g,
  /(\b(?:sshpass|(?:docker|podman|registry) login(?: [^\n;|&]{0,200}?)?) -p ?["']?)[^\s"'$]+/g,
  /((?:\b_auth ?= ?"?|"auth\\?": ?\\?"))[A-Za-z0-9+/]{16,}={0,2}/g,
  /(\bPASSWORD ')[^'\n]{1,500}(?=')/g,
  /(::add-mask::|\bredis-cli (?:[^\n;|&]{0,200}? )?-a )[^\s$]+/g,
  /(<password>)[^\s<$][^\n<]{0,500}(?=<\/password>)/gi,
  /(PRIVATE KEY(?: BLOCK)?-----)(?:\\[rn]|[ \t]){0,1000}[A-Za-z0-9+/]{20}[A-Za-z0-9+/=\\ ]*/g,
].map(stackless);
const PREFIX_HINT =
  /:\/\/|[?&]\w+=|authorization|bearer |cookie: |curl | -[pa]|PASSWORD '|::add-mask|_auth|"auth|<password>|PRIVATE KEY/i;

const PRIVATE_KEY_BLOCK =
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----\r?\n)((?:(?:\S{1,40}Z )?[ \t]{0,40}[A-Za-z0-9+/=]*\r?\n){1,200})/g;
const BASE64_RUN = stackless(/(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{20,}={0,2}/g);
const KEY_LINE_LENGTHS = new Set([64, 70, 76]);

/** Values that say something about a secret, or stand in for one. Masking them would hide the cause of a failure. */
const NOT_A_SECRET =
  /^["']?(?:\*+|true|false|yes|no|null|nil|none|undefined|read|write|string|required|missing|invalid|expired|empty|unset|not|\$\{.*|\$[A-Z_(].*|\{\{.*|[<[{(]\D{0,40})["']?[,.;]?$/i;

/** In "failed to refresh token: connection refused" or "npm run token:refresh", what follows the word is prose. */
function isProse(before: string, prefix: string, value: string): boolean {
  if (/pass|=/i.test(prefix)) return false;
  if (value.length <= 3) return true;
  const inSentence = /[a-z] [\w-]*$/i.test(before) || /\S$/.test(prefix) || /^\s/.test(prefix);
  return inSentence && /^(?:[A-Za-z][a-z]{0,13}(?:_[a-z]{1,14}){0,2}[,.:;]?|(?:[A-Z][a-z]{1,14}){2,5}:)$/.test(value);
}

function maskValue(match: string, prefix: string, value: string, index: number, text: string): string {
  if (NOT_A_SECRET.test(value) || isProse(text.slice(Math.max(0, index - 40), index), prefix, value)) return match;
  const quote = /^\\?["']/.exec(value)?.[0] ?? '';
  return prefix + quote + MASK + quote;
}

function maskVariable(match: string, prefix: string, value: string, index: number, text: string): string {
  return isSecretName(prefix.slice(0, -1)) ? maskValue(match, prefix, value, index, text) : match;
}

function maskNamed(text: string): string {
  let masked = text
    .replace(KNOWN_TOKENS, MASK)
    .replace(ASSIGNMENT, maskValue)
    .replace(OPTION, maskValue)
    .replace(VARIABLE, maskVariable);
  if (!PREFIX_HINT.test(masked)) return masked;
  for (const pattern of AFTER_PREFIX) masked = masked.replace(pattern, `$1${MASK}`);
  return maskKeyBlocks(masked);
}

function maskKeyBlocks(text: string): string {
  return text.replace(PRIVATE_KEY_BLOCK, (_, head: string, body: string) => head + body.replace(/\S+(?=\r?\n)/g, MASK));
}

/** Masks only what is a secret by its own form, for source code, where `token = read()` must stay as it is. */
export function maskTokens(text: string): string {
  return maskKeyBlocks(text.replace(KNOWN_TOKENS, MASK));
}

function maskEncoded(run: string, index: number, text: string): string {
  if (!/[a-z]/.test(run) || !/[A-Z]/.test(run)) return run;
  // A key can arrive line by line, far from its BEGIN mark, so a lone line of a key's shape is masked wherever it is.
  if (KEY_LINE_LENGTHS.has(run.length) || run.endsWith('=')) {
    const alone = /(?:^|\n|\dZ )[ \t]*$/.test(text.slice(Math.max(0, index - 41), index));
    if (alone && /^[\r\n]?$/.test(text.charAt(index + run.length))) return MASK;
  }
  const decoded = Buffer.from(run, 'base64').toString('latin1');
  return /^[ -~\s]{12}/.test(decoded) && maskNamed(decoded) !== decoded ? MASK : run;
}

/** Masks what looks like a secret. The text keeps its number of lines. */
export function maskPatterns(text: string): string {
  return maskNamed(text).replace(BASE64_RUN, maskEncoded);
}

const SECRET_NAME = new RegExp(
  `(?:^|_)(?:(?:ssh|db|pg|smtp)?pass|pwd|pat|auth|authorization|cookie|dsn)$|(?:${SECRET_WORD})s?(?:_(?!file|path|dir|url|uri|name|id|type|ttl|length|count|ref|arn|endpoint|store|helper|expir|limit|enabled)[a-z0-9]+){0,3}$|^(?!.*(?:public|cache|idempotency|partition|sort|primary|project|issue|object|routing|s3)_key).+_key$`,
);

/** Whether a variable, parameter or label with this name is likely to hold a secret. */
export function isSecretName(name: string): boolean {
  const snake = name
    .slice(-200)
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/[-. ]/g, '_')
    .toLowerCase();
  return snake !== 'pwd' && !snake.endsWith('_tokens') && SECRET_NAME.test(snake);
}
