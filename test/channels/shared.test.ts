import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { createPacer } from '../../src/channels/shared/pacer.ts';
import { proxySetting, proxyUrlFor } from '../../src/channels/shared/proxy.ts';
import { redact } from '../../src/core/secrets.ts';

describe('the pacer', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  const pass = vi.advanceTimersByTimeAsync;
  function paced() {
    const [draw, onError] = [vi.fn(async (): Promise<any> => true), vi.fn()];
    return { draw, onError, pacer: createPacer({ draw, onError, intervalMs: 1000 }) };
  }

  it('draws the first change at once and merges later ones', async () => {
    const { draw, pacer } = paced();
    pacer.changed();
    await pass(1);
    pacer.changed();
    pacer.changed();
    await pass(900);
    expect(draw).toHaveBeenCalledTimes(1);
    await pass(9000);
    expect(draw).toHaveBeenCalledTimes(2);
  });

  it('draws nothing when it is stopped in the same tick', async () => {
    const { draw, pacer } = paced();
    pacer.changed();
    await pacer.stop();
    await pass(9000);
    expect(draw).not.toHaveBeenCalled();
  });

  it('never has two drawings in flight, and stops only after the one', async () => {
    const { draw, pacer } = paced();
    draw.mockImplementation(() => new Promise((resolve) => setTimeout(resolve, 5000)));
    pacer.changed();
    await pass(1);
    pacer.hurry();
    await pass(4000);
    const stopped = vi.fn();
    pacer.stop().then(stopped);
    await pass(1);
    expect(stopped).not.toHaveBeenCalled();
    await pass(9000);
    expect(stopped).toHaveBeenCalled();
    expect(draw).toHaveBeenCalledTimes(1);
  });

  it('does not count an empty drawing, and hurries past its own pace', async () => {
    const { draw, pacer } = paced();
    draw.mockResolvedValueOnce(false);
    for (const change of [pacer.changed, pacer.changed, pacer.hurry]) {
      change();
      await pass(1);
    }
    expect(draw).toHaveBeenCalledTimes(3);
  });

  it("sits out the platform's wait even in a hurry, and then draws again", async () => {
    const { draw, pacer } = paced();
    draw.mockResolvedValueOnce(25_000);
    pacer.changed();
    await pass(1);
    pacer.hurry();
    await pass(24_000);
    expect(draw).toHaveBeenCalledTimes(1);
    await pass(2000);
    expect(draw).toHaveBeenCalledTimes(2);
  });

  it('reports a failure and carries on', async () => {
    const { draw, onError, pacer } = paced();
    draw.mockRejectedValueOnce(new Error('no'));
    pacer.changed();
    await pass(1);
    pacer.changed();
    await pass(2000);
    expect([onError.mock.calls.length, draw.mock.calls.length]).toEqual([1, 2]);
  });
});

describe('choosing a proxy', () => {
  const target = 'https://api.example.org';
  const proxy = 'http://127.0.0.1:7890';

  it.each([
    [{}, undefined],
    [{ HTTPS_PROXY: proxy }, proxy],
    [{ https_proxy: '127.0.0.1:7890' }, proxy],
    [{ ALL_PROXY: 'socks5://127.0.0.1:1080', HTTP_PROXY: proxy }, 'socks5://127.0.0.1:1080'],
    [{ HTTPS_PROXY: proxy, NO_PROXY: 'other.org, .example.org' }, undefined],
    [{ HTTPS_PROXY: proxy, no_proxy: 'api.example.org:443' }, undefined],
    [{ HTTPS_PROXY: proxy, NO_PROXY: '*' }, undefined],
    [{ HTTPS_PROXY: proxy, NO_PROXY: 'ample.org' }, proxy],
  ])('reads %j', (env, expected) => expect(proxyUrlFor(target, undefined, env)).toBe(expected));

  it('applies the variables to other machines only, and the setting always', () => {
    expect(proxyUrlFor('http://127.0.0.1:8081', undefined, { HTTP_PROXY: proxy })).toBeUndefined();
    expect(proxyUrlFor('http://127.0.0.1:8081', proxy, { NO_PROXY: '*' })).toBe(proxy);
  });

  it('names what is wrong, and hides a password', () => {
    expect(() => proxyUrlFor(target, undefined, { ALL_PROXY: 'ftp://me:hunter2222@x' })).toThrow(
      /^ALL_PROXY must be [^@]*$/,
    );
    expect(proxySetting.safeParse('127.0.0.1').success).toBe(false);
    expect(redact(proxyUrlFor(target, 'http://me:correct-horse@127.0.0.1:1', {}))).not.toContain('correct-horse');
  });
});
