import { createHash, createHmac } from 'node:crypto';

/** Alibaba Cloud's two ways to sign a request. */

export interface AccessKey {
  id: string;
  secret: string;
}

type Fields = Record<string, string>;

export const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');
const hmac = (key: string | Buffer, text: string) => createHmac('sha256', key).update(text).digest();
const sorted = (fields: [string, string][]) => fields.sort(([a], [b]) => (a < b ? -1 : 1));
const headerLines = (headers: Fields) =>
  sorted(Object.entries(headers))
    .map(([name, value]) => `${name}:${value}\n`)
    .join('');
const queryOf = (fields: Fields) =>
  sorted(Object.entries(fields).map(([name, value]) => [encodeURIComponent(name), encodeURIComponent(value)]))
    .map(([name, value]) => (value ? `${name}=${value}` : name))
    .join('&');

/** The `Authorization` of an API call (ACS3). `headers` are all signed, and hold the body's hash. */
export function apiAuthorization(key: AccessKey, method: string, url: URL, headers: Fields): string {
  const names = Object.keys(headers).sort().join(';');
  const query = queryOf(Object.fromEntries(url.searchParams));
  const canonical = [method, url.pathname, query, headerLines(headers), names, headers['x-acs-content-sha256']];
  const signature = hmac(key.secret, `ACS3-HMAC-SHA256\n${sha256(canonical.join('\n'))}`).toString('hex');
  return `ACS3-HMAC-SHA256 Credential=${key.id},SignedHeaders=${names},Signature=${signature}`;
}

export interface ObjectCall {
  method: string;
  /** `/bucket/object`, encoded. */
  resource: string;
  region: string;
  at: Date;
  seconds: number;
  query?: Fields;
  headers?: Fields;
}

/** The query string that lets anyone make this one call on OSS for a while (OSS4). */
export function signedQuery(key: AccessKey, call: ObjectCall): string {
  const time = call.at.toISOString().replace(/[-:]|\.\d+/g, '');
  const scope = [time.slice(0, 8), call.region, 'oss', 'aliyun_v4_request'];
  const query = queryOf({
    ...call.query,
    'x-oss-signature-version': 'OSS4-HMAC-SHA256',
    'x-oss-credential': [key.id, ...scope].join('/'),
    'x-oss-date': time,
    'x-oss-expires': String(call.seconds),
  });
  const canonical = [call.method, call.resource, query, headerLines(call.headers ?? {}), '', 'UNSIGNED-PAYLOAD'];
  const signed = ['OSS4-HMAC-SHA256', time, scope.join('/'), sha256(canonical.join('\n'))].join('\n');
  const secret = scope.reduce<string | Buffer>(hmac, `aliyun_v4${key.secret}`);
  return `${query}&x-oss-signature=${hmac(secret, signed).toString('hex')}`;
}
