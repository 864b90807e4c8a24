import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Encrypts what must be read back from the log but may hold a secret. The key is kept outside the log. */
export class Sealer {
  constructor(private readonly key: Buffer) {}

  seal(plain: Uint8Array): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.key, nonce);
    return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  /** Throws when the key is not the one that sealed it. */
  open(sealed: Uint8Array): Buffer {
    const decipher = createDecipheriv(CIPHER, this.key, sealed.subarray(0, NONCE_BYTES));
    decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
  }

  /** Tells equal texts from different ones, without letting a reader of the log test guesses against them. */
  digest(text: string): string {
    return createHmac('sha256', this.key).update(text).digest('base64url').slice(0, 16);
  }

  sealJson(value: unknown): string {
    return this.seal(Buffer.from(JSON.stringify(value))).toString('base64');
  }

  openJson(sealed: string): unknown {
    return JSON.parse(this.open(Buffer.from(sealed, 'base64')).toString());
  }
}
