import { lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';

/** How paths are judged. Every function but `realPath` takes paths whose links are resolved. */

const MAX_LINKS = 40;

function follow(path: string, links: number): string {
  try {
    return realpathSync.native(path);
  } catch {
    if (dirname(path) === path) return path;
    const entry = join(follow(dirname(path), links), basename(path));
    // A link to a file that does not exist yet still decides where a write lands.
    if (links >= MAX_LINKS || !isLink(entry)) return entry;
    return follow(beneath(dirname(entry), readlinkSync(entry)), links + 1);
  }
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

/** Not `join`, which would fold `link/..` before the link is followed. */
const beneath = (folder: string, path: string) => (isAbsolute(path) ? path : `${folder}${sep}${path}`);

/** Where a path really leads, whether or not the file exists. */
export const realPath = (folder: string, path: string): string =>
  follow(beneath(folder, path.replace(/^~(?=$|[\\/])/, homedir())), 0);

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

const withSlashes = (path: string) => path.replaceAll('\\', '/');

const TOOL_CONFIG =
  /\/(\.(git|claude|codex|gemini|kimi-code|opencode|dsh|agents?|githooks|husky)|\.config\/(git|opencode))(\/|$)|\/(\.gitconfig|\.gitmodules|\.mcp\.json|\.claude\.json|opencode\.jsonc?)$/i;

/** An engine's or git's own config and hooks: an edit there can make a later step run anything. */
export const isToolConfig = (path: string): boolean => TOOL_CONFIG.test(withSlashes(path));

const CREDENTIAL_FOLDER = /\/(\.(ssh|gnupg|aws|azure|kube|docker|password-store)|\.config\/(gcloud|gh)|Keychains)\//i;
const CREDENTIAL_FILE =
  /^(\.env(\.(?!example$|sample$|template$).*)?|.*\.env|\.envrc|[._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|git-credentials|claude\.json)|id_(rsa|dsa|ecdsa|ed25519)[\w-]*|\.?(credentials?|secrets?|auth|oauth_creds|tokens?)(\.(json|ya?ml|toml|ini|txt))?|(service[-_]account|client_secret).*\.json|.*\.(pem|key|p12|pfx|jks|keystore|kdbx|ppk|tfstate)|shadow)$/i;

export const isCredentialLike = (path: string): boolean =>
  CREDENTIAL_FOLDER.test(withSlashes(path)) || CREDENTIAL_FILE.test(basename(path));

/** One of farhand's own files: anything in its home outside the workspaces. */
export function isOwnFile(home: string, path: string): boolean {
  const realHome = realPath(home, '.');
  return (
    isInside(realHome, path) &&
    !/^bots\/[^/]+\/(workspace|workspaces|worktrees)(\/|$)/.test(withSlashes(relative(realHome, path)))
  );
}
