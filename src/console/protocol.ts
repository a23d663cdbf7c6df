import type { ToolListing } from '../mcp/backend.ts';

export interface ToolEntry extends ToolListing {
  group: string;
  /** Set if the console will not call it: what to run instead. */
  command?: string;
}
